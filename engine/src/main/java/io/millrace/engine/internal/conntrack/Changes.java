package io.millrace.engine.internal.conntrack;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** Which connections have opened, changed state or ended since one watcher last looked: a bit each. */
public final class Changes {
    public static final int NONE = -1;

    private static final VarHandle WORD = MethodHandles.arrayElementVarHandle(long[].class);

    private final long[] words;

    Changes(int capacity) {
        words = new long[(capacity + Long.SIZE - 1) / Long.SIZE];
    }

    /** The change comes first, and the watcher clears before it reads: so it sees the change, or the mark stays. */
    public void mark(int index) {
        VarHandle.fullFence();
        if (((long) WORD.getVolatile(words, index >> 6) >>> index & 1) == 0) {
            long unused = (long) WORD.getAndBitwiseOr(words, index >> 6, 1L << index);
        }
    }

    public void clear(int index) {
        long unused = (long) WORD.getAndBitwiseAnd(words, index >> 6, ~(1L << index));
    }

    /** The first marked index at or after this one, or {@link #NONE}. */
    public int next(int from) {
        for (int word = from >> 6; word < words.length; word++) {
            long bits = (long) WORD.getOpaque(words, word) & (word == from >> 6 ? -1L << from : -1L);
            if (bits != 0) {
                return word << 6 | Long.numberOfTrailingZeros(bits);
            }
        }
        return NONE;
    }
}
