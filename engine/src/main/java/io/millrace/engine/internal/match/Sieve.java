package io.millrace.engine.internal.match;

import io.millrace.parser.internal.Tuple;

/**
 * The rules that may match each cell of one field.
 *
 * <p>A vector for every cell would grow with the square of the rules: 25 MB a field for 10,000 hosts. So cells share
 * vectors, in two ways at once: by the leading bits of their number, and by its trailing bits. No two cells share both, so
 * the intersection is exact for a rule of one cell, and errs only near the ends of a range or among the items of a list.
 */
final class Sieve {
    /** The square root of {@link Cells#MAX}: the fewest for which the two parts tell all cells apart. */
    private static final int MIN_ROWS = 256;
    /** Lists fill rows, so they get more of them, in proportion to their own size. */
    private static final int WORDS_PER_RANGE = 4;

    private static final int MAX_ROWS = 4096;

    private final Cells cells;
    /** A cell's leading row is its number shifted by this. */
    private final int shift;
    /** A cell's trailing row is its number under this mask, after the leading rows. */
    private final int mask;

    private final int leadingRows;
    private final int rows;
    // Word 0 of every row, then word 1, and so on.
    private final long[] words;
    private final long[] summaries;

    /** {@code placed} gives the rule for each bit of a vector. */
    Sieve(Spans spans, int[] placed) {
        cells = spans.cells();
        int count = wordsFor(placed.length);
        long affordable = Long.highestOneBit(WORDS_PER_RANGE * spans.total() / count);
        int rowsEach = (int) Math.max(MIN_ROWS, Math.min(MAX_ROWS, affordable));
        int lastCell = cells.count() - 1;
        shift = Integer.SIZE - Integer.numberOfLeadingZeros(lastCell / rowsEach);
        mask = shift == 0 ? 0 : rowsEach - 1;
        leadingRows = (lastCell >>> shift) + 1;
        rows = leadingRows + mask + 1;
        words = new long[rows * count];
        summaries = new long[rows * wordsFor(count)];
        for (int index = 0; index < count; index++) {
            fill(index, spans, placed);
        }
    }

    static int wordsFor(int bits) {
        return (bits + Long.SIZE - 1) / Long.SIZE;
    }

    int cellOf(Tuple tuple) {
        return cells.of(tuple);
    }

    /** Which of 64 words may be other than zero. */
    long summary(int cell, int index) {
        return bothRows(summaries, cell, index);
    }

    /** Which of 64 rules may match. */
    long word(int cell, int index) {
        return bothRows(words, cell, index);
    }

    private long bothRows(long[] table, int cell, int index) {
        return table[rows * index + (cell >>> shift)] & table[rows * index + leadingRows + (cell & mask)];
    }

    private void fill(int index, Spans spans, int[] placed) {
        int base = rows * index;
        long inAllLeading = 0;
        long inAllTrailing = 0;
        for (int place = Long.SIZE * index; place < Math.min(placed.length, Long.SIZE * (index + 1)); place++) {
            long bit = 1L << place % Long.SIZE;
            int[] ends = spans.of(placed[place]);
            for (int at = 0; at < ends.length; at += 2) {
                inAllLeading |= mark(base, leadingRows, -1, ends[at] >>> shift, ends[at + 1] >>> shift, bit);
                inAllTrailing |= mark(base + leadingRows, mask + 1, mask, ends[at], ends[at + 1], bit);
            }
        }
        for (int row = 0; row < rows; row++) {
            words[base + row] |= row < leadingRows ? inAllLeading : inAllTrailing;
            summaries[rows * (index / Long.SIZE) + row] |= words[base + row] == 0 ? 0 : 1L << index % Long.SIZE;
        }
    }

    /** Sets a rule's bit in a run of rows. If the run takes in all of them, returns the bit for the caller to set. */
    private long mark(int base, int rowCount, int wrap, int first, int last, long bit) {
        if (last - first + 1 >= rowCount) {
            return bit;
        }
        for (int row = first; row <= last; row++) {
            words[base + (row & wrap)] |= bit;
        }
        return 0;
    }
}
