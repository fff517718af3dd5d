package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Netlink;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.SystemException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One of a port's interfaces, tracked by name as it is deleted, recreated and reconfigured. One thread uses it at a
 * time.
 */
final class MemberInterface implements Member {
    /** A failed bind is retried at this interval, and whenever the interface changes. */
    private static final long RETRY_NANOS = 1_000_000_000;

    private final Spec spec;
    private final Netlink netlink;
    private final Driver driver;
    private final Counts[] queueCounts;
    private final Counts portCounts;
    private @Nullable Binding binding;
    private @Nullable Binding staleBinding;
    private @Nullable Nic nic;
    private @Nullable Nic lastSeen;
    private BindFailure failure = new BindFailure("it is not open");
    private @Nullable Nic failedNic;
    private long retryAt = System.nanoTime();

    /**
     * {@code sharesInterface} means that another member has AF_PACKET open on the same interface, so this one must not.
     */
    MemberInterface(
            Spec spec,
            boolean standBy,
            boolean sharesInterface,
            Netlink netlink,
            Counts[] queueCounts,
            Counts portCounts) {
        this.spec = spec;
        this.netlink = netlink;
        this.queueCounts = queueCounts;
        this.portCounts = portCounts;
        driver = switch (spec.kind()) {
            case PACKET -> new PacketDriver(spec.name());
            case XDP ->
                sharesInterface
                        ? new XdpDriver(spec.name(), netlink, standBy)
                        : new ExclusiveDriver(spec.name(), netlink, standBy);
            case TAP -> new TunDriver(spec.name(), Link.ETHERNET, netlink, standBy);
            case TUN -> new TunDriver(spec.name(), Link.IP, netlink, standBy);
            case VHOST_USER, VHOST_USER_CLIENT -> throw new IllegalArgumentException(spec + " is no interface");
        };
    }

    @Override
    public Spec spec() {
        return spec;
    }

    @Override
    public void inspect() {
        try {
            queryInterface();
            if (binding != null) {
                refreshChannels(binding);
                if (!binding.check().isValid(nic)) {
                    invalidate(new BindFailure(nic == null ? spec.name() + " is gone" : spec.name() + " has changed"));
                }
            }
        } catch (SystemException e) {
            invalidate(BindFailure.of(e, driver));
        }
    }

    @Override
    public void reopen() {
        closeStale();
        if (binding != null || (Objects.equals(nic, failedNic) && System.nanoTime() - retryAt < 0)) {
            return;
        }
        try {
            queryInterface();
            binding = driver.bind(nic, queueCounts);
            queryInterface();
        } catch (BindFailure e) {
            recordFailure(e);
        } catch (SystemException e) {
            recordFailure(BindFailure.of(e, driver));
        }
    }

    @Override
    public void close() {
        closeStale();
        invalidate(new BindFailure("it is closed"));
        closeStale();
    }

    /** Marks the binding stale. {@link #closeStale} closes it later, after the queues have stopped using it. */
    private void invalidate(BindFailure why) {
        if (binding != null) {
            staleBinding = binding;
            binding = null;
            failure = why;
            retryAt = System.nanoTime();
        }
    }

    private void closeStale() {
        Binding closing = staleBinding;
        if (closing != null) {
            staleBinding = null;
            closing.close(portCounts);
        }
    }

    @Override
    public @Nullable Binding binding() {
        return binding;
    }

    @Override
    public BindFailure failure() {
        return failure;
    }

    @Override
    public boolean isBusy() {
        return binding == null && failure.busy;
    }

    @Override
    public boolean canSend() {
        return binding != null && (nic == null || (nic.isEnabled() && (nic.hasCarrier() || binding.hostDevice())));
    }

    @Override
    public String downReason() {
        if (binding == null) {
            return failure.getMessage();
        }
        return spec.name() + (nic != null && nic.isEnabled() ? " has no carrier" : " is down");
    }

    @Override
    public String notice() {
        return binding == null ? "" : binding.notice();
    }

    @Override
    public long mac() {
        return lastSeen == null ? 0 : lastSeen.mac();
    }

    @Override
    public int mtu(int otherwise) {
        return lastSeen == null ? otherwise : lastSeen.mtu();
    }

    @Override
    public Link link() {
        return driver.link();
    }

    private void queryInterface() throws SystemException {
        nic = netlink.find(spec.name());
        if (nic != null) {
            lastSeen = nic;
        }
    }

    private void recordFailure(BindFailure why) {
        failure = why;
        failedNic = nic;
        retryAt = System.nanoTime() + (why.busy ? 0 : RETRY_NANOS);
    }

    private void refreshChannels(Binding open) throws SystemException {
        portCounts.add(PortCounter.RX_KERNEL_DROPS, open.drops().take(nic));
        for (Channel channel : open.channels()) {
            channel.collectStatistics(portCounts);
            if (nic != null) {
                channel.setMtu(nic.mtu());
            }
        }
    }
}
