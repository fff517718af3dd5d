package io.millrace.flowtable.internal;

import io.millrace.hash.internal.Memory;
import java.nio.ByteOrder;
import java.util.stream.IntStream;

/**
 * A set's eight ways as one word, a byte each. The byte is both the slot's state and, once it is live, a filter on its
 * key. Every change is a CAS on the word.
 *
 * <pre>
 *  FREE ─► CLAIMED ─► PENDING ─► live (5 to 255) ─► RETIRED ─► FREE
 *                        └───────────────────────────► LOST ─► FREE
 * </pre>
 */
final class Tags {
    static final int WAYS = 8;

    static final int FREE = 0;
    /** One thread is writing the record. */
    static final int CLAIMED = 1;
    /** The record is whole, but may yet lose to a rival with the same key. */
    static final int PENDING = 2;
    /** Unreachable, and waiting for readers to let go. */
    static final int RETIRED = 3;

    /** As retired, but never live. Its inserter frees it, where a retired slot's remover does. */
    static final int LOST = 4;

    static final int FIRST_LIVE = 5;

    private static final long ONES = 0x0101010101010101L;
    private static final long LOW_BITS = 0x7f7f7f7f7f7f7f7fL;

    private static final int BYTE_OF_WAY_0 = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN ? 0 : WAYS - 1;
    /** By a hash's tag byte. One load, where computing it takes eight instructions. */
    private static final long[] IN_EVERY_WAY = IntStream.range(0, 256)
            .mapToLong(value -> ofHash((long) value << 24) * ONES)
            .toArray();

    private Tags() {}

    static int ofHash(long hash) {
        return Math.max(FIRST_LIVE, (int) hash >>> 24);
    }

    /** The top bit of each way that holds {@code tag}. */
    static long ways(long word, int tag) {
        long difference = word ^ tag * ONES;
        return ~((difference & LOW_BITS) + LOW_BITS | difference | LOW_BITS);
    }

    /** 8 if there is none. */
    static int firstWay(long ways) {
        return Long.numberOfTrailingZeros(ways) >>> 3;
    }

    /** Gathers the ways' top bits into one byte. */
    static int asBits(long ways) {
        return (int) ((ways >>> 7) * 0x0102040810204080L >>> 56);
    }

    /** As {@link #ways} in fewer steps, for a guess: a borrow may add ways, but only after the first true one. */
    static long likelyWays(long word, long hash) {
        long difference = word ^ IN_EVERY_WAY[(int) hash >>> 24];
        return difference - ONES & ~difference & ONES << 7;
    }

    static long wordOf(long tags, int slot) {
        return tags + (slot & -WAYS);
    }

    static int of(long word, int slot) {
        return (int) (word >>> (slot << 3)) & 0xff; // the shift counts modulo 64, which picks the way
    }

    /** A plain read, for a caller that fences. */
    static int peek(long tags, int slot) {
        return Memory.u8(tags + (slot ^ BYTE_OF_WAY_0));
    }

    static int read(long tags, int slot) {
        return of(Memory.getLongVolatile(wordOf(tags, slot)), slot);
    }

    /** Retries only when another way of the set changed, so some thread always advances. */
    static boolean change(long tags, int slot, int from, int to) {
        long address = wordOf(tags, slot);
        while (true) {
            long word = Memory.getLongVolatile(address);
            if (of(word, slot) != from) {
                return false;
            }
            if (Memory.casLong(address, word, word ^ (long) (from ^ to) << (slot << 3))) {
                return true;
            }
        }
    }
}
