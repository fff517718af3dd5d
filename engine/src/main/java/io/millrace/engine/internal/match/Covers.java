package io.millrace.engine.internal.match;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Finds for each rule the first that matches all that it does, without comparing every pair.
 *
 * <p>A group of rules can hold a rule's cover only if the group's union contains the rule on every field, and its earliest
 * member comes before the best cover found so far. The search halves the group as a k-d tree does, by the start and the
 * end of each field in turn, and takes into each half only the rules that pass both tests. Unions are exact, so a value
 * that few rules have leads down few paths, even from the middle of a list. All rules descend together, and no tree is
 * kept.
 *
 * <p>{@link Index} was rejected: it finds the rules that hold one point, and ranges or lists may all share that point.
 */
final class Covers {
    /** Up to this many candidates, comparing each is as quick as halving them. */
    private static final int FEW_RULES = 8;

    private final Rule[] rules;
    /** One field of one IP version each, by rule. */
    private final Ranges[][] columns;

    private final List<Comparator<Integer>> orders = new ArrayList<>();
    private final int[] first;
    private long comparisons;

    Covers(List<Rule> all) {
        rules = all.toArray(Rule[]::new);
        columns = distinctColumns(rules);
        for (Ranges[] column : columns) {
            orders.add((a, b) -> column[a].compareStarts(column[b]));
            orders.add((a, b) -> column[a].compareEnds(column[b]));
        }
        first = IntStream.range(0, rules.length).toArray();
        int[] possible =
                Arrays.stream(first).filter(rule -> rules[rule].canMatch()).toArray();
        search(possible, possible, 0);
    }

    /** The first rule that covers one that {@link Rule#canMatch}. It is the rule itself if no earlier one does. */
    int first(int rule) {
        return first[rule];
    }

    /** How often a rule was compared with another, or with a union. */
    long comparisons() {
        return comparisons;
    }

    private void search(int[] candidates, int[] sought, int turn) {
        if (candidates.length <= FEW_RULES) {
            compareEach(candidates, sought);
            return;
        }
        int[] open = mayBeCovered(candidates, sought);
        if (open.length == 0) {
            return;
        }
        for (int next = turn; next < turn + orders.size(); next++) {
            Comparator<Integer> order = orders.get(next % orders.size());
            int[] sorted = Arrays.stream(candidates)
                    .boxed()
                    .sorted(order)
                    .mapToInt(rule -> rule)
                    .toArray();
            if (order.compare(sorted[0], sorted[sorted.length - 1]) != 0) {
                searchHalves(sorted, changeNearestMiddle(sorted, order), open, next + 1);
                return;
            }
        }
        compareEach(new int[] {earliest(candidates)}, open); // they are all alike
    }

    /** The half with the earliest rule goes first, since a cover found there spares the search of later ones. */
    private void searchHalves(int[] sorted, int cut, int[] sought, int turn) {
        int[] low = Arrays.copyOf(sorted, cut);
        int[] high = Arrays.copyOfRange(sorted, cut, sorted.length);
        boolean lowFirst = earliest(low) < earliest(high);
        search(lowFirst ? low : high, sought, turn);
        search(lowFirst ? high : low, sought, turn);
    }

    private int[] mayBeCovered(int[] candidates, int[] sought) {
        comparisons += sought.length;
        int earliest = earliest(candidates);
        int[] open =
                Arrays.stream(sought).filter(rule -> earliest < first[rule]).toArray();
        for (int at = 0; at < columns.length && open.length > 0; at++) {
            Ranges[] column = columns[at];
            Ranges union = Ranges.union(Arrays.stream(candidates)
                    .mapToObj(rule -> column[rule])
                    .distinct()
                    .toList());
            open = Arrays.stream(open)
                    .filter(rule -> union.containsAll(column[rule]))
                    .toArray();
        }
        return open;
    }

    private void compareEach(int[] candidates, int[] sought) {
        for (int rule : sought) {
            for (int candidate : candidates) {
                comparisons++;
                if (candidate < first[rule] && rules[candidate].covers(rules[rule])) {
                    first[rule] = candidate;
                }
            }
        }
    }

    /** Equal values stay together: a wildcard in both halves would make both unions hold everything. */
    private static int changeNearestMiddle(int[] sorted, Comparator<Integer> order) {
        int best = 0;
        for (int at = 1; at < sorted.length; at++) {
            boolean nearer = Math.abs(sorted.length - 2 * at) < Math.abs(sorted.length - 2 * best);
            if (nearer && order.compare(sorted[at - 1], sorted[at]) != 0) {
                best = at;
            }
        }
        return best;
    }

    private static int earliest(int[] candidates) {
        return Arrays.stream(candidates).min().orElseThrow();
    }

    /** Leaves out those that tell no rules apart, and repeats, as of a port that is the same for both IP versions. */
    private static Ranges[][] distinctColumns(Rule[] rules) {
        Set<List<Ranges>> columns = new LinkedHashSet<>();
        for (int ipVersion : new int[] {4, 6, 0}) {
            for (Field field : Field.values()) {
                List<Ranges> column = Arrays.stream(rules)
                        .map(rule -> rule.box(ipVersion))
                        .map(box -> box == null ? Ranges.NONE : box.get(field))
                        .toList();
                if (column.stream().anyMatch(set -> !set.equals(column.get(0)))) {
                    columns.add(column);
                }
            }
        }
        return columns.stream().map(column -> column.toArray(Ranges[]::new)).toArray(Ranges[][]::new);
    }
}
