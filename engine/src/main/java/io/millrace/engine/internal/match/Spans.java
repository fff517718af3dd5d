package io.millrace.engine.internal.match;

/** The cells that each rule touches on one field. Needed only while an {@link Index} is built. */
final class Spans {
    private final Cells cells;
    private final int[][] byRule;
    private long total;

    Spans(Cells cells, Ranges[] sets) {
        this.cells = cells;
        byRule = new int[sets.length][];
        int[] everywhere = {0, cells.count() - 1};
        for (int rule = 0; rule < sets.length; rule++) {
            byRule[rule] = sets[rule].isAny() ? everywhere : locate(sets[rule]);
            total += sets[rule].size();
        }
    }

    Cells cells() {
        return cells;
    }

    /** The first and last cell of each of the rule's ranges, in turn. */
    int[] of(int rule) {
        return byRule[rule];
    }

    /** How many cells the rule touches. */
    int width(int rule) {
        int width = 0;
        for (int at = 0; at < byRule[rule].length; at += 2) {
            width += byRule[rule][at + 1] - byRule[rule][at] + 1;
        }
        return width;
    }

    /** How many ranges there are in all. */
    long total() {
        return total;
    }

    private int[] locate(Ranges set) {
        int[] ends = new int[2 * set.size()];
        for (int index = 0; index < set.size(); index++) {
            ends[2 * index] = cells.of(set.firstHigh(index), set.firstLow(index));
            ends[2 * index + 1] = cells.of(set.lastHigh(index), set.lastLow(index));
        }
        return ends;
    }
}
