package io.millrace.parser;

import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;

/**
 * Which fields tell flows apart. Both profiles hold the ingress port and, for each header group, the VLANs, addresses,
 * protocol, ports or echo id, and tunnel id. Neither holds a tunnel's entropy, TTL, ECN, IP id or flow label.
 */
public enum KeyProfile {
    /** No MACs. A plain IPv4 key is 16 bytes, and a plain IPv6 key 40. */
    FIVE_TUPLE,
    /** With every group's MACs, which add 16 bytes a group. */
    FULL;

    /** The size that fits any key. */
    public int maxKeyBytes() {
        int macWords = this == FULL ? 0 : 2 * Packet.MAX_GROUPS;
        return Long.BYTES * (Keys.MAX_WORDS + Keys.MAX_OUTER_WORDS - macWords);
    }
}
