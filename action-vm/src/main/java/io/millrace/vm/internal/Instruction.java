package io.millrace.vm.internal;

import io.millrace.parser.TunnelType;
import io.millrace.vm.Field;
import io.millrace.vm.Header;
import org.jspecify.annotations.Nullable;

/** One line of a program. Each kind checks its arguments, and throws {@link IllegalArgumentException} for bad ones. */
public interface Instruction {
    Opcode opcode();

    /** The line, as the assembler reads it. */
    String text();

    /** Past the last operand byte that it reads, or 0. */
    default int operandEnd() {
        return 0;
    }

    default boolean changesKey() {
        return opcode().addsOrRemovesHeaders();
    }

    /** An instruction without arguments. */
    record Plain(Opcode opcode, int group) implements Instruction {
        public Plain {
            Slot.requireGroup(group);
        }

        @Override
        public String text() {
            return Slot.inGroup(opcode.label(), group);
        }
    }

    record Assign(Slot target, Source source) implements Instruction {
        public Assign {
            requireWritable(target);
            source.requireFits(target.field());
        }

        @Override
        public Opcode opcode() {
            return source.slot() == null ? Opcode.SET : Opcode.COPY;
        }

        @Override
        public String text() {
            String value = source.text(target.field());
            return source.slot() == null ? "set " + target + " " + value : "copy " + value + " " + target;
        }

        @Override
        public int operandEnd() {
            return source.operandEnd(target.field());
        }

        @Override
        public boolean changesKey() {
            return target.identifiesFlow();
        }
    }

    record Swap(Slot one, Slot other) implements Instruction {
        public Swap {
            requireWritable(one);
            requireWritable(other);
            Source.of(one).requireFits(other.field());
            Source.of(other).requireFits(one.field());
        }

        @Override
        public Opcode opcode() {
            return Opcode.SWAP;
        }

        @Override
        public String text() {
            return "swap " + one + " " + other;
        }

        @Override
        public boolean changesKey() {
            return one.identifiesFlow() || other.identifiesFlow();
        }
    }

    record PushVlan(int group, Source id) implements Instruction {
        public PushVlan {
            Slot.requireGroup(group);
            id.requireFits(Field.VLAN_ID);
        }

        @Override
        public Opcode opcode() {
            return Opcode.PUSH_VLAN;
        }

        @Override
        public String text() {
            return Slot.inGroup("push_vlan", group) + " " + id.text(Field.VLAN_ID);
        }

        @Override
        public int operandEnd() {
            return id.operandEnd(Field.VLAN_ID);
        }
    }

    /** An instruction whose argument is a number of bytes. */
    record Sized(Opcode opcode, int group, int bytes) implements Instruction {
        public Sized {
            Slot.requireGroup(group);
            if (bytes < 1 || bytes > Ip.MAX_LENGTH) {
                throw new IllegalArgumentException(opcode.label() + " takes 1 to 65535 bytes, not " + bytes);
            }
        }

        @Override
        public String text() {
            return Slot.inGroup(opcode.label(), group) + " " + bytes;
        }
    }

    /** A call whose host reads a key, which is the first eight bytes of the operands. */
    record KeyedCall() implements Instruction {
        @Override
        public Opcode opcode() {
            return Opcode.CALL;
        }

        @Override
        public String text() {
            return "call $0";
        }

        @Override
        public int operandEnd() {
            return Long.BYTES;
        }
    }

    record Unwrap(TunnelType type) implements Instruction {
        public Unwrap {
            if (type == TunnelType.NONE) {
                throw new IllegalArgumentException("unwrap takes a type of tunnel, such as vxlan");
            }
        }

        @Override
        public Opcode opcode() {
            return Opcode.UNWRAP;
        }

        @Override
        public String text() {
            return "unwrap " + Wrap.label(type);
        }
    }

    /** To the family whose source address is {@code addressField}. {@code mtu} is the IPv6 side's, or {@link #NO_MTU}. */
    record Translate(
            Field addressField,
            Source source,
            Source destination,
            @Nullable TranslationPrefix prefix,
            AddressMap map,
            int mtu)
            implements Instruction {
        public static final int NO_MTU = Integer.MAX_VALUE;

        public Translate {
            if (mtu != NO_MTU && (mtu < Ip.MIN_IPV6_MTU || mtu > Ip.MAX_LENGTH)) {
                throw new IllegalArgumentException("an IPv6 mtu is 1280 to 65535, not " + mtu);
            }
            if (source.slot() != null || destination.slot() != null) {
                throw new IllegalArgumentException("a translated address is a literal or an operand, not a field");
            }
        }

        int version() {
            return addressField == Field.IPV4_SRC ? 4 : 6;
        }

        @Override
        public Opcode opcode() {
            return version() == 4 ? Opcode.TO_IPV4 : Opcode.TO_IPV6;
        }

        @Override
        public String text() {
            return opcode().label() + " src " + source.text(addressField) + " dst " + destination.text(addressField)
                    + (prefix == null ? "" : " prefix " + prefix)
                    + (map.pairs().isEmpty() ? "" : " map " + map)
                    + (mtu == NO_MTU ? "" : " mtu " + mtu);
        }

        @Override
        public int operandEnd() {
            return Math.max(source.operandEnd(addressField), destination.operandEnd(addressField));
        }
    }

    /** An {@code if}. */
    sealed interface Branch extends Instruction {
        boolean negated();

        String condition();

        @Override
        default Opcode opcode() {
            return Opcode.IF;
        }

        @Override
        default String text() {
            return (negated() ? "if not " : "if ") + condition();
        }
    }

    record Has(boolean negated, Header header, int group) implements Branch {
        public Has {
            Slot.requireGroup(group);
        }

        @Override
        public String condition() {
            return "has " + Slot.inGroup(header.label(), group);
        }
    }

    record Compare(boolean negated, Slot slot, @Nullable Source mask, Relation relation, Source value)
            implements Branch {
        public Compare {
            if (mask != null && !mask.isLiteral()) {
                throw new IllegalArgumentException("a mask must be a literal, not " + mask.text(slot.field()));
            }
            if (mask != null && (value.high() & ~mask.high() | value.low() & ~mask.low()) != 0) {
                throw new IllegalArgumentException("%s has bits outside the mask %s; clear them"
                        .formatted(value.text(slot.field()), mask.text(slot.field())));
            }
        }

        @Override
        public String condition() {
            Field field = slot.field();
            String comparison = " " + relation.symbol() + " " + value.text(field);
            if (mask == null) {
                return slot + comparison;
            }
            int length = Long.bitCount(mask.high()) + Long.bitCount(mask.low());
            boolean prefix = slot.isAddress() && mask.equals(Source.prefixMask(field.bits(), length));
            return prefix && relation == Relation.EQUAL && value.isLiteral()
                    ? slot + " in " + value.text(field) + "/" + length
                    : slot + " & " + mask.text(field) + comparison;
        }

        @Override
        public int operandEnd() {
            return value.operandEnd(slot.field());
        }
    }

    private static void requireWritable(Slot slot) {
        if (!slot.field().isWritable()) {
            throw new IllegalArgumentException(slot.field().label() + " can be read but not set");
        }
    }
}
