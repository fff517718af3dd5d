package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.put16;
import static io.millrace.hash.internal.Memory.put32;
import static io.millrace.hash.internal.Memory.put64;
import static io.millrace.hash.internal.Memory.put8;
import static io.millrace.hash.internal.Memory.putLong;
import static io.millrace.hash.internal.Memory.u8;
import static io.millrace.parser.internal.Tuple.ABSENT;
import static io.millrace.vm.internal.Results.GO_ON;

import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Puts a packet in one tunnel: copies a {@link Template} before it, then fills in what differs by packet. It is a record because the
 * JIT compiler trusts a record's fields not to change, and so folds them into a routine.
 *
 * @param bytes the size of the outer headers
 * @param proto 0 for IP-in-IP, where it follows the inner family
 * @param words the template, in the machine's order. The last ends where the headers do, and may overlap the one before
 * @param ipSum of the template's IPv4 header
 * @param idOperand where the id is among the operands; absent if the template holds it, or there is none
 * @param qfiOperand the same for the QFI
 */
@SuppressWarnings("ArrayRecordComponent") // never compared
record Wrapper(
        WrapType type,
        boolean keepsLink,
        int bytes,
        int ipAt,
        boolean ipv4,
        int proto,
        int ipPayloadAt,
        int tunnelAt,
        long[] words,
        long ipSum,
        int idOperand,
        int qfiOperand,
        int idShift) {
    private static final int GTP_LENGTH = 2;
    /** What GTP-U's length leaves out. It counts the optional fields and extensions (3GPP TS 29.281, 5.1). */
    private static final int GTP_MANDATORY_BYTES = 8;

    private static final int GUE_PROTO = 1;
    private static final int PAYLOAD_TYPE = 2;
    /** Every tunnel that has an id keeps it at the top of its second word. */
    private static final int ID = 4;

    private static final int NVGRE_FLOW_ID = 7;
    /** The dynamic ports (RFC 7348, 5). */
    private static final int FIRST_ENTROPY_PORT = 0xc000;

    /** The flow label carries entropy too (RFC 6438). */
    private static final int FLOW_LABEL_SHIFT = 12;

    static Wrapper of(Wrap wrap) {
        Template template = new Template(wrap);
        ByteBuffer headers = template.headers;
        int bytes = headers.position();
        long ipSum = 0;
        for (int at = template.ipAt; at < template.ipPayloadAt; at += 2) {
            ipSum += headers.getChar(at);
        }
        headers.order(ByteOrder.nativeOrder());
        long[] words = new long[(bytes + Long.BYTES - 1) / Long.BYTES];
        Arrays.setAll(words, word -> headers.getLong(offsetOf(word, bytes)));
        Source id = wrap.id();
        SessionContainer session = wrap.session();
        return new Wrapper(
                wrap.type(),
                wrap.keepsLink(),
                bytes,
                template.ipAt,
                wrap.local().version() == 4,
                template.proto,
                template.ipPayloadAt,
                template.tunnelAt,
                words,
                ipSum,
                id != null && id.isOperand() ? id.offset() : ABSENT,
                session != null && session.qfi().isOperand() ? session.qfi().offset() : ABSENT,
                Integer.SIZE - wrap.type().idBits());
    }

    int wrap(Packet packet, long remoteHigh, long remoteLow, long operands) {
        Group inner = packet.groups[0];
        boolean ip = inner.l3 != ABSENT;
        boolean bridged = packet.ethernet && type.carriesEthernet();
        if (bridged ? !inner.hasEthernet : !ip || !type.carriesIp()) {
            return Results.MISSING_HEADER;
        }
        // What stays outside the tunnel: the whole link header, or for NVGRE its tags (RFC 7637, 3.3).
        int kept = keepsLink ? inner.l3 : 0;
        int shed = !bridged ? inner.l3 - kept : type == WrapType.NVGRE ? Wire.VLAN_BYTES * inner.vlanCount() : 0;
        int end = Math.min(packet.length + packet.missing, ip ? inner.ipEnd : Integer.MAX_VALUE);
        int refusal = refusal(packet, end, shed, kept);
        if (refusal != GO_ON) {
            return refusal;
        }
        int ecn = ip ? Ip.ecn(packet.address, inner) : 0;
        int entropy = Entropy.of(packet);
        Room.cut(packet, end);
        if (shed != 0) {
            Room.splice(packet, bridged ? Wire.ETH_TYPE : 0, -shed);
        }
        Room.splice(packet, kept, bytes);
        int payloadType = bridged ? Wire.TYPE_ETHERNET : Links.etherType(inner.ipVersion);
        for (int i = 0; i < words.length; i++) {
            putLong(packet.address + kept + offsetOf(i), words[i]);
        }
        fill(packet.address + kept, end - shed - kept, payloadType, ecn, entropy, remoteHigh, remoteLow, operands);
        if (kept != 0) {
            put16(packet.address + kept - Short.BYTES, Links.etherType(ipv4 ? 4 : 6));
        }
        packet.ethernet = ipAt + kept != 0;
        packet.parse();
        return GO_ON;
    }

    /** The most that the outer length field leaves for the inner packet. */
    int maxInnerBytes() {
        return Ip.MAX_LENGTH - (bytes - (ipv4 ? ipAt : ipPayloadAt));
    }

    int offsetOf(int word) {
        return offsetOf(word, bytes);
    }

    private static int offsetOf(int word, int bytes) {
        return Math.min(word * Long.BYTES, bytes - Long.BYTES);
    }

    /** Completes the copy of the template at an address, which the inner packet follows. */
    void fill(
            long base,
            int innerBytes,
            int payloadType,
            int ecn,
            int entropy,
            long remoteHigh,
            long remoteLow,
            long operands) {
        int ipPayloadBytes = bytes - ipPayloadAt + innerBytes;
        int carried = proto != 0 ? proto : protocolOf(payloadType);
        if (ipv4) {
            fillIpv4(base + ipAt, carried, ipPayloadBytes, ecn, remoteLow);
        } else {
            fillIpv6(
                    base + ipAt,
                    carried,
                    ipPayloadBytes,
                    ecn << 20 | entropy >>> FLOW_LABEL_SHIFT,
                    remoteHigh,
                    remoteLow);
        }
        if (idOperand != ABSENT) {
            put32(base + tunnelAt + ID, i32(operands + idOperand) << idShift);
        }
        if (type != WrapType.VXLAN) {
            fillTunnel(base + tunnelAt, innerBytes, payloadType, entropy, operands);
        }
        if (proto == Wire.UDP) {
            put16(base + ipPayloadAt + Wire.SRC_PORT, FIRST_ENTROPY_PORT | entropy);
            put16(base + ipPayloadAt + Wire.UDP_LENGTH, ipPayloadBytes);
            if (!ipv4) {
                Ip.sumUdpOverIpv6(base + ipAt, base + ipPayloadAt, ipPayloadBytes);
            }
        }
    }

    private int refusal(Packet packet, int end, int shed, int kept) {
        // GUE hides the groups inside it from the parser, so it makes no packet deeper.
        if (packet.depth == Packet.MAX_GROUPS && type != WrapType.GUE) {
            return Results.TOO_DEEP;
        }
        if (end - shed - kept > maxInnerBytes()) {
            return Results.TOO_BIG;
        }
        if (!ipv4 && proto == Wire.UDP && end > packet.length) {
            return Results.INCOMPLETE;
        }
        return packet.headroom + shed < bytes ? Results.NO_HEADROOM : GO_ON;
    }

    private void fillIpv4(long ip, int carried, int payloadBytes, int ecn, long remote) {
        int length = Wire.IPV4_BYTES + payloadBytes;
        put8(ip + Wire.IPV4_TOS, ecn);
        put16(ip + Wire.IPV4_LENGTH, length);
        put8(ip + Wire.IPV4_PROTO, carried);
        put32(ip + Wire.IPV4_DST, (int) remote);
        put16(ip + Wire.IPV4_CHECKSUM, Sums.finish(ipSum + ecn + length + carried + remote));
    }

    private static void fillIpv6(long ip, int carried, int payloadBytes, int classAndLabel, long high, long low) {
        put32(ip, 6 << 28 | classAndLabel);
        put16(ip + Wire.IPV6_LENGTH, payloadBytes);
        put8(ip + Wire.IPV6_NEXT, carried);
        put64(ip + Wire.IPV6_DST, high);
        put64(ip + Wire.IPV6_DST + Long.BYTES, low);
    }

    private void fillTunnel(long header, int innerBytes, int payloadType, int entropy, long operands) {
        switch (type) {
            case GENEVE, GRE -> put16(header + PAYLOAD_TYPE, payloadType);
            case NVGRE -> put8(header + NVGRE_FLOW_ID, entropy);
            case GTPU -> fillGtpu(header, innerBytes, operands);
            case GUE -> put8(header + GUE_PROTO, protocolOf(payloadType));
            default -> {}
        }
    }

    private void fillGtpu(long header, int innerBytes, long operands) {
        put16(header + GTP_LENGTH, bytes - tunnelAt - GTP_MANDATORY_BYTES + innerBytes);
        if (qfiOperand != ABSENT) {
            put8(header + SessionContainer.QFI, u8(operands + qfiOperand) & SessionContainer.MAX_QFI);
        }
    }

    private static int protocolOf(int payloadType) {
        return payloadType == Wire.TYPE_IPV4 ? Wire.IPV4_IN_IP : Wire.IPV6_IN_IP;
    }
}
