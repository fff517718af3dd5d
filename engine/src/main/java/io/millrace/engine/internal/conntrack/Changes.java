package io.millrace.engine.internal.conntrack;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** Which connections have opened, changed state or ended since one watcher last looked: a bit each. */
public final class Changes {
    public static final int NONE = -1;

    private static final VarHandle WORD = MethodHandles.arrayElementVarHandle(long[].class);

    private final long[] words;

    // The words that had marks when the watcher's pass began. Only the watcher uses these.
    private final int[] passWords;
    private final long[] passBits;
    private int passLength;
    private int passPosition;

    Changes(int capacity) {
        words = new long[(capacity + Long.SIZE - 1) / Long.SIZE];
        passWords = new int[words.length];
        passBits = new long[words.length];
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

    /**
     * Notes what is marked now, for {@link #next}. New connections take rising indexes, so a watcher that took marks as it
     * met them could follow those for ever, and never come back to the older ones.
     */
    public void beginPass() {
        passLength = passPosition = 0;
        for (int word = 0; word < words.length; word++) {
            long bits = (long) WORD.getOpaque(words, word);
            if (bits != 0) {
                passWords[passLength] = word;
                passBits[passLength++] = bits;
            }
        }
    }

    /** The next index of this pass, or {@link #NONE}. It stays marked. */
    public int next() {
        if (passPosition == passLength) {
            return NONE;
        }
        long bits = passBits[passPosition];
        int index = passWords[passPosition] << 6 | Long.numberOfTrailingZeros(bits);
        passBits[passPosition] = bits & (bits - 1);
        if (passBits[passPosition] == 0) {
            passPosition++;
        }
        return index;
    }
}
