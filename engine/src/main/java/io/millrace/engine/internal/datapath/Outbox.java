package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.observe.Accounts;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.slowpath.Evaluator;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;

/** Packets that are in nobody's burst, waiting for the next poll. Each has the port that it leaves on, or has yet to cross. */
public final class Outbox {
    /** In a waiting packet's port: the engine made it, and it has yet to hairpin. */
    static final int GENERATED = Evaluator.MIRRORED << 1;

    final PacketQueue queue = new PacketQueue(1 << 20);

    private final Clock clock;
    private final Accounts accounts;

    public Outbox(Clock clock, Accounts accounts) {
        this.clock = clock;
        this.accounts = accounts;
    }

    /** Keeps the packet if its result is to be forwarded, and else counts that result now. */
    void deliver(Packet packet, int ingress, int result) {
        if (Descriptor.isForwarded(result)) {
            add(packet, Descriptor.egressOf(result));
        } else {
            accounts.settleLate(packet, ingress, result);
        }
    }

    /** As {@link #deliver}, for a packet of the engine's making. */
    void deliverGenerated(Packet packet, int ingress, int result) {
        if (Descriptor.isForwarded(result) && (result & Plan.HAIRPIN) != 0) {
            add(packet, Descriptor.egressOf(result) | GENERATED);
        } else {
            deliver(packet, ingress, result);
        }
    }

    void mirror(Packet packet, int portId) {
        add(packet, portId | Evaluator.MIRRORED);
    }

    private void add(Packet packet, int port) {
        if (!queue.add(packet, port, clock.now)) {
            accounts.settleLate(packet, port, Descriptor.dropped(DropReason.BUFFER_FULL));
        }
    }
}
