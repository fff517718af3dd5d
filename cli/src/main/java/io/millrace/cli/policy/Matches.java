package io.millrace.cli.policy;

import io.millrace.engine.Match;
import io.millrace.policy.Acl;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Reads a {@link Match}. */
final class Matches {
    private static final List<String> COMMON_KEYS =
            List.of("src", "dst", "proto", "src_port", "dst_port", "icmp_type", "roce_qp", "ether_type", "vlan", "not");
    static final List<String> KEYS =
            Stream.concat(COMMON_KEYS.stream(), Stream.of("from")).toList();
    static final List<String> OWNS_KEYS =
            Stream.concat(COMMON_KEYS.stream(), Stream.of("vni")).toList();

    /** As a match has it. It is checked on the way down too, since aliases can nest deeper than a stack. */
    private static final int MAX_NESTING = 8;

    private final List<String> keys;
    private final Context context;

    private Matches(List<String> keys, Context context) {
        this.keys = keys;
        this.context = context;
    }

    /** Reads the match of an ACL rule. It adds no warning, because the ACL itself finds rules that can never match. */
    static Match ofRule(Value value, Context context) {
        return new Matches(KEYS, context).read(value, 0);
    }

    /** A command's filter, which has no file's ports or sets to name. */
    static Match ofFlag(Value value) {
        return new Matches(COMMON_KEYS, new Context()).read(value, 0);
    }

    /** A layer's optional {@code match}. */
    static Match ofLayer(Settings settings, Context context) {
        return settings.optional("match")
                .map(value -> checked(ofRule(value, context), value, context))
                .orElse(Match.any());
    }

    /** One match, or a list of alternatives. */
    static Match ofOwns(Value value, Context context) {
        Matches reader = new Matches(OWNS_KEYS, context);
        return anyOf(value, one -> checked(reader.read(one, 0), one, context));
    }

    private static Match anyOf(Value value, Function<Value, Match> reader) {
        return value.build(
                () -> Match.anyOf(value.oneOrList().stream().map(reader).toList()));
    }

    private Match read(Value value, int nesting) {
        List<Value> fields = value.entries(); // an "allow:" that lost its fields must not come to mean everything
        for (Value field : fields) {
            if (field.name().equals("vni") && !keys.contains("vni")) {
                throw field.error("only a port's 'owns' can match 'vni'");
            }
            if (field.name().equals("from") && !keys.contains("from")) {
                throw field.error("only a layer can match 'from', as in an acl's rule");
            }
        }
        value.settings(keys);
        Match match = Match.any();
        for (Value field : fields) {
            match = switch (field.name()) {
                case "src" -> context.sets.read(field, match::src);
                case "dst" -> context.sets.read(field, match::dst);
                case "from" -> from(match, field);
                case "not" -> match.not(excluded(field, nesting + 1));
                default -> with(match, field);
            };
        }
        return match;
    }

    private Match from(Match match, Value ports) {
        ports.oneOrList().forEach(context::portName);
        return ports.asAll(match::from);
    }

    private Match excluded(Value value, int nesting) {
        if (nesting > MAX_NESTING) {
            throw value.error("'not' is nested more than " + MAX_NESTING + " deep");
        }
        return anyOf(value, one -> read(one, nesting));
    }

    private static Match with(Match match, Value field) {
        return field.asAll(values -> switch (field.name()) {
            case "proto" -> match.proto(values);
            case "src_port" -> match.srcPort(values);
            case "dst_port" -> match.dstPort(values);
            case "icmp_type" -> match.icmpType(values);
            case "roce_qp" -> match.roceQp(values);
            case "ether_type" -> match.etherType(values);
            case "vlan" -> match.vlan(values);
            case "vni" -> match.vni(values);
            default -> throw new IllegalStateException(field.name());
        });
    }

    /** Adds a warning if the match contradicts itself, which is found by building an ACL of this one rule. */
    private static Match checked(Match match, Value value, Context context) {
        context.check(() -> Acl.builder().in(Acl.Action.ALLOW, match).build().deadRules().stream()
                .map(dead -> new Context.Warning(value.line(), "this can never match: " + dead.reason())));
        return match;
    }
}
