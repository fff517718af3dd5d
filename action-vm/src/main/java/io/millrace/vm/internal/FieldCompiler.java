package io.millrace.vm.internal;

import static io.millrace.parser.internal.Tuple.ABSENT;
import static io.millrace.vm.internal.Expression.ZERO;
import static io.millrace.vm.internal.Expression.call;
import static io.millrace.vm.internal.Expression.constant;
import static io.millrace.vm.internal.RoutineWriter.DESCRIPTOR;
import static io.millrace.vm.internal.RoutineWriter.FRAME;
import static io.millrace.vm.internal.RoutineWriter.OPERANDS;

import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Field;
import io.millrace.vm.internal.Expression.Constant;
import io.millrace.vm.internal.Expression.Load;
import io.millrace.vm.internal.Slot.Cover;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Label;

/**
 * Compiles reads and writes of fields. The changes that writes make to a checksum are added up, and the checksum is moved once, at
 * the next {@link #flush}.
 */
final class FieldCompiler {
    /** {@code high} is the first half of an IPv6 address, and otherwise 0. */
    record Value(Expression high, Expression low) {
        Value(Expression low) {
            this(ZERO, low);
        }
    }

    private record Pending(String primitive, Expression change) {}

    private static final int MAC_BITS = 48;

    private final RoutineWriter out;
    private final Specimen specimen;

    /** By the checksum's offset. */
    private final Map<Integer, Pending> pending = new TreeMap<>();

    /** The index of the step being compiled, at which the interpreter takes over if a requirement fails. */
    int step;

    FieldCompiler(RoutineWriter out, Specimen specimen) {
        this.out = out;
        this.specimen = specimen;
    }

    /** Only before the step has written anything. */
    void require(Expression left, Relation relation, Expression right) {
        Label holds = new Label();
        out.jumpIf(left, relation, right, holds);
        moveChecksums();
        out.leavePacket(step);
        out.mark(holds);
    }

    void flush() {
        moveChecksums();
        pending.clear();
    }

    /** Null for a field that the shape lacks. */
    @Nullable
    Value load(Source source, Field field, int operandBase) {
        Slot slot = source.slot();
        if (slot != null) {
            return load(slot);
        }
        return source.isOperand()
                ? operand(OPERANDS.plus(operandBase + source.offset()), field.bits())
                : new Value(constant(source.high()), constant(source.low()));
    }

    @Nullable
    Value load(Slot slot) {
        if (slot.group() >= specimen.packet.depth) {
            return null;
        }
        Group group = specimen.group(slot.group());
        return switch (slot.field()) {
            case FRAME_LENGTH -> new Value(call("length", DESCRIPTOR).plus(-(group.hasEthernet ? group.l2 : group.l3)));
            case IP_VERSION -> new Value(constant(group.ipVersion));
            case IP_LENGTH -> new Value(ipBytes(group));
            case IP_FRAGMENT_OFFSET -> new Value(ZERO);
            default -> placeOf(slot) == Place.NONE ? null : read(placeOf(slot));
        };
    }

    /** A field that every group has. */
    Expression get(Field field, int group) {
        return Objects.requireNonNull(load(Slot.of(field.in(group)))).low;
    }

    Expression ipBytes(Group group) {
        return call("get16", FRAME.plus(Ip.lengthAt(group))).plus(group.ipVersion == 6 ? Wire.IPV6_BYTES : 0);
    }

    /** As {@link #ipBytes} if the packet {@link Fragmenter#permits} splitting, and otherwise 0. No shape has a fragment header. */
    Expression splittableBytes(Group group) {
        return group.ipVersion == 4 ? call("splittableBytes", FRAME.plus(group.l3)) : ZERO;
    }

    /** Compiles the checks that must come before a {@link #set}. False if only the interpreter can set the field. */
    boolean prepareToSet(Slot slot, Value value) {
        if (placeOf(slot) == Place.NONE) {
            return true;
        }
        Group group = specimen.group(slot.group());
        if (FieldWriter.reshapes(specimen.packet.address, group, slot.field(), 0)) {
            return false;
        }
        if (slot.field() == Field.DST_PORT && group.proto == Wire.UDP) {
            require(call("isParsedUdpPort", value.low), Relation.EQUAL, ZERO);
        }
        for (int outer = 0; outer < slot.group(); outer++) {
            requireNoChecksum(specimen.group(outer));
        }
        return true;
    }

    /** Of a tunnel, which mostly has none. */
    void requireNoChecksum(Group tunnel) {
        int at = Patch.checksumAt(specimen.packet.address, tunnel);
        if (at != ABSENT) {
            require(call("get16", FRAME.plus(at)), Relation.EQUAL, ZERO);
        }
    }

