package io.millrace.engine.internal.worker;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;

/** Renumbers a fragment. Its id is its datagram's affair, not its flow's, so no program can hold it. */
final class FragmentIds {
    private FragmentIds() {}

    static void set(Packet packet, int id) {
        Group fragment = packet.innermost();
        int old = fragment.fragmentId(packet.address);
        if (fragment.ipVersion == 6) {
            Memory.put32(packet.address + fragment.fragmentHeader + 4, id);
        } else if (id != old) {
            long ip = packet.address + fragment.l3;
            Memory.put16(ip + Wire.IPV4_ID, id);
            Memory.put16(
                    ip + Wire.IPV4_CHECKSUM, Sums.update(Memory.u16(ip + Wire.IPV4_CHECKSUM), Sums.change16(old, id)));
        }
    }
}
