package io.millrace.vm.internal;

import static io.millrace.parser.internal.Tuple.ABSENT;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Field;
import io.millrace.vm.Header;

/** Reads fields, operands and literals into {@link #high} and {@link #low}, and tests conditions. */
final class FieldReader {
    /** The first half of an IPv6 address, and otherwise 0. */
    long high;

    long low;

    private final Group quote = new Group();

    /** Returns false if the source is a field that the packet lacks. An operand is as wide as {@code field}. */
    boolean load(Packet packet, Source source, Field field, long operands) {
        Slot slot = source.slot();
        if (slot != null) {
            return load(packet, slot);
        }
        return source.isOperand()
                ? loadOperand(operands + source.offset(), field.bits())
                : found(source.high(), source.low());
    }

    /** From the packet's bytes, since a group's values do not follow edits. */
    boolean load(Packet packet, Slot slot) {
        if (slot.group() >= packet.depth) {
            return false;
        }
        Group group = packet.groups[slot.group()];
        boolean ip = group.l3 != ABSENT;
        return switch (slot.field()) {
            case FRAME_LENGTH -> found(0, packet.length + packet.missing - (group.hasEthernet ? group.l2 : group.l3));
            case IP_VERSION -> ip && found(0, group.ipVersion);
            case IP_LENGTH -> ip && found(0, group.ipEnd - group.l3);
            case IP_FRAGMENT_OFFSET -> ip && found(0, group.fragmentOffset);
            default ->
                slot.isPort() && group.isIcmpError()
                        ? packet.parseQuote(group, quote)
                                && loadStored(packet, quote, FieldWriter.opposite(slot.field()))
                        : loadStored(packet, group, slot.field());
        };
    }

    static boolean test(Packet packet, Instruction.Has has) {
        return has.negated() != (has.group() < packet.depth && has(packet.groups[has.group()], has.header()));
    }

    boolean test(Packet packet, Instruction instruction, long operands) {
        if (instruction instanceof Instruction.Has has) {
            return test(packet, has);
        }
        Instruction.Compare compare = (Instruction.Compare) instruction;
        return compare.negated() != compare(packet, compare, operands);
    }

    private boolean compare(Packet packet, Instruction.Compare compare, long operands) {
        if (!load(packet, compare.slot())) {
            return false;
        }
        Source mask = compare.mask();
        long leftHigh = mask == null ? high : high & mask.high();
        long leftLow = mask == null ? low : low & mask.low();
        if (!load(packet, compare.value(), compare.slot().field(), operands)) {
            return false;
        }
        int order = leftHigh != high ? Long.compareUnsigned(leftHigh, high) : Long.compareUnsigned(leftLow, low);
        return compare.relation().holds(order);
    }

    private static boolean has(Group group, Header header) {
        return switch (header) {
            case ETHERNET -> group.hasEthernet;
            case VLAN -> group.vlans != 0;
            case IP -> group.ipVersion != 0;
            case IPV4 -> group.ipVersion == 4;
            case IPV6 -> group.ipVersion == 6;
            case FRAGMENT -> group.isFragment();
            case TCP -> group.l4 != ABSENT && group.proto == Wire.TCP;
            case UDP -> group.l4 != ABSENT && group.proto == Wire.UDP;
            case SCTP -> group.l4 != ABSENT && group.proto == Wire.SCTP;
            case ICMP -> group.icmpType != ABSENT;
            case ICMP_ERROR -> group.isIcmpError();
            case TUNNEL -> group.isTunnel();
            case ROCE -> group.roceQp != ABSENT;
        };
    }

    private boolean loadStored(Packet packet, Group group, Field field) {
        long base = packet.address;
        long place = Place.of(base, group, field);
        return place != Place.NONE && found(Place.readHigh(base, place), Place.read(base, place));
    }

    private boolean loadOperand(long at, int bits) {
        if (bits > Long.SIZE) {
            return found(Memory.i64(at), Memory.i64(at + Long.BYTES));
        }
        long bytes = switch ((bits + 7) / 8) {
            case 1 -> Memory.u8(at);
            case 2 -> Memory.u16(at);
            case 3 -> (long) Memory.u16(at) << 8 | Memory.u8(at + 2);
            case 4 -> Memory.u32(at);
            default -> Memory.u48(at);
        };
        return found(0, bytes & ((1L << bits) - 1));
    }

    private boolean found(long highHalf, long lowHalf) {
        high = highHalf;
        low = lowHalf;
        return true;
    }
}
