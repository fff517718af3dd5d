package io.millrace.vm;

import java.util.Locale;

/** What {@link Condition#has} can look for in a header group. Later releases may add headers. */
public enum Header {
    ETHERNET,
    VLAN,
    /** Either family. */
    IP,
    IPV4,
    IPV6,
    /** Any piece of a fragmented datagram. */
    FRAGMENT,
    TCP,
    UDP,
    SCTP,
    /** ICMP or ICMPv6. */
    ICMP,
    /** An ICMP message that quotes the packet that caused it. */
    ICMP_ERROR,
    TUNNEL,
    ROCE;

    /** The name in microcode text. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