    void set(Slot slot, Value value) {
        long place = placeOf(slot);
        if (place == Place.NONE) {
            return;
        }
        Expression change = out.keep(write(place, value));
        Group group = specimen.group(slot.group());
        Cover cover = slot.cover();
        if (cover != Cover.NONE && cover != Cover.TRANSPORT && group.ipVersion == 4) {
            owe(group.l3 + Wire.IPV4_CHECKSUM, "moveChecksum", change);
        }
        if (cover == Cover.TRANSPORT || cover == Cover.ADDRESS) {
            oweTransport(group, change);
        }
    }

    /** Adds to what the next {@link #flush} moves a group's transport checksum by. */
    void oweTransport(Group group, Expression change) {
        int transport = Patch.checksumAt(specimen.packet.address, group);
        if (transport != ABSENT) {
            owe(transport, group.proto == Wire.UDP ? "moveUdpChecksum" : "moveChecksum", change);
        }
    }

    /** Nearly every program has this step, and its effect on the checksum is a constant. */
    void decrementTtl(int index) {
        Group group = specimen.group(index);
        Expression at = FRAME.plus(group.l3 + (group.ipVersion == 4 ? Wire.IPV4_TTL : Wire.IPV6_HOP_LIMIT));
        Expression ttl = out.keep(new Load(at, Byte.SIZE));
        require(ttl, Relation.ABOVE, constant(1));
        prepareToSet(Slot.of(Field.IP_TTL.in(index)), new Value(ttl));
        out.run("put8", at, ttl.plus(-1));
        if (group.ipVersion == 4) {
            owe(
                    group.l3 + Wire.IPV4_CHECKSUM,
                    "moveChecksum",
                    constant(1 << Byte.SIZE).raw(Short.SIZE));
        }
    }

    private void owe(int checksumAt, String primitive, Expression change) {
        Pending before = pending.get(checksumAt);
        pending.put(checksumAt, new Pending(primitive, before == null ? change : out.keep(before.change.plus(change))));
    }

    private void moveChecksums() {
        pending.forEach((at, checksum) -> out.run(checksum.primitive, FRAME.plus(at), checksum.change));
    }

    private long placeOf(Slot slot) {
        return slot.group() < specimen.packet.depth
                ? Place.of(specimen.packet.address, specimen.group(slot.group()), slot.field())
                : Place.NONE;
    }

    private static Value read(long place) {
        Expression at = FRAME.plus(Place.offset(place));
        int bits = Byte.SIZE * Place.bytes(place);
        return bits > Long.SIZE
                ? address(at)
                : new Value(select(number(at, bits), bits, Place.mask(place), Place.shift(place)));
    }

    /** Returns what the write adds to a checksum. */
    private static Expression write(long place, Value value) {
        Expression at = FRAME.plus(Place.offset(place));
        int bits = Byte.SIZE * Place.bytes(place);
        long mask = Place.mask(place);
        if (bits > Long.SIZE) {
            return put(at, Long.SIZE, value.high).plus(put(at.plus(Long.BYTES), Long.SIZE, value.low));
        }
        if (bits == MAC_BITS) {
            return value.low instanceof Constant mac
                    ? put(at, 16, constant(mac.value() >>> 32))
                            .plus(put(at.plus(2), 32, constant(mac.value() & 0xffff_ffffL)))
                    : put(at, 16, value.low.shiftRight(32)).plus(put(at.plus(2), 32, value.low.and(0xffff_ffffL)));
        }
        return put(
                at,
                bits,
                Long.bitCount(mask) == bits
                        ? value.low
                        : value.low.shiftLeft(Place.shift(place)).and(mask).plus(new Load(at, bits).and(~mask)));
    }

    static Expression put(Expression at, int bits, Expression value) {
        return call("put" + bits, at, value.raw(bits));
    }

    private static Value operand(Expression at, int bits) {
        int whole = (bits + 7) / 8 * 8;
        return bits > Long.SIZE ? address(at) : new Value(select(number(at, whole), whole, (1L << bits) - 1, 0));
    }

    private static Expression select(Expression number, int bits, long mask, int shift) {
        return Long.bitCount(mask) == bits ? number : number.and(mask).shiftRight(shift);
    }

    private static Expression number(Expression at, int bits) {
        int rest = bits - 16;
        return Integer.bitCount(bits) == 1
                ? new Load(at, bits)
                : new Load(at, 16).shiftLeft(rest).plus(new Load(at.plus(2), rest));
    }

    private static Value address(Expression at) {
        return new Value(new Load(at, Long.SIZE), new Load(at.plus(Long.BYTES), Long.SIZE));
    }
}
