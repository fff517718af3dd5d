package io.millrace.qos;

import io.millrace.hash.internal.Scratch;
import io.millrace.qos.internal.Scheduler;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/** A packet that a {@link PacketShaper} has let go. It belongs to the shaper, and is valid until the next poll. */
public final class Departure {
    final Scratch bytes = new Scratch(Scheduler.MAX_PACKET_BYTES);

    private final UnsafeBuffer packet = new UnsafeBuffer(bytes.buffer());
    private int flow;
    private boolean congested;

    Departure() {}

    public int flow() {
        return flow;
    }

    /** The bytes that were offered, from 0 to the buffer's capacity. They may be edited. */
    public MutableDirectBuffer packet() {
        return packet;
    }

    /** Whether to set CE in the packet, if it is ECN-capable. The shaper reads no header, so that is left to the caller. */
    public boolean congested() {
        return congested;
    }

    Departure from(Scheduler scheduler) {
        flow = (int) scheduler.releasedFlow();
        congested = scheduler.releasedCongested();
        packet.wrap(bytes.buffer(), 0, scheduler.releasedLength());
        return this;
    }
}
