package io.millrace.engine.internal.fragment;

import io.millrace.engine.internal.base.Quota;
import io.millrace.flowtable.internal.Layout;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Arena;
import io.millrace.parser.internal.Keys;
import java.util.random.RandomGenerator;

/**
 * The shared memory behind {@link Datagrams}.
 *
 * <pre>
 *  | key, up to 11 words | expiry | first word | second word |        spill: {@link FragmentRanges}
 * </pre>
 */
public final class DatagramTable {
    static final int CAPACITY = 16_384;
    static final int EXPIRY = Keys.MAX_WORDS * Long.BYTES;
    static final int FIRST = EXPIRY + Long.BYTES;
    static final int SECOND = FIRST + Long.BYTES;

    final Table table;
    final Quota entries = new Quota();

    public DatagramTable(Arena arena, int workers, RandomGenerator random) {
        table = new Table(
                arena,
                new Layout(128, Keys.MAX_WORDS, Keys.MAX_WORDS, FragmentRanges.WORDS),
                CAPACITY,
                workers,
                random);
    }
}
