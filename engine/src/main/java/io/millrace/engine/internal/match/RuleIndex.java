package io.millrace.engine.internal.match;

import io.millrace.parser.internal.Tuple;
import java.util.ArrayList;
import java.util.List;

/** Finds the first of many rules that matches a tuple. Immutable, so any thread may use it. See {@link Index}. */
public final class RuleIndex {
    private final Index notIp;
    private final Index v4;
    private final Index v6;
    private final int unkeyedFields;

    /**
     * A rule that can never be the first to match.
     *
     * @param coveredBy the first rule that matches all that it does, or -1 if it contradicts itself
     * @param reason a clause for a warning, in which rules count from 1
     */
    public record Shadow(int rule, int coveredBy, String reason) {}

    public RuleIndex(List<Rule> rules) {
        Rule[] all = rules.toArray(Rule[]::new);
        notIp = new Index(all, 0);
        v4 = new Index(all, 4);
        v6 = rules.stream().anyMatch(Rule::tellsIpVersionsApart) ? new Index(all, 6) : v4;
        unkeyedFields = rules.stream().mapToInt(Rule::unkeyedFields).reduce(0, (a, b) -> a | b);
    }

    /** The rules that contradict themselves or are covered by one earlier rule, in order. */
    public static List<Shadow> shadowed(List<Rule> rules) {
        Covers covers = new Covers(rules);
        List<Shadow> shadows = new ArrayList<>();
        int number = 0;
        for (Rule rule : rules) {
            int cover = covers.first(number);
            if (!rule.canMatch()) {
                shadows.add(new Shadow(number, -1, rule.contradiction()));
            } else if (cover < number) {
                shadows.add(new Shadow(number, cover, "rule " + (cover + 1) + " matches all that it does"));
            }
            number++;
        }
        return List.copyOf(shadows);
    }

    /** The index of the first matching rule, or -1. Allocates nothing. */
    public int first(Tuple tuple, MatchContext context) {
        return indexFor(tuple).first(tuple, context);
    }

    /** For a packet that no port has sent, and with no dependency on a set. */
    public int first(Tuple tuple) {
        return first(tuple, MatchContext.NONE);
    }

    /** The union of the rules' {@link Rule#unkeyedFields}. */
    public int unkeyedFields() {
        return unkeyedFields;
    }

    /** How many rules {@link #first} compares with this tuple. */
    int comparisons(Tuple tuple) {
        return indexFor(tuple).comparisons(tuple);
    }

    private Index indexFor(Tuple tuple) {
        return tuple.ipVersion == 4 ? v4 : tuple.ipVersion == 6 ? v6 : notIp;
    }
}
