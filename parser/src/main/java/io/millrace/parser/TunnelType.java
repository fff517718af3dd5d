package io.millrace.parser;

/** The encapsulations that the parser descends into. */
public enum TunnelType {
    NONE,
    VXLAN,
    VXLAN_GPE,
    GENEVE,
    GTPU,
    GRE,
    /** GRE with a key alone, carrying Ethernet (RFC 7637). The key's low byte is entropy. */
    NVGRE,
    /** IPv4 or IPv6 directly inside either. */
    IPIP
}
