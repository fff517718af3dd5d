package io.millrace.policy;

import io.millrace.engine.Classifier;
import io.millrace.engine.Decision;
import io.millrace.engine.Headers;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.Traits;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * A stateful filter. The first rule that matches a connection's first packet decides; with none, the packet passes. A rule that names no IP field also
 * matches frames that are not IP, but ARP and neighbour discovery pass unless the rule names their type. Source-routed
 * packets and overlapping fragments never pass. Replies, and ICMP errors about a connection, meet no rule. The rules are compiled, so ten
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
    public Traits traits() {
        return Traits.TRANSPARENT;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(Traits.TRANSPARENT);
        decision.filter();
        Rules rules = decision.isOutbound() ? out : in;
        int rule = rules.entries.length == 0 ? -1 : rules.classifier.first(decision);
        if (rule < 0 || rules.entries[rule].exempts(decision)) {
            return;
        }
        decision.noteRule(rule, rules.entries.length);
        switch (rules.entries[rule].action) {
            case ALLOW -> decision.allow();
            case DENY -> decision.drop();
            case REJECT -> decision.reject();
            case PUNT -> decision.punt();
        }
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
            in.add(new Entry(Objects.requireNonNull(action), match));
            return this;
        }

        /** A rule for connections that begin at the port. */
        public Builder out(Action action, Match match) {
            out.add(new Entry(Objects.requireNonNull(action), match));
            return this;
        }

        public Acl build() {
            return new Acl(this);
        }
    }

    private record Entry(Action action, Match match, boolean namesEtherType, boolean namesIcmpType) {
        private static final int ARP = 0x0806;

        Entry(Action action, Match match) {
            this(action, match, match.tests("ether_type"), match.tests("icmp_type"));
        }

        /** Hosts cannot talk at all without address resolution, so only a rule that names its type applies to it. */
        boolean exempts(Headers packet) {
            return packet.etherType() == ARP ? !namesEtherType : packet.isNeighbourDiscovery() && !namesIcmpType;
        }
    }

    private static final class Rules {
        final Entry[] entries;
        final Classifier classifier;

        Rules(List<Entry> listed) {
            entries = listed.toArray(Entry[]::new);
            classifier = Classifier.of(listed.stream().map(Entry::match).toList());
        }

        Stream<DeadRule> dead(boolean outbound) {
            return classifier.shadowed().stream()
                    .map(shadow -> new DeadRule(outbound, shadow.index() + 1, shadow.reason()));
        }
    }
}
