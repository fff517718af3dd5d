package io.millrace.ports.internal.plane;

import io.millrace.engine.Worker;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.Burst;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.link.Frontage.Role;
import org.jspecify.annotations.Nullable;

/** Puts what the engine forwards on its link, sees that it fits, and gives it its host's MAC. One a worker. */
final class Egress {
    private final Queues queues;
    private final Resolver resolver;
    private final Tally tally;
    private final Worker worker;
    private final Pace pace;
    private final Oversize oversize = new Oversize();
    /** While a "too big" is on its way, which must not overwrite itself with another. */
    private boolean reporting;

    Egress(Worker worker, Queues queues, Resolver resolver, Tally tally) {
        this.queues = queues;
        this.resolver = resolver;
        this.tally = tally;
        this.worker = worker;
        pace = new Pace(queues.all.size());
    }

    /** {@code from} is null for packets that a poll handed back. */
    void send(Layout layout, @Nullable Side from, Burst burst, long now) {
        Frames frames = Frames.of(burst);
        for (int i = 0; i < frames.size; i++) {
            long descriptor = frames.descriptor(i);
            int result = Descriptor.result(descriptor);
            if (!Descriptor.isForwarded(result)) {
                continue;
            }
            Side to = layout.ofPort(Descriptor.egressOf(result));
            if (to == null) {
                tally.increment(from != null ? from.index : layout.uplink.index, Count.NO_LINK);
            } else if (Descriptor.isEthernet(descriptor) != to.ethernet) {
                // The link refuses and counts it. A fragment or a held copy of it would pass for the link's own kind.
                queues.send(to.index, burst, i);
            } else if (isTooLong(to, Descriptor.address(descriptor), Descriptor.length(descriptor))) {
                splitOrReport(layout, from, to, now);
            } else {
                deliver(from, to, burst, i, descriptor, now);
            }
        }
    }

    private void deliver(@Nullable Side from, Side to, Burst burst, int index, long descriptor, long now) {
        long frame = Descriptor.address(descriptor);
        if (!to.uplink && to.ethernet && lacksDestination(from, to, frame)) {
            resolver.send(to, burst, index, frame, Descriptor.length(descriptor), now);
        } else {
            queues.send(to.index, burst, index);
        }
    }

    /** A link that is gone has no MTU to speak of, and counts what it is given. */
    private boolean isTooLong(Side to, long frame, int length) {
        int mtu = to.link.mtu();
        return length - (to.ethernet ? Wire.ETHERNET_BYTES : 0) > mtu
                && !reporting
                && to.link.isUp()
                && oversize.exceeds(frame, length, to.ethernet, mtu);
    }

    private void splitOrReport(Layout layout, @Nullable Side from, Side to, long now) {
        if (oversize.startSplitting()) {
            tally.increment(to.index, Count.FRAGMENTED);
            while (oversize.hasPiece()) {
                Burst piece = oversize.nextPiece(to);
                deliver(from, to, piece, 0, Frames.of(piece).first, now);
            }
            return;
        }
        tally.increment(to.index, Count.OVER_MTU);
        if (oversize.mayReport() && pace.allows(to.index, now)) {
            Burst error = oversize.report(to);
            worker.process(error, now);
            reporting = true;
            send(layout, to, error, now);
            reporting = false;
        }
    }

    private static boolean lacksDestination(@Nullable Side from, Side to, long frame) {
        long destination = Memory.u48(frame + Wire.ETH_DST);
        if (to.role == Role.ROUTED) {
            return destination == Macs.NONE;
        }
        if (to.role == Role.TUNNELLED || Macs.isGroup(destination)) {
            return false;
        }
        if (from != null && !from.uplink) {
            // It turned round, or crossed from another port, and may be addressed to the router that it never reached.
            Memory.put48(frame + Wire.ETH_SRC, to.mac);
            return true;
        }
        return destination == to.standIn && destination != Macs.NONE;
    }
}
