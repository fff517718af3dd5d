package io.millrace.engine.internal.match;

import io.millrace.engine.Match;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A {@link Match}, ready to be tested against tuples. Immutable. */
public final class Rule {
    /** Bits of {@link #unkeyedFields}. */
    public static final int ICMP_TYPE = 1;

    public static final int ROCE_QP = 2;
    public static final int SRC_PORT = 4;

    private final Criteria given;
    // Each is null when no packet of its kind can match.
    private final @Nullable Box notIp;
    private final @Nullable Box v4;
    private final @Nullable Box v6;

    private final boolean conditional;
    private final @Nullable Rule excluded;
    /** Empty unless it has several. */
    private final Rule[] choices;

    private final int unkeyedFields;

    private Rule(Criteria given) {
        this.given = given;
        notIp = unlessEmpty(Box.of(given, 0));
        v4 = unlessEmpty(Box.of(given, 4));
        v6 = unlessEmpty(Box.of(given, 6));
        Conditions conditions = given.conditions;
        conditional = !conditions.equals(Conditions.NONE);
        excluded = conditions.excluded() == null ? null : of(conditions.excluded());
        choices = conditions.alternatives().stream().map(Rule::of).toArray(Rule[]::new);
        unkeyedFields = parts().mapToInt(Rule::unkeyedFields)
                .reduce(
                        (given.tests(Field.ICMP_TYPE) ? ICMP_TYPE : 0)
                                | (given.tests(Field.ROCE_QP) ? ROCE_QP : 0)
                                | (given.tests(Field.SRC_PORT) ? SRC_PORT : 0),
                        (one, other) -> one | other);
    }

    /** Allocates only at a match's first use. */
    public static Rule of(Match match) {
        return of(Criteria.of(match));
    }

    private static Rule of(Criteria criteria) {
        Rule rule = criteria.rule;
        if (rule == null) {
            rule = new Rule(criteria);
            criteria.rule = rule;
        }
        return rule;
    }

    /** For a packet that no port has sent, and with no dependency on a set. */
    public boolean matches(Tuple tuple) {
        return matches(tuple, MatchContext.NONE);
    }

    /** Allocates nothing. A port of {@link Tuple#ABSENT}, as for a later fragment, matches no rule that tests it. */
    public boolean matches(Tuple tuple, MatchContext context) {
        Box box = box(tuple.ipVersion);
        return box != null && box.contains(tuple) && (!conditional || meetsConditions(tuple, context));
    }

    boolean isConditional() {
        return conditional;
    }

    /** For a tuple that is in its box. Sets come last, so that a connection depends on one only if that decides. */
    boolean meetsConditions(Tuple tuple, MatchContext context) {
        for (Rule choice : choices) {
            if (choice.matches(tuple, context)) {
                return true;
            }
        }
        Conditions conditions = given.conditions;
        return choices.length == 0
                && (conditions.senders().isEmpty() || conditions.senders().contains(context.sender()))
                && (excluded == null || !excluded.matches(tuple, context))
                && (conditions.src() == null || conditions.src().contains(tuple, context))
                && (conditions.dst() == null || conditions.dst().contains(tuple, context));
    }

    /** The rules of which a packet must fit one. None of them has alternatives itself. */
    public List<Rule> alternatives() {
        return choices.length == 0 ? List.of(this) : List.of(choices);
    }

    /** Whether its answer follows from the headers alone: it names no sending port, and no set that may change. */
    public boolean isFixed() {
        Conditions conditions = given.conditions;
        return conditions.senders().isEmpty()
                && (conditions.src() == null || !conditions.src().mayChange())
                && (conditions.dst() == null || !conditions.dst().mayChange())
                && parts().allMatch(Rule::isFixed);
    }

