package io.millrace.engine.internal.slowpath;

import static io.millrace.hash.internal.Memory.put16;
import static io.millrace.hash.internal.Memory.put32;
import static io.millrace.hash.internal.Memory.put48;
import static io.millrace.hash.internal.Memory.put64;
import static io.millrace.hash.internal.Memory.put8;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;

/** Makes packets from tuples, innermost header first, in memory of its own. Each is valid until the next. */
public final class PacketWriter {
    private static final int BYTES = 2048;
    private static final int TTL = 64;

    private final Scratch scratch = new Scratch(BYTES);
    private final long end = scratch.address + BYTES;
    private final Packet packet = new Packet();
    private long at;

    /** A segment with no payload. */
    public Packet tcp(Tuple group, int seq, int ack, int flags) {
        at = end;
        tcpHeader(group, seq, ack, flags);
        return finish(group);
    }

    /** An ICMP error that quotes at most 1,232 bytes. The group's protocol is ICMP or ICMPv6. */
    public Packet icmpError(Tuple group, int type, int code, int restOfHeader, long quote, int quoteBytes) {
        at = end - quoteBytes;
        Memory.copy(quote, at, quoteBytes);
        put32(prepend(Wire.ICMP_BYTES), type << 24 | code << 16);
        put32(at + 4, restOfHeader);
        put16(at + Wire.ICMP_CHECKSUM, checksum(group));
        return finish(group);
    }

    /** Some packet that parses as the stack, to learn what a program would make of it. */
    Packet example(TupleStack stack) {
        at = end;
        long plainUdp = 0;
        for (int i = stack.depth - 1; i >= 0; i--) {
            transportOrTunnel(stack, i);
            plainUdp = stack.groups[i].proto == Wire.UDP && !stack.groups[i].isTunnel() ? at : plainUdp;
            linkAndNetwork(stack.groups[i]);
        }
        return parse(stack.outermost(), plainUdp);
    }

    private Packet finish(Tuple group) {
        linkAndNetwork(group);
        return parse(group, 0);
    }

    private Packet parse(Tuple outermost, long plainUdp) {
        packet.wrap(at, (int) (end - at), (int) (at - scratch.address), outermost.hasEthernet);
        packet.plainUdp = plainUdp;
        packet.parse();
        return packet;
    }

    private void transportOrTunnel(TupleStack stack, int index) {
        Tuple group = stack.groups[index];
        if (group.isTunnel()) {
            tunnelHeader(group, index + 1 < stack.depth ? payloadType(stack.groups[index + 1]) : Wire.TYPE_ETHERNET);
        } else if (group.roceQp != Tuple.ABSENT) {
            put32(prepend(Wire.BTH_BYTES + Integer.BYTES) + 4, group.roceQp);
        }
        switch (group.ipVersion == 0 ? -1 : group.proto) {
            case Wire.TCP -> tcpHeader(group, 0, 0, Wire.SYN);
            case Wire.UDP -> {
                put32(prepend(Wire.UDP_BYTES), group.srcPort << 16 | group.dstPort);
                put16(at + Wire.UDP_LENGTH, (int) (end - at));
                put16(at + Wire.UDP_CHECKSUM, group.ipVersion == 6 ? checksum(group) : 0); // IPv4 may go without
            }
            case Wire.SCTP -> put32(prepend(Wire.SCTP_BYTES), group.srcPort << 16 | group.dstPort);
            case Wire.ICMP, Wire.ICMPV6 -> {
                put8(prepend(Wire.ICMP_BYTES), group.icmpType);
                put16(at + Wire.ICMP_ECHO_ID, group.srcPort | group.dstPort);
            }
            default -> {}
        }
    }

