package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.i64;
import static io.millrace.hash.internal.Memory.put16;
import static io.millrace.hash.internal.Memory.put64;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.hash.internal.Memory.u32;
import static io.millrace.parser.internal.Tuple.ABSENT;
import static io.millrace.vm.internal.Results.GO_ON;
import static io.millrace.vm.internal.Results.INCOMPLETE;
import static io.millrace.vm.internal.Results.NO_HEADROOM;
import static io.millrace.vm.internal.Results.UNTRANSLATABLE;

import io.millrace.hash.internal.Sums;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;

/**
 * Translates the outermost IP packet to the other family, by RFC 7915. The TTL is left to {@code dec_ttl}.
 *
 * <p>Everything is read and checked first. Then the transport checksum is moved, and the new headers are written over
 * the old and into the headroom, ending where the old ended, so the payload stays where it is.
 */
final class Translator {
    private final Patch patch;
    private final Crcs crcs;
    private final FieldReader reader;
    private final TranslatedHeader outer = new TranslatedHeader();
    private final TranslatedHeader quoted = new TranslatedHeader();
    private final Group quote = new Group();
    private final ErrorBody body = new ErrorBody();

    Translator(Patch patch, Crcs crcs, FieldReader reader) {
        this.patch = patch;
        this.crcs = crcs;
        this.reader = reader;
    }

    int translate(Packet packet, Instruction.Translate to, long operands) {
        Group group = packet.groups[0];
        if (group.l3 == ABSENT || group.ipVersion == to.version()) {
            return GO_ON;
        }
        if (!isSound(packet, group)) {
            return Results.BAD_IP_HEADER;
        }
        if (!outer.read(packet.address, group, FieldWriter.end(packet, group))) {
            return UNTRANSLATABLE;
        }
        reader.load(packet, to.destination(), to.addressField(), operands);
        outer.setDestination(reader.high, reader.low);
        quoted.setSource(reader.high, reader.low);
        reader.load(packet, to.source(), to.addressField(), operands);
        outer.setSource(reader.high, reader.low);
        quoted.setDestination(reader.high, reader.low);
        return group.isIcmpError() ? translateError(packet, group, to) : translatePlain(packet, group);
    }

    /** IPv6 has no header checksum to carry a corrupt IPv4 one on. */
    private static boolean isSound(Packet packet, Group group) {
        return group.ipPayload != ABSENT
                && group.ipEnd <= packet.length + packet.missing
                && (group.ipVersion == 6
                        || Sums.finish(Sums.of(packet.address + group.l3, group.ipPayload - group.l3)) == 0);
    }

    private int translatePlain(Packet packet, Group group) {
        long base = packet.address;
        int end = FieldWriter.end(packet, group);
        boolean toIpv6 = group.ipVersion == 4;
        if (toIpv6 && Wire.IPV6_BYTES + outer.payloadBytes > Ip.MIN_IPV6_MTU && Fragmenter.permits(packet)) {
            outer.fragmentable = true;
        }
        boolean noChecksum = isUdp(group) && u16(base + group.l4 + Wire.UDP_CHECKSUM) == 0;
        if (noChecksum && !toIpv6 && !Wire.isParsedUdpPort(u16(base + group.l4 + Wire.DST_PORT))) {
            return Results
                    .BAD_TRANSPORT_HEADER; // only tunnels and RoCE may omit it (RFC 8200, 8.1); IPv4 would hide that
        }
        boolean unsummed = noChecksum && toIpv6;
        if (isIcmpButNotEcho(group) || (unsummed && group.moreFragments)) {
            return UNTRANSLATABLE;
        }
        if ((unsummed && end < group.ipEnd) || Crcs.icrcAt(base, group) > end - Crcs.BYTES) {
            return INCOMPLETE;
        }
        int growth = outer.bytes() - (group.ipPayload - group.l3);
        if (!outer.fits() || growth > packet.headroom) {
            return outer.fits() ? NO_HEADROOM : Results.TOO_BIG;
        }
        int icrcAt = crcs.validIcrcAt(base, group, end);
        patch.begin();
        translateTransport(base, group, end, outer);
        replaceHeader(packet, group, group.ipEnd, growth);
        packet.parse();
        finishUdp(packet, icrcAt == ABSENT ? ABSENT : icrcAt + growth, unsummed);
        return GO_ON;
    }

    /** What only the new header allows: RoCE's ICRC, and a checksum where IPv4 had none (RFC 7915, 4.5). */
    private void finishUdp(Packet packet, int icrcAt, boolean unsummed) {
        long base = packet.address;
        Group group = packet.groups[0];
        if (icrcAt != ABSENT) {
            long renewed = patch.putUnaligned(base, icrcAt, Crcs.BYTES, crcs.icrc(base, group, icrcAt));
            patch.moveTransportChecksum(base, group, packet.length, renewed);
        }
        if (unsummed) {
            int stated = u16(base + group.l4 + Wire.UDP_LENGTH);
            int bytes = stated == 0 ? outer.payloadBytes : Math.min(stated, outer.payloadBytes);
            Ip.sumUdpOverIpv6(base + group.l3, base + group.l4, bytes);
        }
    }

