package io.millrace.vm.internal;

import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;

/** Moves a packet's ends. It grows at the front, into its headroom, so the payload stays where it is. */
final class Room {
    private Room() {}

    /** Opens a gap at an offset, or with a negative size closes the one that starts there. */
    static void splice(Packet packet, int at, int growth) {
        if (at > 0) {
            Memory.copy(packet.address, packet.address - growth, at);
        }
        packet.address -= growth;
        packet.length += growth;
        packet.headroom -= growth;
    }

    /** Forgets whatever follows an offset, on the wire too. */
    static void cut(Packet packet, int end) {
        int wireLength = Math.min(packet.length + packet.missing, end);
        packet.length = Math.min(packet.length, end);
        packet.missing = wireLength - packet.length;
    }

    /** Forgets what follows the outermost IP packet, if there is one. */
    static void trimPadding(Packet packet) {
        Group outermost = packet.groups[0];
        if (outermost.l3 != ABSENT) {
            cut(packet, outermost.ipEnd);
        }
    }
}