    private void tunnelHeader(Tuple group, int payloadType) {
        long id = group.tunnelId;
        long gpeProtocol = payloadType == Wire.TYPE_IPV4 ? 1 : payloadType == Wire.TYPE_IPV6 ? 2 : 3;
        switch (group.tunnel) {
            case VXLAN -> put64(prepend(8), 0x08L << 56 | id << 8);
            case VXLAN_GPE -> put64(prepend(8), 0x0cL << 56 | gpeProtocol << 32 | id << 8);
            case GENEVE -> put64(prepend(8), (long) payloadType << 32 | id << 8);
            case GTPU -> put64(prepend(8), 0x30ffL << 48 | (end - at - 8) << 32 | id);
            case GRE, NVGRE -> {
                if (id != Tuple.ABSENT) {
                    put32(prepend(4), (int) (group.tunnel == TunnelType.NVGRE ? id << 8 : id));
                }
                put32(prepend(4), (id != Tuple.ABSENT ? 0x2000 << 16 : 0) | payloadType);
            }
            case IPIP, NONE -> {}
        }
    }

    private void tcpHeader(Tuple group, int seq, int ack, int flags) {
        put32(prepend(Wire.TCP_BYTES), group.srcPort << 16 | group.dstPort);
        put32(at + Wire.TCP_SEQ, seq);
        put32(at + Wire.TCP_ACK, ack);
        put16(at + Wire.TCP_DATA_OFFSET, Wire.TCP_BYTES / 4 << 12 | flags);
        put16(at + Wire.TCP_CHECKSUM, checksum(group));
    }

    private void linkAndNetwork(Tuple group) {
        int payloadBytes = (int) (end - at);
        if (group.ipVersion == 4) {
            put32(prepend(Wire.IPV4_BYTES), 0x45 << 24 | Wire.IPV4_BYTES + payloadBytes);
            put32(at + Wire.IPV4_FRAGMENT, Wire.IPV4_DF << 16 | TTL << 8 | group.proto);
            put64(at + Wire.IPV4_SRC, group.srcLow << 32 | group.dstLow);
            put16(at + Wire.IPV4_CHECKSUM, Sums.finish(Sums.of(at, Wire.IPV4_BYTES)));
        } else if (group.ipVersion == 6) {
            put64(prepend(Wire.IPV6_BYTES), 6L << 60 | (long) payloadBytes << 16 | (long) group.proto << 8 | TTL);
            put64(at + Wire.IPV6_SRC, group.srcHigh);
            put64(at + Wire.IPV6_SRC + 8, group.srcLow);
            put64(at + Wire.IPV6_DST, group.dstHigh);
            put64(at + Wire.IPV6_DST + 8, group.dstLow);
        }
        if (group.hasEthernet) {
            ethernetHeader(group);
        }
    }

    private void ethernetHeader(Tuple group) {
        put16(prepend(2), etherType(group));
        int innermostTag = group.vlanCount() - 1;
        for (int tag = innermostTag; tag >= 0; tag--) {
            int tpid = tag == innermostTag ? Wire.TPID_CUSTOMER : Wire.TPID_SERVICE;
            put32(prepend(Wire.VLAN_BYTES), tpid << 16 | group.vlan(tag));
        }
        put48(prepend(6), group.srcMac);
        put48(prepend(6), group.dstMac);
    }

    /** Of all that is written so far, as the group's transport. */
    private int checksum(Tuple group) {
        int bytes = (int) (end - at);
        long pseudoHeader = halves(group.srcHigh)
                + halves(group.srcLow)
                + halves(group.dstHigh)
                + halves(group.dstLow)
                + group.proto
                + bytes;
        return Sums.finish(Sums.of(at, bytes) + (group.proto == Wire.ICMP ? 0 : pseudoHeader));
    }

    private long prepend(int bytes) {
        at -= bytes;
        for (int i = 0; i < bytes; i += 2) {
            put16(at + i, 0);
        }
        return at;
    }

    private static int payloadType(Tuple inner) {
        return inner.hasEthernet ? Wire.TYPE_ETHERNET : etherType(inner);
    }

    private static int etherType(Tuple group) {
        return group.ipVersion == 4 ? Wire.TYPE_IPV4 : group.ipVersion == 6 ? Wire.TYPE_IPV6 : group.etherType;
    }

    private static long halves(long value) {
        return (value >>> 32) + (value & 0xffffffffL);
    }
}
