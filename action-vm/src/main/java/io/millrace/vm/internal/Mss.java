package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;

/** Lowers the maximum segment size that a SYN offers. One that offers none keeps the default, which is small. */
final class Mss {
    private static final int KIND = 2;
    private static final int OPTION_BYTES = 4;

    private Mss() {}

    static int clamp(Packet packet, int index, int most, Patch patch) {
        long base = packet.address;
        Group group = packet.groups[index];
        boolean tcp = index < packet.depth && group.proto == Wire.TCP && group.l4 != ABSENT;
        if (!tcp || (u8(base + group.l4 + Wire.TCP_FLAGS) & Wire.SYN) == 0) {
            return Results.GO_ON;
        }
        int headerEnd = group.l4 + 4 * (u8(base + group.l4 + Wire.TCP_DATA_OFFSET) >> 4);
        int end = Math.min(headerEnd, FieldWriter.end(packet, group));
        for (int at = group.l4 + Wire.TCP_BYTES; at < end; ) {
            int bytes = Ip.optionBytes(base, at, end);
            if (bytes == 0) {
                break;
            }
            if (u8(base + at) == KIND && bytes == OPTION_BYTES && u16(base + at + 2) > most) {
                patch.begin();
                patch.moveTransportChecksum(base, group, end, patch.putUnaligned(base, at + 2, 2, most));
                patch.finish(packet, index, 0);
            }
            at += bytes;
        }
        return Results.GO_ON;
    }
}
