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
final class MemberInterface {
    /** A failed bind is retried at this interval, and whenever the interface changes. */
    private static final long RETRY_NANOS = 1_000_000_000;

    final Spec spec;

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
        };
    }

    /** Checks the interface, which is quick. If the binding is no longer valid, marks it stale for {@link #reopen}. */
    void inspect() {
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

    /** Closes a stale binding, and binds again if there is none. This may take a second or two. */
    void reopen() {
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

    /** Marks the binding stale. {@link #closeStale} closes it later, after the queues have stopped using it. */
    void invalidate(BindFailure why) {
        if (binding != null) {
            staleBinding = binding;
            binding = null;
            failure = why;
            retryAt = System.nanoTime();
        }
    }

    void closeStale() {
        Binding closing = staleBinding;
        if (closing != null) {
            staleBinding = null;
            closing.channels().forEach(channel -> portCounts.add(PortCounter.RX_ABANDONED, channel.close()));
            closing.resources().close();
        }
    }

    @Nullable
    Binding binding() {
        return binding;
    }

    /** Why the interface is not bound. */
    BindFailure failure() {
        return failure;
    }

    boolean isBusy() {
        return binding == null && failure.busy;
    }

    boolean canSend() {
        return binding != null && (nic == null || (nic.isEnabled() && (nic.hasCarrier() || binding.hostDevice())));
    }

    /** Why it cannot send. */
    String downReason() {
        if (binding == null) {
            return failure.getMessage();
        }
        return spec.name() + (nic != null && nic.isEnabled() ? " has no carrier" : " is down");
    }

    /** The binding's notice for the port's listener, or an empty string. */
    String notice() {
        return binding == null ? "" : binding.notice();
    }

    /** The interface's attributes when it last existed. */
    @Nullable
    Nic lastSeen() {
        return lastSeen;
    }

    Link link() {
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
