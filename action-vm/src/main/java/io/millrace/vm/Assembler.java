package io.millrace.vm;

import io.millrace.parser.TunnelType;
import io.millrace.vm.internal.Instruction;
import io.millrace.vm.internal.Opcode;
import io.millrace.vm.internal.Relation;
import io.millrace.vm.internal.Slot;
import io.millrace.vm.internal.Wrap;
import io.millrace.vm.internal.WrapType;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Turns microcode text into instructions, a line at a time. */
final class Assembler {
    private static final int MAX_TEXT_CHARS = 1 << 20;
    private static final String BYTE_ORDER_MARK = "\ufeff";

    private static final Pattern OPTION = Pattern.compile("(\\w+):(\\w+):(\\p{XDigit}*)");

    /** With those that cannot be made, so that the refusal can say so. */
    private static final List<String> TUNNELS = Stream.concat(
                    Stream.of(TunnelType.values()).map(Wrap::label), Stream.of(WrapType.GUE.label()))
            .toList();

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
            case CLAMP_MSS, CHECK_MTU, SPLIT_OVER ->
                new Instruction.Sized(opcode, group, Literals.integer("a size", words.next("a number of bytes")));
            case WRAP -> encapsulation(words).instruction();
            case UNWRAP -> new Instruction.Unwrap(parsedTunnel(words));
            case TO_IPV4 -> translation(Field.IPV4_SRC, words);
            case TO_IPV6 -> translation(Field.IPV6_SRC, words);
            case IF -> (words.accept("not") ? condition(words).negate() : condition(words)).branch();
            case CALL -> words.accept("$0") ? new Instruction.KeyedCall() : new Instruction.Plain(opcode, group);
            default -> new Instruction.Plain(opcode, group);
        };
    }

    private static Encapsulation encapsulation(Words words) {
        String type = Names.find("tunnel", words.next("a type of tunnel"), TUNNELS, Function.identity());
        Clauses clauses = new Clauses(
                words, "id", "src", "dst", "src_mac", "dst_mac", "link", "ttl", "option", "downlink_qfi", "uplink_qfi");
        Encapsulation outer =
                Encapsulation.named(type, clauses.required("src"), Words.valueOf(clauses.required("dst")));
        if (clauses.optional("id") != null) {
            outer = outer.id(Words.valueOf(clauses.required("id")));
        }
        if (clauses.optional("src_mac") != null || clauses.optional("dst_mac") != null) {
            outer = outer.macs(clauses.required("src_mac"), clauses.required("dst_mac"));
        }
        if (clauses.optional("link") != null) {
            Names.find("use of the link header", clauses.required("link"), List.of("keep"), Function.identity());
            outer = outer.keepLink();
        }
        if (clauses.optional("ttl") != null) {
            outer = outer.ttl(Literals.integer("ttl", clauses.required("ttl")));
        }
        for (String option : clauses.all("option")) {
            outer = withOption(outer, option);
        }
        return withQfi(outer, clauses);
    }

    private static Encapsulation withQfi(Encapsulation outer, Clauses clauses) {
        String downlink = clauses.optional("downlink_qfi");
        String uplink = clauses.optional("uplink_qfi");
        if (downlink != null && uplink != null) {
            throw new IllegalArgumentException("'downlink_qfi' and 'uplink_qfi' are both given; remove one");
        }
        if (downlink != null) {
            return outer.downlinkQfi(Words.valueOf(downlink));
        }
        return uplink == null ? outer : outer.uplinkQfi(Words.valueOf(uplink));
    }

    private static Encapsulation withOption(Encapsulation outer, String text) {
        Matcher option = OPTION.matcher(text);
        if (!option.matches() || option.group(3).length() % 2 != 0) {
            throw new IllegalArgumentException(
                    "expected an option such as 0xffff:1:0a0b0c0d (class, type, data), not " + Names.quote(text));
        }
        return outer.option(
                Literals.integer("an option's class", option.group(1)),
                Literals.integer("an option's type", option.group(2)),
                HexFormat.of().parseHex(option.group(3)));
    }

    private static TunnelType parsedTunnel(Words words) {
        if (words.accept(WrapType.GUE.label())) {
            throw new IllegalArgumentException("gue cannot be unwrapped, because the parser reads it as plain UDP");
        }
        return Names.find("tunnel", words.next("a type of tunnel"), List.of(TunnelType.values()), Wrap::label);
    }

    private static Instruction translation(Field family, Words words) {
        Clauses clauses = family == Field.IPV4_SRC
                ? new Clauses(words, "src", "dst", "prefix", "mtu")
                : new Clauses(words, "src", "dst", "prefix", "map", "mtu");
        String mtu = clauses.optional("mtu");
        return Literals.translation(
                family,
                Words.valueOf(clauses.required("src")),
                Words.valueOf(clauses.required("dst")),
                clauses.optional("prefix"),
                Literals.addressMap(clauses.all("map").stream().flatMap(pairs -> Stream.of(pairs.split(",", -1)))),
                mtu == null ? Instruction.Translate.NO_MTU : (int) Literals.number("mtu", mtu, 0xffff));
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
