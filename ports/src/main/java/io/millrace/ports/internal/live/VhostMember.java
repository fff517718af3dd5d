package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Errno;
import io.millrace.ports.internal.live.linux.Poller;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.vhost.Backend;
import io.millrace.ports.internal.live.vhost.Device;
import io.millrace.ports.internal.live.vhost.SocketFile;
import io.millrace.ports.internal.live.vhost.Unavailable;
import io.millrace.ports.internal.live.vhost.WorkerRings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A vhost-user socket as a port's member. Its channels last as long as the socket, and front ends come and go behind
 * them, as a carrier does on an interface.
 */
final class VhostMember implements Member {
    private static final long RETRY_NANOS = 1_000_000_000;

    private record Open(Binding binding, Backend backend, Device device) {}

    private final Spec spec;
    private final boolean standBy;
    private final Runnable wake;
    private final Counts[] queueCounts;
    private final Counts portCounts;
    private @Nullable Open open;
    private @Nullable Open stale;
    private BindFailure failure = new BindFailure("it is not open");
    private long retryAt = System.nanoTime();
    private boolean stocked;

    VhostMember(Spec spec, boolean standBy, Runnable wake, Counts[] queueCounts, Counts portCounts) {
        this.spec = spec;
        this.standBy = standBy;
        this.wake = wake;
        this.queueCounts = queueCounts;
        this.portCounts = portCounts;
    }

    @Override
    public Spec spec() {
        return spec;
    }

    @Override
    public Link link() {
        return Link.ETHERNET;
    }

    @Override
    public void inspect() {
        Open now = open;
        if (now == null) {
            return;
        }
        try {
            now.backend.serve();
            stocked = now.device.isStocked();
        } catch (Unavailable | SystemException e) {
            recordFailure(e);
            stale = now;
            open = null;
        }
    }

    @Override
    public void reopen() {
        closeStale();
        if (open == null && System.nanoTime() - retryAt >= 0) {
            try {
                open = bind();
            } catch (Unavailable | SystemException e) {
                recordFailure(e);
            }
        }
    }

    @Override
    public void watch(Poller poller) {
        if (open != null) {
            open.backend.watch(poller);
        }
    }

    @Override
    public long refreshNanos() {
        boolean waiting = open == null ? isBusy() : open.backend.hasWorkSoon() || (canSend() && !stocked);
        return waiting ? FAST_REFRESH_NANOS : REFRESH_NANOS;
    }

    @Override
    public @Nullable Binding binding() {
        return open == null ? null : open.binding;
    }

    @Override
    public BindFailure failure() {
        return failure;
    }

    @Override
    public boolean isBusy() {
        return open == null && failure.busy;
    }

    @Override
    public boolean awaitsHandover() {
        return open != null && open.backend.awaitsHandover();
    }

    @Override
    public boolean canSend() {
        return open != null && open.backend.canSend();
    }

    @Override
    public boolean isReady() {
        return stocked;
    }

    @Override
    public String downReason() {
        if (open == null) {
            return failure.getMessage();
        }
        return canSend() ? "the guest has offered no buffers yet" : open.backend.downReason();
    }

    @Override
    public String notice() {
        return open == null || open.backend.canHandOver()
                ? ""
                : "but an upgrade would hang up on the front end: another process has its @millrace-vhost-user name";
    }

    @Override
    public long mac() {
        return 0;
    }

    @Override
    public int mtu(int otherwise) {
        return open == null ? spec.mtu() : open.device.mtu(spec.mtu());
    }

    @Override
    public void close() {
        closeStale();
        stale = open;
        open = null;
        closeStale();
    }

    private void closeStale() {
        if (stale != null) {
            stale.binding.close(portCounts);
            stale = null;
        }
    }

    private Open bind() throws Unavailable, SystemException {
        try (var resources = new Resources();
                var unowned = new Resources()) {
            List<WorkerRings> workers = new ArrayList<>();
            List<Channel> channels = new ArrayList<>();
            for (Counts counts : queueCounts) {
                WorkerRings rings = resources.add(new WorkerRings());
                Resources packetMemory = unowned.add(new Resources());
                var receiver = new VhostReceiver(rings, counts, packetMemory);
                workers.add(rings);
                channels.add(new Channel(
                        receiver, new VhostSender(rings, counts, resources), packetMemory, Link.ETHERNET, counts));
            }
            var device = new Device(workers, wake);
            var file = new SocketFile(Path.of(spec.name()), spec.kind() == Spec.Kind.VHOST_USER, spec.group());
            Backend backend = resources.add(
                    new Backend(file, device, standBy, () -> portCounts.add(PortCounter.FRONT_END_FAULTS, 1)));
            ReceiveControl control = resources.add(new ReceiveControl(1, (queue, receiving) -> {
                backend.setSteppedAside(!receiving);
                wake.run();
            }));
            unowned.handOver();
            return new Open(new Binding(channels, resources.handOver(), control, nic -> true), backend, device);
        }
    }

    private void recordFailure(Exception cause) {
        String line = String.valueOf(cause.getMessage());
        if (cause instanceof SystemException system) {
            failure = new BindFailure(line + "; " + remedyFor(system.errno));
        } else {
            failure = ((Unavailable) cause).busy ? BindFailure.busy(line) : new BindFailure(line);
        }
        retryAt = System.nanoTime() + (failure.busy ? 0 : RETRY_NANOS);
    }

    private static String remedyFor(int errno) {
        return switch (errno) {
            case Errno.EMFILE, Errno.ENFILE -> "raise ulimit -n";
            case Errno.ENOSYS, Errno.EPERM, Errno.EAGAIN -> "it needs Linux AIO, and room under fs.aio-max-nr";
            default -> "check the path";
        };
    }
}
