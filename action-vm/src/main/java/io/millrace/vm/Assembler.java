package io.millrace.vm;

import io.millrace.vm.internal.Instruction;
import io.millrace.vm.internal.Opcode;
import io.millrace.vm.internal.Relation;
import io.millrace.vm.internal.Slot;
import java.util.Iterator;
import java.util.List;

/** Turns microcode text into instructions, a line at a time. */
final class Assembler {
    private static final int MAX_TEXT_CHARS = 1 << 20;
    private static final String BYTE_ORDER_MARK = "\ufeff";

    private Assembler() {}

    static Program assemble(String text) {
        if (text.length() > MAX_TEXT_CHARS) {
            throw new MicrocodeException(1, "the text is over " + MAX_TEXT_CHARS + " characters; shorten it");
        }
        Verifier verifier = new Verifier();
        Iterator<String> lines =
                text.substring(text.startsWith(BYTE_ORDER_MARK) ? 1 : 0).lines().iterator();
        for (int number = 1; lines.hasNext(); number++) {
            String line = lines.next();
            int comment = line.indexOf('#');
            String statement = (comment < 0 ? line : line.substring(0, comment)).strip();
            if (!statement.isEmpty()) {
                verifier.add(number, () -> line(new Words(statement)));
            }
        }
        return verifier.finish();
    }

    private static Instruction line(Words words) {
        String first = words.next("an instruction");
        Opcode opcode = Names.find("instruction", Words.nameOf(first), List.of(Opcode.values()), Opcode::label);
        int group = Words.groupOf(first);
        if (group != 0 && !opcode.takesGroup()) {
            throw new IllegalArgumentException("'" + opcode.label() + "' takes no @group");
        }
        Instruction instruction = instruction(opcode, group, words);
        words.requireEnd();
        return instruction;
    }

    private static Instruction instruction(Opcode opcode, int group, Words words) {
        return switch (opcode) {
            case SET -> {
                FieldRef field = words.field();
                yield new Instruction.Assign(Slot.of(field), words.value().as(field.field()));
            }
            case COPY -> {
                Value from = Value.of(words.field());
                FieldRef to = words.field();
                yield new Instruction.Assign(Slot.of(to), from.as(to.field()));
            }
            case SWAP -> new Instruction.Swap(Slot.of(words.field()), Slot.of(words.field()));
            case PUSH_VLAN -> new Instruction.PushVlan(group, words.value().as(Field.VLAN_ID));
            case IF -> (words.accept("not") ? condition(words).negate() : condition(words)).branch();
            default -> new Instruction.Plain(opcode, group);
        };
    }

    private static Condition condition(Words words) {
        if (words.accept("has")) {
            String word = words.next("a header");
            Header header = Names.find("header", Words.nameOf(word), List.of(Header.values()), Header::label);
            return Condition.has(header, Words.groupOf(word));
        }
        FieldRef field = words.field();
        if (words.accept("in")) {
            return Condition.inPrefix(field, words.next("a prefix"));
        }
        return words.accept("&")
                ? Condition.masked(field, words.value(), relation(words), words.value())
                : Condition.compare(field, relation(words), words.value());
    }

    private static Relation relation(Words words) {
        String word = words.next("a comparison such as ==");
        return Names.find("comparison", word, List.of(Relation.values()), Relation::symbol);
    }
}
