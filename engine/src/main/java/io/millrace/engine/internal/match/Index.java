package io.millrace.engine.internal.match;

import io.millrace.parser.internal.Tuple;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The rules of one IP version, as bit vectors (Lakshman and Stiliadis, 1998) with summaries and rearranged rules (Baboescu
 * and Varghese, 2001).
 *
 * <p>Each field's values are cut into {@link Cells} at the ends of the rules' ranges, and a {@link Sieve} gives the rules
 * that may match each cell, a bit a rule. A lookup finds the tuple's cell on each field and intersects their rules. The
 * few that remain are compared in full, so a sieve may pass too many but never too few.
 *
 * <p>A summary has a bit for each 64-rule word that is not zero. Rules are placed by the field on which they are
 * narrowest and by where they lie on it, so that few words pass every summary. That gives up their order, so a lookup
 * visits all those words and keeps the earliest match; within a word the order is kept.
 *
 * <p>Decision trees and tuple spaces were rejected: wildcards, ranges and lists multiply a rule in both. Here a rule is
 * one bit of a bounded number of vectors, whatever it holds.
 */
final class Index {
    /** Up to this many rules, comparing them all is as quick as a search. */
    private static final int FEW_RULES = 8;
    /** A lookup keeps its cells in two longs, so that it needs no memory of its own. */
    private static final int SIEVES_PER_LONG = Long.SIZE / Cells.BITS;

    private static final int MAX_SIEVES = 2 * SIEVES_PER_LONG;
    /** As an unsigned number it comes after every rule. */
    private static final int NO_RULE = -1;

    private final Sieve[] sieves;
    private final int summaryWords;
    // By place in the vectors.
    private final int[] numbers;
    private final Box[] boxes;
    /** Null for a rule that asks no more than its box. */
    private final @Nullable Rule[] conditional;

    Index(Rule[] all, int ipVersion) {
        int[] present = IntStream.range(0, all.length)
                .filter(number -> all[number].box(ipVersion) != null)
                .toArray();
        Box[] inOrder = new Box[present.length];
        Arrays.setAll(inOrder, at -> Objects.requireNonNull(all[present[at]].box(ipVersion)));
        List<Spans> fields = present.length <= FEW_RULES ? List.of() : testedFields(inOrder, ipVersion);
        int[] placed = arrange(present.length, fields);
        sieves = fields.stream().map(spans -> new Sieve(spans, placed)).toArray(Sieve[]::new);
        summaryWords = Sieve.wordsFor(Sieve.wordsFor(placed.length));
        numbers = Arrays.stream(placed).map(at -> present[at]).toArray();
        boxes = Arrays.stream(placed).mapToObj(at -> inOrder[at]).toArray(Box[]::new);
        conditional = new Rule[numbers.length];
        for (int place = 0; place < numbers.length; place++) {
            conditional[place] = all[numbers[place]].isConditional() ? all[numbers[place]] : null;
        }
    }

    int first(Tuple tuple, MatchContext context) {
        return (int) search(tuple, context);
    }

    int comparisons(Tuple tuple) {
        return (int) (search(tuple, MatchContext.NONE) >>> Integer.SIZE);
    }

    /** The earliest rule's number, below a count of the rules compared. */
    private long search(Tuple tuple, MatchContext context) {
        if (sieves.length == 0) {
            return scan(tuple, context);
        }
        long near = 0;
        long far = 0;
        for (int at = 0; at < sieves.length; at++) {
            long cell = (long) sieves[at].cellOf(tuple) << Cells.BITS * at; // shifts count modulo 64
            near |= at < SIEVES_PER_LONG ? cell : 0;
            far |= at < SIEVES_PER_LONG ? 0 : cell;
        }
        int best = NO_RULE;
        int compared = 0;
        for (int summary = 0; summary < summaryWords; summary++) {
            for (long words = liveWords(summary, near, far); words != 0; words &= words - 1) {
                int word = Long.SIZE * summary + Long.numberOfTrailingZeros(words);
                if (Integer.compareUnsigned(numbers[Long.SIZE * word], best) > 0) {
                    continue;
                }
                for (long bits = candidates(word, near, far); bits != 0; bits &= bits - 1) {
                    int place = Long.SIZE * word + Long.numberOfTrailingZeros(bits);
                    if (Integer.compareUnsigned(numbers[place], best) > 0) {
                        break;
                    }
                    compared++;
                    if (fits(place, tuple, context)) {
                        best = numbers[place];
                    }
                }
            }
        }
        return result(best, compared);
    }

    private long scan(Tuple tuple, MatchContext context) {
        for (int place = 0; place < numbers.length; place++) {
            if (fits(place, tuple, context)) {
                return result(numbers[place], place + 1);
            }
        }
        return result(NO_RULE, numbers.length);
    }

    private boolean fits(int place, Tuple tuple, MatchContext context) {
        Rule rule = conditional[place];
        return boxes[place].contains(tuple) && (rule == null || rule.meetsConditions(tuple, context));
    }

    private long liveWords(int summary, long near, long far) {
        long words = -1;
        for (int at = 0; at < sieves.length; at++) {
            words &= sieves[at].summary(cell(at, near, far), summary);
        }
        return words;
    }

    private long candidates(int word, long near, long far) {
        long bits = -1;
        for (int at = 0; at < sieves.length; at++) {
            bits &= sieves[at].word(cell(at, near, far), word);
        }
        return bits;
    }

    private static int cell(int sieve, long near, long far) {
        long cells = sieve < SIEVES_PER_LONG ? near : far;
        return (int) (cells >>> Cells.BITS * sieve) & Cells.MAX - 1;
    }

    private static long result(int number, int compared) {
        return (long) compared << Integer.SIZE | Integer.toUnsignedLong(number);
    }

    /** When there are too many, those that tell the most rules apart. */
    private static List<Spans> testedFields(Box[] boxes, int ipVersion) {
        List<Spans> fields = new ArrayList<>();
        for (Field field : Field.values()) {
            Ranges[] sets = new Ranges[boxes.length];
            Arrays.setAll(sets, at -> boxes[at].get(field));
            if (!Arrays.stream(sets).allMatch(Ranges::isAny)) {
                fields.add(new Spans(new Cells(field, ipVersion, sets), sets));
            }
        }
        fields.sort(Comparator.comparingInt(spans -> -spans.cells().count()));
        return fields.subList(0, Math.min(fields.size(), MAX_SIEVES));
    }

    /** The rule for each place in the vectors. */
    private static int[] arrange(int count, List<Spans> fields) {
        long[] keys = new long[count];
        Arrays.setAll(keys, rule -> (long) neighbourhood(rule, fields) << Integer.SIZE | rule);
        Arrays.sort(keys);
        int[] placed = new int[count];
        Arrays.setAll(placed, place -> (int) keys[place]);
        for (int from = 0; from < count; from += Long.SIZE) {
            Arrays.sort(placed, from, Math.min(count, from + Long.SIZE));
        }
        return placed;
    }

    /** Orders rules by their narrowest field, then roughly by width there, then by where they start. */
    private static int neighbourhood(int rule, List<Spans> fields) {
        int key = 0;
        float least = Float.MAX_VALUE;
        for (int at = 0; at < fields.size(); at++) {
            Spans spans = fields.get(at);
            int width = spans.width(rule);
            float share = (float) width / spans.cells().count();
            if (share < least) {
                least = share;
                int roughWidth = Integer.numberOfLeadingZeros(width) / 4;
                key = (at << Byte.SIZE | roughWidth) << Cells.BITS | spans.of(rule)[0];
            }
        }
        return key;
    }
}
