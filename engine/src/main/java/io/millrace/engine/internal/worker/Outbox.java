package io.millrace.engine.internal.worker;

import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;

/** Finished packets that are in nobody's burst, waiting for the next poll. */
final class Outbox {
    final PacketQueue queue = new PacketQueue(1 << 20);

    private final Lane lane;

    Outbox(Lane lane) {
        this.lane = lane;
    }

    /** Keeps the packet if its result is to be forwarded, and else counts that result now. */
    void deliver(Packet packet, int result) {
        if (!Descriptor.isForwarded(result)) {
            lane.tally.settle(result);
        } else if (!queue.add(packet, Descriptor.egressOf(result), lane.now)) {
            lane.tally.drop(DropReason.BUFFER_FULL);
        }
    }
}
