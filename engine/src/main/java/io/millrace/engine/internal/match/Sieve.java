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
    private final Plane leading;
    private final Plane trailing;

    /** {@code placed} gives the rule for each bit of a vector. */
    Sieve(Spans spans, int[] placed) {
        cells = spans.cells();
        long affordable = Long.highestOneBit(WORDS_PER_RANGE * spans.total() / wordsFor(placed.length));
        int rows = (int) Math.max(MIN_ROWS, Math.min(MAX_ROWS, affordable));
        int lastCell = cells.count() - 1;
        int shift = Integer.SIZE - Integer.numberOfLeadingZeros(lastCell / rows);
        leading = new Plane(spans, placed, shift, -1, (lastCell >>> shift) + 1);
        trailing = shift == 0 ? leading : new Plane(spans, placed, 0, rows - 1, rows);
    }

    static int wordsFor(int bits) {
        return (bits + Long.SIZE - 1) / Long.SIZE;
    }

    int cellOf(Tuple tuple) {
        return cells.of(tuple);
    }

    /** Which of 64 words may be other than zero. */
    long summary(int cell, int index) {
        return leading.summary(cell, index) & trailing.summary(cell, index);
    }

    /** Which of 64 rules may match. */
    long word(int cell, int index) {
        return leading.word(cell, index) & trailing.word(cell, index);
    }

    /** A vector and its summary for each row, where a cell's row is some bits of its number. */
    private static final class Plane {
        private final int shift;
        private final int mask;
        private final int rows;
        private final long[] words;
        private final long[] summaries;

        Plane(Spans spans, int[] placed, int shift, int mask, int rows) {
            this.shift = shift;
            this.mask = mask;
            this.rows = rows;
            int count = wordsFor(placed.length);
            words = new long[rows * count];
            summaries = new long[rows * wordsFor(count)];
            for (int index = 0; index < count; index++) {
                fill(index, spans, placed);
            }
        }

        long summary(int cell, int index) {
            return summaries[rows * index + (cell >>> shift & mask)];
        }

        long word(int cell, int index) {
            return words[rows * index + (cell >>> shift & mask)];
        }

        private void fill(int index, Spans spans, int[] placed) {
            long inEveryRow = 0;
            for (int place = Long.SIZE * index; place < Math.min(placed.length, Long.SIZE * (index + 1)); place++) {
                long bit = 1L << place % Long.SIZE;
                inEveryRow |= mark(index, bit, spans.of(placed[place])) ? bit : 0;
            }
            for (int row = 0; row < rows; row++) {
                words[rows * index + row] |= inEveryRow;
                summaries[rows * (index / Long.SIZE) + row] |=
                        words[rows * index + row] == 0 ? 0 : 1L << index % Long.SIZE;
            }
        }

        /** Sets a rule's bit in its rows, or returns true if it belongs in all of them. */
        private boolean mark(int index, long bit, int[] ends) {
            for (int at = 0; at < ends.length; at += 2) {
                int first = ends[at] >>> shift;
                int last = ends[at + 1] >>> shift;
                if (last - first + 1 >= rows) {
                    return true;
                }
                for (int row = first; row <= last; row++) {
                    words[rows * index + (row & mask)] |= bit;
                }
            }
            return false;
        }
    }
}
