package io.millrace.testkit;

import java.util.List;

/** What a {@link Frame} has been told, with the defaults. Never changed once a frame holds it. */
final class Fields implements Cloneable {
    enum Kind {
        ARP,
        RAW,
        TCP,
        UDP,
        SCTP,
        ICMP,
        ROCE,
        VXLAN,
        GPE,
        GENEVE,
        GTPU,
        GUE,
        NVGRE,
        GRE
    }

    /** An IPv6 extension header, whole but for its first byte. */
    static final class Extension {
        final int type;
        final byte[] header;

        Extension(int type, byte[] body) {
            this.type = type;
            header = Bytes.padded(new Bytes().u16(0).put(body).toArray(), 8);
            header[1] = (byte) (type == Numbers.AUTHENTICATION ? header.length / 4 - 2 : header.length / 8 - 1);
        }
    }

    static final long NO_TUNNEL_ID = -1;
    static final int NO_CONTAINER = -1;

    final Kind kind;
    final Endpoint source;
    final Endpoint destination;
    final int proto;

    String sourceMac = "02:00:00:00:00:01";
    String destinationMac = "02:00:00:00:00:02";
    int[] vlans = {};
    int tpid = Numbers.ETHER_VLAN;
    int padTo;

    int ttl = 64;
    int tos;
    int id = 1;
    boolean dontFragment;
    byte[] ipOptions = Bytes.NONE;
    List<Extension> extensions = List.of();

    int flags = 0x10;
    long seq;
    long ack;
    int window = 65_535;
    int windowScale = -1;
    byte[] tcpOptions = Bytes.NONE;

    int icmpType;
    int icmpCode;
    int restOfHeader;
    int queuePair;

    long tunnelId = NO_TUNNEL_ID;
    int entropy = -1;
    int innerEtherType;
    int pduType = NO_CONTAINER;
    int qfi;

    boolean checksum = true;
    byte[] payload = Bytes.NONE;

    Fields(Kind kind, String source, String destination, int proto) {
        this.kind = kind;
        this.source = Endpoint.parse(source);
        this.destination = Endpoint.parse(destination);
        this.proto = proto;
        if (this.source.isIpv6() != this.destination.isIpv6()) {
            throw new IllegalArgumentException(source + " and " + destination + " are of different IP families");
        }
    }

    boolean isIpv6() {
        return source.isIpv6();
    }

    int etherType() {
        if (kind == Kind.ARP) {
            return Numbers.ETHER_ARP;
        }
        return isIpv6() ? Numbers.ETHER_IPV6 : Numbers.ETHER_IPV4;
    }

    Fields copy() {
        try {
            return (Fields) clone();
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }
}
