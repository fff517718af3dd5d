package io.millrace.cli.policy;

import io.millrace.engine.Match;
import io.millrace.policy.Acl;
import java.util.List;
import java.util.stream.Stream;

/** Reads a {@link Match}. */
final class Matches {
    static final List<String> KEYS =
            List.of("src", "dst", "proto", "src_port", "dst_port", "icmp_type", "roce_qp", "ether_type", "vlan");
    static final List<String> OWNS_KEYS =
            Stream.concat(KEYS.stream(), Stream.of("vni")).toList();

    private Matches() {}

    /** Reads the match of an ACL rule. It adds no warning, because the ACL itself finds rules that can never match. */
    static Match ofRule(Value value) {
        for (Value field : value.entries()) {
            if (field.name().equals("vni")) {
                throw field.error("only a port's 'owns' can match 'vni'");
            }
        }
        return read(value, KEYS);
    }

    /** A layer's optional {@code match}. */
    static Match ofLayer(Settings settings, Context context) {
        return settings.optional("match")
                .map(value -> checked(ofRule(value), value, context))
                .orElse(Match.any());
    }

    static Match ofOwns(Value value, Context context) {
        return checked(read(value, OWNS_KEYS), value, context);
    }

    private static Match read(Value value, List<String> keys) {
        List<Value> fields = value.entries(); // an "allow:" that lost its fields must not come to mean everything
        value.settings(keys);
        Match match = Match.any();
        for (Value field : fields) {
            match = with(match, field);
        }
        return match;
    }

    private static Match with(Match match, Value field) {
        return field.asAll(values -> switch (field.name()) {
            case "src" -> match.src(values);
            case "dst" -> match.dst(values);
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
