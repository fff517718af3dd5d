package io.millrace.vm.internal;

import io.millrace.vm.Field;
import io.millrace.vm.Header;
import org.jspecify.annotations.Nullable;

/** One line of a program. Each kind checks its arguments, and throws {@link IllegalArgumentException} for bad ones. */
public sealed interface Instruction {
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
