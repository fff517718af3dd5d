package io.millrace.policy;

import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.match.Classifier;
import io.millrace.engine.internal.match.Rule;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * A stateful filter. The first rule that matches a connection's first packet decides; with none, the packet passes. A rule that names no IP field also
 * matches frames that are not IP, but ARP and neighbour discovery pass unless the rule names their type. Source-routed
 * packets and overlapping fragments never pass. Replies, and ICMP errors about a connection, are not judged. The rules are compiled, so ten
 * thousand cost a few comparisons. Immutable.
 */
public final class Acl implements Layer {
    public enum Action {
        ALLOW,
        DENY,
        /** Denies, and answers with a RST or an ICMP error. */
        REJECT,
        /** Leaves the decision to a controller. */
        PUNT
    }

    /**
     * A rule that can never match.
     *
     * @param rule its place among its direction's rules, from 1
     */
    public record DeadRule(boolean outbound, int rule, String reason) {}

    private final Rules in;
    private final Rules out;

    private Acl(Builder builder) {
        in = new Rules(builder.in);
        out = new Rules(builder.out);
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Lets in only what answers a connection from inside. */
    public static Acl denyIn() {
        return builder().in(Action.DENY, Match.any()).build();
    }

    /** Denies everything but ARP and neighbour solicitations and advertisements. */
    public static Acl denyAll() {
        return builder()
                .in(Action.DENY, Match.any())
                .out(Action.DENY, Match.any())
                .build();
    }

    @Override
    public void decide(Decision decision) {
        Judgement judgement = Judgement.of(decision);
        Rules rules = decision.isOutbound() ? out : in;
        if (!judgement.filter() || rules.actions.length == 0) {
            return;
        }
        Tuple packet = judgement.view();
        judgement.dependOn(rules.classifier.unkeyedFields());
        int rule = rules.classifier.first(packet);
        if (rule < 0 || isExempt(packet, rules.rules.get(rule))) {
            return;
        }
        judgement.noteRule(rule, rules.actions.length);
        switch (rules.actions[rule]) {
            case ALLOW -> judgement.allow();
            case DENY -> decision.drop();
            case REJECT -> decision.reject();
            case PUNT -> decision.punt();
        }
    }

    /** Hosts cannot talk at all without address resolution, so only a rule that names its type applies to it. */
    private static boolean isExempt(Tuple packet, Rule rule) {
        return packet.etherType == Wire.TYPE_ARP
                ? !rule.hasEtherType()
                : packet.has(Tuple.DISCOVERY) && (rule.unkeyedFields() & Rule.ICMP_TYPE) == 0;
    }

    /** The rules that contradict themselves, or that one earlier rule covers. */
    public List<DeadRule> deadRules() {
        return Stream.concat(in.dead(false), out.dead(true)).toList();
    }

    /** For one thread. Rules apply in the order in which they are added. */
    public static final class Builder {
        private final List<Entry> in = new ArrayList<>();
        private final List<Entry> out = new ArrayList<>();

        private Builder() {}

        /** A rule for connections that begin outside. */
        public Builder in(Action action, Match match) {
            in.add(new Entry(Objects.requireNonNull(action), Rule.of(match)));
            return this;
        }

        /** A rule for connections that begin at the port. */
        public Builder out(Action action, Match match) {
            out.add(new Entry(Objects.requireNonNull(action), Rule.of(match)));
            return this;
        }

        public Acl build() {
            return new Acl(this);
        }
    }

    private record Entry(Action action, Rule rule) {}

    private static final class Rules {
        final List<Rule> rules;
        final Action[] actions;
        final Classifier classifier;

        Rules(List<Entry> entries) {
            rules = entries.stream().map(Entry::rule).toList();
            actions = entries.stream().map(Entry::action).toArray(Action[]::new);
            classifier = new Classifier(rules);
        }

        Stream<DeadRule> dead(boolean outbound) {
            return Classifier.shadowed(rules).stream()
                    .map(shadow -> new DeadRule(outbound, shadow.rule() + 1, shadow.reason()));
        }
    }
}
