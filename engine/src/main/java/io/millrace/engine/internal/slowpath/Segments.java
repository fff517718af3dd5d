package io.millrace.engine.internal.slowpath;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.internal.Side;
import io.millrace.tcp.internal.Tracker;

/** Reads the TCP segment that a parsed packet may hold innermost. */
public final class Segments {
    private Segments() {}

    public static boolean isSegment(Group group) {
        return group.proto == Wire.TCP && group.l4 != Group.ABSENT;
    }

    /** 0 for a packet that is no segment. */
    public static int flags(Packet packet) {
        Group inner = packet.innermost();
        return isSegment(inner) ? Memory.u8(packet.address + inner.l4 + Wire.TCP_FLAGS) : 0;
    }

    public static boolean opensOrCloses(int flags) {
        return (flags & (Wire.SYN | Wire.FIN | Wire.RST)) != 0;
    }

    /** As {@link Tracker#track}, with a connection's shared state and the sides of the packet's sender and receiver. */
    public static int track(Packet packet, boolean reply, boolean strict, long shared, long sender, long receiver) {
        Group inner = packet.innermost();
        int bytes = inner.ipEnd - inner.l4;
        return Side.advance(sender, packet.address + inner.l4, bytes, strict)
                ? 0
                : Tracker.track(
                        shared,
                        sender,
                        receiver,
                        !reply,
                        packet.address + inner.l4,
                        Math.min(bytes, packet.length - inner.l4),
                        bytes);
    }
}
