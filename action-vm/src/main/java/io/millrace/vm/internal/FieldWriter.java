package io.millrace.vm.internal;

import static io.millrace.hash.internal.Memory.i32;
import static io.millrace.hash.internal.Memory.u16;
import static io.millrace.parser.internal.Tuple.ABSENT;
import static io.millrace.vm.internal.Results.GO_ON;
import static io.millrace.vm.internal.Results.INCOMPLETE;

import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Field;
import io.millrace.vm.internal.Slot.Cover;

/** Sets a field, and moves every checksum that covers it. */
final class FieldWriter {
    private final Patch patch;
    private final Crcs crcs;
    private final Group quote = new Group();

    FieldWriter(Patch patch, Crcs crcs) {
        this.patch = patch;
        this.crcs = crcs;
    }

    /** Skips a field that the packet lacks. {@code high} is the first half of an IPv6 address. */
    int set(Packet packet, Slot slot, long high, long low) {
        if (slot.group() >= packet.depth) {
            return GO_ON;
        }
        Group group = packet.groups[slot.group()];
        long place = Place.of(packet.address, group, slot.field());
        if (isBlocked(packet, group, slot, place, high, low)) {
            return INCOMPLETE;
        }
        patch.begin();
        if (group.icmpType != ABSENT && group.isIcmpError() && (slot.isAddress() || slot.isPort())) {
            setInQuote(packet, group, slot, high, low);
        }
        boolean reshapes = false;
        if (place != Place.NONE) {
            reshapes = reshapes(packet.address, group, slot.field(), low);
            write(packet.address, group, end(packet, group), slot.field(), slot.cover(), place, high, low);
        }
        patch.finish(packet, slot.group(), 0);
        if (reshapes) {
            packet.parse();
        }
        return GO_ON;
    }

    /** Whether {@link #set} would stop the program. */
    boolean wouldDrop(Packet packet, Slot slot, long high, long low) {
        Group group = packet.groups[slot.group()];
        return isBlocked(packet, group, slot, Place.of(packet.address, group, slot.field()), high, low);
    }

    /** The same field of the packet that went the other way. */
    static Field opposite(Field field) {
        return switch (field) {
            case IPV4_SRC -> Field.IPV4_DST;
            case IPV4_DST -> Field.IPV4_SRC;
            case IPV6_SRC -> Field.IPV6_DST;
            case IPV6_DST -> Field.IPV6_SRC;
            case SRC_PORT -> Field.DST_PORT;
            case DST_PORT -> Field.SRC_PORT;
            default -> field;
        };
    }

    /** Past the last byte of a group's IP packet that may be touched. */
    static int end(Packet packet, Group group) {
        return Math.min(packet.length, group.ipEnd);
    }

    /** Whether the change needs a CRC that is elsewhere, or the length of a datagram that is in pieces. */
    private static boolean isBlocked(Packet packet, Group group, Slot slot, long place, long high, long low) {
        if (place == Place.NONE) {
            return false;
        }
        long base = packet.address;
        boolean outOfReach = group.proto == Wire.SCTP
                ? slot.isPort() && group.moreFragments
                : isInIcrc(slot.cover()) && Crcs.icrcAt(base, group) > end(packet, group) - Crcs.BYTES;
        return outOfReach && (Place.read(base, place) != low || Place.readHigh(base, place) != high);
    }

    /** RFC 5508, REQ-4 and 5. */
    private void setInQuote(Packet packet, Group error, Slot slot, long high, long low) {
        Field field = opposite(slot.field());
        long place = packet.parseQuote(error, quote) ? Place.of(packet.address, quote, field) : Place.NONE;
        if (place != Place.NONE) {
            int end = end(packet, error);
            write(packet.address, quote, Math.min(end, quote.ipEnd), field, slot.cover(), place, high, low);
            patch.moveTransportChecksum(packet.address, error, end, patch.total());
        }
    }

    private void write(long base, Group group, int end, Field field, Cover cover, long place, long high, long low) {
        int icrcAt = isInIcrc(cover) ? crcs.validIcrcAt(base, group, end) : ABSENT;
        if (cover == Cover.TRANSPORT && group.proto == Wire.SCTP) {
            moveSctpCrc(base, group, end, Place.offset(place), (int) low);
        }
        long change = store(base + Place.offset(place), place, high, low);
        if (cover != Cover.NONE && cover != Cover.TRANSPORT) {
            patch.moveIpChecksum(base, group, change);
        }
        if (cover == Cover.TRANSPORT || (cover == Cover.ADDRESS && isInPseudoHeader(base, group, field))) {
            patch.moveTransportChecksum(base, group, end, change);
        }
        if (icrcAt != ABSENT) {
            long renewed = patch.putUnaligned(base, icrcAt, Crcs.BYTES, crcs.icrc(base, group, icrcAt));
            patch.moveTransportChecksum(base, group, end, renewed);
        }
    }

    private long store(long at, long place, long high, long low) {
        return switch (Place.bytes(place)) {
            case 2 -> patch.put16(at, Place.merge(u16(at), place, low));
            case 4 -> patch.put32(at, Place.merge(i32(at), place, low));
            case 6 -> patch.put16(at, (int) (low >>> 32)) + patch.put32(at + 2, (int) low);
            default -> patch.put64(at, high) + patch.put64(at + Long.BYTES, low);
        };
    }

    /** A quote may end before the CRC, or not tell how long its datagram was. */
    private void moveSctpCrc(long base, Group group, int end, int portAt, int port) {
        int at = group.l4 + Wire.SCTP_CHECKSUM;
        if (at + Crcs.BYTES <= end && !group.moreFragments && group.ipEnd != Integer.MAX_VALUE) {
            int change = crcs.sctpChange(u16(base + portAt) ^ port, group.ipEnd - portAt - 2);
            patch.put32(base + at, i32(base + at) ^ change);
        }
    }

    private static boolean isInIcrc(Cover cover) {
        return cover != Cover.NONE && cover != Cover.PER_HOP;
    }

    private static boolean isInPseudoHeader(long base, Group group, Field address) {
        boolean summed = group.proto == Wire.TCP || group.proto == Wire.UDP || group.proto == Wire.ICMPV6;
        return summed && (address == Field.IPV4_SRC || address == Field.IPV6_SRC || !Ip.isSourceRouted(base, group));
    }

    /** Whether the parser reads the field to tell what comes next. */
    static boolean reshapes(long base, Group group, Field field, long value) {
        if (field == Field.DST_PORT) {
            return group.proto == Wire.UDP
                    && (Wire.isParsedUdpPort((int) value)
                            || Wire.isParsedUdpPort(u16(base + group.l4 + Wire.DST_PORT)));
        }
        return field == Field.ETH_TYPE
                || field == Field.VLAN_TPID
                || field == Field.IP_PROTO
                || field == Field.ICMP_TYPE;
    }
}
