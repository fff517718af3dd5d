package io.millrace.parser;

/** What a packet starts with. */
public enum Link {
    ETHERNET,
    /** An IPv4 or IPv6 header, as on a TUN device. */
    IP
}
