package io.millrace.vm;

/**
 * A header field. By itself it names the field in the outermost header group; {@link #in} names it in another. Later
 * releases may add fields.
 */
public enum Field implements FieldRef {
    /** From the start of the group to the end of the packet on the wire. */
    FRAME_LENGTH("frame.length", 32, false),
    ETH_SRC("eth.src", 48),
    ETH_DST("eth.dst", 48),
    /** The type after any VLAN tags. */
    ETH_TYPE("eth.type", 16),
    /** Of the outermost tag, as are the other VLAN fields. */
    VLAN_ID("vlan.id", 12),
    VLAN_PCP("vlan.pcp", 3),
    VLAN_DEI("vlan.dei", 1),
    VLAN_TPID("vlan.tpid", 16),
    /** On an ICMP error, setting it also sets the quoted packet's destination. The other addresses do likewise. */
    IPV4_SRC("ipv4.src", 32),
    IPV4_DST("ipv4.dst", 32),
    IPV4_ID("ipv4.id", 16),
    IPV4_DF("ipv4.df", 1),
    IPV6_SRC("ipv6.src", 128),
    IPV6_DST("ipv6.dst", 128),
    IPV6_FLOW_LABEL("ipv6.flow_label", 20),
    IP_VERSION("ip.version", 4, false),
    /** The whole IP packet, header included, in either family. */
    IP_LENGTH("ip.length", 32, false),
    /** In bytes. */
    IP_FRAGMENT_OFFSET("ip.fragment_offset", 16, false),
    /** The time to live or hop limit. */
    IP_TTL("ip.ttl", 8),
    IP_DSCP("ip.dscp", 6),
    IP_ECN("ip.ecn", 2),
    /** The protocol after any extension headers. */
    IP_PROTO("ip.proto", 8),
    /** Of TCP, UDP or SCTP; an echo request's id; or the destination port that an ICMP error quotes. */
    SRC_PORT("src_port", 16),
    /** Of TCP, UDP or SCTP; an echo reply's id; or the source port that an ICMP error quotes. */
    DST_PORT("dst_port", 16),
    TCP_SEQ("tcp.seq", 32),
    TCP_ACK("tcp.ack", 32),
    TCP_FLAGS("tcp.flags", 8),
    TCP_WINDOW("tcp.window", 16),
    UDP_LENGTH("udp.length", 16, false),
    ICMP_TYPE("icmp.type", 8),
    ICMP_CODE("icmp.code", 8),
    /** A VNI or VSID, which takes the low 24 bits, or a GRE key or GTP-U TEID. */
    TUNNEL_ID("tunnel.id", 32),
    ROCE_OPCODE("roce.opcode", 8),
    ROCE_PKEY("roce.pkey", 16),
    ROCE_QP("roce.qp", 24),
    ROCE_PSN("roce.psn", 24);

    private final String label;
    private final int bits;
    private final boolean writable;

    Field(String label, int bits) {
        this(label, bits, true);
    }

    Field(String label, int bits, boolean writable) {
        this.label = label;
        this.bits = bits;
        this.writable = writable;
    }

    /** The name in microcode text, such as {@code ipv4.src}. */
    public String label() {
        return label;
    }

    /** The width. As an operand, a field takes this many bits rounded up to whole bytes. */
    public int bits() {
        return bits;
    }

    public boolean isWritable() {
        return writable;
    }

    /** This field in group 0, 1 or 2, counted from whichever is outermost when the instruction runs. */
    public FieldRef in(int group) {
        return new GroupField(this, group);
    }

    @Override
    public Field field() {
        return this;
    }

    @Override
    public int group() {
        return 0;
    }
}
