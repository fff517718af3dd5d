package io.millrace.ports.internal.live.vhost;

/** The feature bits that a front end has accepted (virtio 1.2, 5.1.3 and 6). */
record Features(long bits) {
    private static final long CSUM = 1L << 0;
    private static final long GUEST_CSUM = 1L << 1;
    private static final long MTU = 1L << 3;
    private static final long GUEST_TSO4 = 1L << 7;
    private static final long GUEST_TSO6 = 1L << 8;
    private static final long HOST_TSO4 = 1L << 11;
    private static final long HOST_TSO6 = 1L << 12;
    private static final long HOST_ECN = 1L << 13;
    private static final long MRG_RXBUF = 1L << 15;
    /** The front end serves this queue. Some pass on only what we offer, and Linux refuses MQ without it. */
    private static final long CTRL_VQ = 1L << 17;

    private static final long MQ = 1L << 22;
    private static final long ANY_LAYOUT = 1L << 27;
    private static final long INDIRECT_DESC = 1L << 28;
    private static final long PROTOCOL_FEATURES = 1L << 30;
    private static final long VERSION_1 = 1L << 32;
    private static final long IN_ORDER = 1L << 35;
    private static final long HOST_USO = 1L << 56;

    private static final long FROM_GUEST = CSUM | HOST_TSO4 | HOST_TSO6 | HOST_ECN | HOST_USO;
    private static final long TO_GUEST = GUEST_CSUM | GUEST_TSO4 | GUEST_TSO6;
    private static final long RINGS = MRG_RXBUF | CTRL_VQ | MQ | ANY_LAYOUT | INDIRECT_DESC | VERSION_1 | IN_ORDER;
    /** The MAC, the link's status and the control queue's commands, all of which the front end provides itself. */
    private static final long FRONT_ENDS_OWN = 1L << 2 | 1L << 5 | 0x3fL << 16 | 1L << 23;

    static final long OFFERED = FROM_GUEST | TO_GUEST | RINGS | MTU | PROTOCOL_FEATURES;
    static final Features NONE = new Features(0);

    static Features accepted(long bits) throws ProtocolFault {
        long unknown = bits & ~(OFFERED | FRONT_ENDS_OWN);
        if (unknown != 0) {
            throw new ProtocolFault("feature bit %d was not offered", Long.numberOfTrailingZeros(unknown));
        }
        return new Features(bits);
    }

    boolean mergesBuffers() {
        return (bits & MRG_RXBUF) != 0;
    }

    /** Whether the vnet header ends with {@code num_buffers}. Only a legacy driver's may not (5.1.6.1). */
    boolean countsBuffers() {
        return (bits & (MRG_RXBUF | VERSION_1)) != 0;
    }

    boolean takesOffloadedTcp() {
        return (bits & TO_GUEST) == TO_GUEST;
    }

    /** Whether a ring waits for SET_VRING_ENABLE. */
    boolean ringsStartDisabled() {
        return (bits & PROTOCOL_FEATURES) != 0;
    }
}