    private int translateError(Packet packet, Group error, Instruction.Translate to) {
        long base = packet.address;
        int end = FieldWriter.end(packet, error);
        if (!packet.parseQuote(error, quote)
                || !quoted.read(base, quote, Math.min(end, quote.ipEnd))
                || !quoted.fits()
                || isIcmpButNotEcho(quote)) {
            return UNTRANSLATABLE;
        }
        long old = i64(base + error.l4);
        long header = error.ipVersion == 4
                ? IcmpMessages.toIpv6(old, quote.ipEnd - quote.l3, to.mtu())
                : IcmpMessages.toIpv4(
                        old, Wire.IPV4_BYTES + (quoted.fragmentable ? Wire.IPV6_FRAGMENT_BYTES : 0), to.mtu());
        if (header == IcmpMessages.NONE) {
            return UNTRANSLATABLE;
        }
        body.plan(error, quote, old, header, quoted.bytes());
        int icmpBytes = Wire.ICMP_BYTES + quoted.bytes();
        int growth = outer.bytes() + icmpBytes + body.shift - (quote.ipPayload - error.l3);
        int oldPayloadBytes = outer.payloadBytes;
        outer.payloadBytes = icmpBytes + body.bytes();
        if (body.changes() && end < error.ipEnd) {
            return INCOMPLETE;
        }
        if (!outer.fits() || growth > packet.headroom) {
            return outer.fits() ? NO_HEADROOM : Results.TOO_BIG;
        }
        translateReporter(base, error, to);

        int checksum = u16(base + error.l4 + Wire.ICMP_CHECKSUM);
        put16(base + error.l4 + Wire.ICMP_CHECKSUM, 0);
        patch.begin();
        patch.removed(base + error.l4, quote.ipPayload - error.l4);
        translateTransport(base, quote, Math.min(Math.min(end, body.dataEnd), quote.ipEnd), quoted);
        body.write(base, patch);
        replaceHeader(packet, error, body.end, growth);

        long icmp = packet.address + error.l3 + outer.bytes();
        put64(icmp, IcmpMessages.withLength(header, to.version(), body.units));
        quoted.write(icmp + Wire.ICMP_BYTES);
        patch.inserted(icmp, icmpBytes);
        put16(icmp + Wire.ICMP_CHECKSUM, Patch.moved(checksum, patch.total() + outer.icmpChange(oldPayloadBytes)));
        packet.parse();
        return GO_ON;
    }

    /** A router on the way keeps its own address if that has an equivalent, and otherwise speaks as the far end. */
    private void translateReporter(long base, Group error, Instruction.Translate to) {
        TranslationPrefix prefix = to.prefix();
        if (error.ipVersion == 4) {
            long address = u32(base + error.l3 + Wire.IPV4_SRC);
            if (address == quote.dstLow) {
                return;
            }
            AddressMap.Pair mapped = to.map().find(address);
            if (mapped != null) {
                outer.setSource(mapped.high(), mapped.low());
            } else if (prefix != null) {
                outer.setSource(prefix.embedHigh(address), prefix.embedLow(address));
            }
            return;
        }
        long high = i64(base + error.l3 + Wire.IPV6_SRC);
        long low = i64(base + error.l3 + Wire.IPV6_SRC + Long.BYTES);
        if (prefix != null
                && (high != quote.dstHigh || low != quote.dstLow)
                && prefix.contains(high, low)
                && !Martians.isSource(4, 0, prefix.extract(high, low))) {
            outer.setSource(0, prefix.extract(high, low));
        }
    }

    private void translateTransport(long base, Group group, int end, TranslatedHeader header) {
        if (group.echo != Tuple.NOT_ECHO) {
            long old = i64(base + group.l4);
            long echo = group.ipVersion == 4 ? IcmpMessages.toIpv6(old, 0, 0) : IcmpMessages.toIpv4(old, 0, 0);
            long change = patch.put16(base + group.l4, (int) (echo >>> 48));
            patch.moveTransportChecksum(base, group, end, change + header.icmpChange(header.payloadBytes));
        } else if (group.proto == Wire.TCP || group.proto == Wire.UDP) {
            patch.moveTransportChecksum(base, group, end, header.addressChange());
        }
    }

    private void replaceHeader(Packet packet, Group group, int end, int growth) {
        Room.cut(packet, end);
        Room.splice(packet, group.l3, growth);
        outer.write(packet.address + group.l3);
        if (group.hasEthernet) {
            put16(packet.address + group.etherTypeAt, group.ipVersion == 4 ? Wire.TYPE_IPV6 : Wire.TYPE_IPV4);
        }
    }

    private static boolean isUdp(Group group) {
        return group.proto == Wire.UDP && group.l4 != ABSENT;
    }

    private static boolean isIcmpButNotEcho(Group group) {
        return group.icmpType != ABSENT && group.echo == Tuple.NOT_ECHO;
    }
}
