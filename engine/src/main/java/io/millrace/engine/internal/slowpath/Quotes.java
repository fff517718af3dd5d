package io.millrace.engine.internal.slowpath;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;

/** Reads more of an ICMP error than finding its connection needs. */
final class Quotes {
    /** The type and the code of "fragmentation needed". */
    private static final int TOO_BIG_IPV4 = 3 << 8 | 4;

    private static final int TOO_BIG_IPV6 = 2;
    private static final int REST_OF_HEADER = 4;
    private static final int MAX_IP_BYTES = 0xffff;

    private final Packet quoted = new Packet();

    /** The MTU in a "too big" (RFC 1191, 4, and RFC 4443, 3.2); for any other error, {@link Tuple#ABSENT}. */
    static int reportedMtu(Packet packet, Group error) {
        long header = packet.address + error.l4;
        if (error.ipVersion == 4) {
            return Memory.u16(header) == TOO_BIG_IPV4 ? Memory.i32(header + REST_OF_HEADER) & 0xffff : Tuple.ABSENT;
        }
        return Memory.u8(header) == TOO_BIG_IPV6
                ? (int) Math.min(Memory.u32(header + REST_OF_HEADER), Integer.MAX_VALUE)
                : Tuple.ABSENT;
    }

    /** Gives a parsed quote its tunnel's type and id, if the error holds that much of it. */
    void readTunnel(Packet packet, Group error, Group quote) {
        int at = error.l4 + Wire.ICMP_BYTES;
        quoted.wrap(packet.address + at, Math.min(packet.length, error.ipEnd) - at, 0, false);
        quoted.missing = MAX_IP_BYTES;
        quoted.parse();
        if (quoted.depth > 0 && quoted.groups[0].isTunnel()) {
            quote.setTunnel(quoted.groups[0].tunnel);
            quote.tunnelId = quoted.groups[0].tunnelId;
        }
    }
}
