package io.millrace.vm.internal;

import io.millrace.parser.Addresses;
import io.millrace.vm.Field;
import io.millrace.vm.Program;
import org.jspecify.annotations.Nullable;

/** Where a value comes from: a field if {@code slot} is set, the operands if {@code offset} is, or else a literal. */
public record Source(
        long high, long low, int offset, @Nullable Slot slot) {
    private static final int NO_OFFSET = -1;

    public static Source literal(long high, long low) {
        return new Source(high, low, NO_OFFSET, null);
    }

    public static Source operand(int offset) {
        if (offset < 0 || offset >= Program.MAX_OPERAND_BYTES) {
            throw new IllegalArgumentException(
                    "an operand's offset is 0 to " + (Program.MAX_OPERAND_BYTES - 1) + ", not " + offset);
        }
        return new Source(0, 0, offset, null);
    }

    public static Source of(Slot slot) {
        return new Source(0, 0, NO_OFFSET, slot);
    }

    /** The first {@code length} bits of an address of 32 or 128. */
    public static Source prefixMask(int addressBits, int length) {
        return addressBits == Integer.SIZE
                ? literal(0, topBits(length) >>> Integer.SIZE)
                : literal(topBits(length), topBits(length - Long.SIZE));
    }

    boolean isOperand() {
        return offset != NO_OFFSET;
    }

    boolean isLiteral() {
        return slot == null && !isOperand();
    }

    /** Past the last operand byte that is read for this field, or 0. */
    int operandEnd(Field field) {
        return isOperand() ? offset + (field.bits() + 7) / 8 : 0;
    }

    void requireFits(Field field) {
        if (slot != null && slot.field().bits() > field.bits()) {
            throw new IllegalArgumentException("%s has %d bits, which do not fit the %d of %s"
                    .formatted(slot, slot.field().bits(), field.bits(), field.label()));
        }
    }

    String text(Field field) {
        if (!isLiteral()) {
            return slot != null ? slot.toString() : "$" + offset;
        }
        return switch (field) {
            case ETH_SRC, ETH_DST -> Addresses.formatMac(low);
            case IPV4_SRC, IPV4_DST -> Addresses.format(4, 0, low);
            case IPV6_SRC, IPV6_DST -> Addresses.format(6, high, low);
            case ETH_TYPE, VLAN_TPID -> "0x%04x".formatted(low);
            case TCP_FLAGS -> "0x%02x".formatted(low);
            default -> Long.toString(low);
        };
    }

    private static long topBits(int count) {
        return count <= 0 ? 0 : -1L << (Long.SIZE - Math.min(count, Long.SIZE));
    }
}