    /** Whether this surely matches everything that {@code other} does. */
    public boolean covers(Rule other) {
        if (other.choices.length > 0) {
            return Arrays.stream(other.choices).allMatch(this::covers);
        }
        if (choices.length > 0) {
            return Arrays.stream(choices).anyMatch(choice -> choice.covers(other));
        }
        return covers(v4, other.v4)
                && covers(v6, other.v6)
                && covers(notIp, other.notIp)
                && given.conditions.followFrom(other.given.conditions);
    }

    /** Only for a rule that has no alternatives, as are {@link #hasVni} and {@link #hasDestination}. */
    public Rule withoutVni() {
        return hasVni() ? new Rule(given.with(Field.VNI, Ranges.ANY)) : this;
    }

    /** What matches this one's destination addresses, whatever else a packet has. */
    public Rule onlyDestination() {
        return new Rule(given.only(Set.of(Field.DST)));
    }

    /** What matches this one's destination addresses, protocols and ports, whatever else a packet has. */
    public Rule onlyEndpoints() {
        return new Rule(given.only(Set.of(Field.DST, Field.PROTO, Field.DST_PORT)));
    }

    public boolean hasVni() {
        return given.tests(Field.VNI);
    }

    public boolean hasDestination() {
        return given.tests(Field.DST);
    }

    /** Which this tests of the fields that a flow's key may lack. */
    public int unkeyedFields() {
        return unkeyedFields;
    }

    @Override
    public String toString() {
        return given.toString();
    }

    @Nullable
    Box box(int ipVersion) {
        return ipVersion == 4 ? v4 : ipVersion == 6 ? v6 : notIp;
    }

    boolean tellsIpVersionsApart() {
        return given.tests(Field.SRC)
                || given.tests(Field.DST)
                || given.tests(Field.ICMP_TYPE)
                || given.tests(Field.ETHER_TYPE);
    }

    /** False if the rule contradicts itself. */
    boolean canMatch() {
        return (v4 != null || v6 != null || notIp != null) && !excludesAll();
    }

    /** Why it is not true that the rule {@link #canMatch}. */
    String contradiction() {
        if (excludesAll() && new Rule(given.withoutConditions()).canMatch()) {
            return "'not' excludes all that the other fields match";
        }
        boolean ports = given.tests(Field.SRC_PORT) || given.tests(Field.DST_PORT);
        if (given.tests(Field.ETHER_TYPE) && new Rule(given.with(Field.ETHER_TYPE, Ranges.ANY)).canMatch()) {
            return EtherTypes.areAllTags(given.get(Field.ETHER_TYPE))
                    ? "ether_type is the type after any VLAN tags; match a tag with vlan"
                    : "ether_type leaves out the IP version that the other fields need";
        }
        if (!hasAddressesOf(4) && !hasAddressesOf(6)) {
            return "src and dst are of different IP versions";
        }
        if (given.tests(Field.ICMP_TYPE)) {
            return ports || given.tests(Field.ROCE_QP)
                    ? "no packet has both an icmp_type and " + (ports ? "ports" : "a roce_qp")
                    : "icmp_type needs proto icmp over IPv4, or icmpv6 over IPv6";
        }
        return given.tests(Field.ROCE_QP)
                ? "roce_qp needs proto udp and dst_port " + Wire.ROCE_PORT
                : "only tcp, udp and sctp have ports";
    }

    private boolean excludesAll() {
        return excluded != null && excluded.covers(this);
    }

    private Stream<Rule> parts() {
        return Stream.concat(Stream.ofNullable(excluded), Arrays.stream(choices));
    }

    private boolean hasAddressesOf(int ipVersion) {
        return !given.get(Field.SRC, ipVersion).isEmpty()
                && !given.get(Field.DST, ipVersion).isEmpty();
    }

    private static boolean covers(@Nullable Box outer, @Nullable Box inner) {
        return inner == null || outer != null && outer.containsAll(inner);
    }

    private static @Nullable Box unlessEmpty(Box box) {
        return box.isEmpty() ? null : box;
    }
}
