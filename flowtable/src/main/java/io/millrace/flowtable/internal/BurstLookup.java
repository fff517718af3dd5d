package io.millrace.flowtable.internal;

import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putInt;
import static io.millrace.hash.internal.Memory.putLong;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import java.lang.invoke.VarHandle;
import org.agrona.BitUtil;

/**
 * One thread's lookup of up to 64 keys at once.
 *
 * <p>Java has no prefetch instruction, so each stage is a loop short enough that the CPU has all of its cache misses
 * in flight together; every trick here is earned by {@code lookup} and {@code nat} at 1M flows. The stages make one guess a key
 * without branching, protect all the guesses with one fence, and then check them. A wrong guess gets an exact search.
 *
 * <p>What is known of a key lies just before it, and the longer loops walk one pointer. Over arrays, the JIT compiler spent as much
 * on their bounds, unrolling and spilled registers as on the work.
 */
public final class BurstLookup {
    public static final int CAPACITY = Hazards.BURST;

    // From a key's address.
    private static final int HASH = -24;
    private static final int RECORD = -16;
    private static final int HOME_SLOT = -8;
    private static final int WORDS = -4;

    /** Key i is at {@code keys + i * keyStride}. */
    public final long keys;

    public final long keyStride;

    private final Access access;
    private final Table table;
    private final Hints hints = new Hints();
    private final Scratch memory;
    /** The slot of key i is the int at {@code slots + 4 * i}. These are the hazards themselves. */
    private final long slots;

    /** Each key's home slot again, for the loop that must be shortest. */
    private final int[] homeSlots = new int[CAPACITY];

    /** Addresses to read with the records: the keys' tails, and as many other guesses. */
    private final long[] lines = new long[2 * CAPACITY];

    /** A bit for each key. */
    private long hinted;

    private int fillTurn;

    @SuppressWarnings("UnusedVariable") // stored so that the loads that warm the cache are not optimised away
    private long touched;

    public BurstLookup(Access access) {
        this.access = access;
        table = access.table;
        keyStride = keyStride(table.layout.maxKeyWords());
        memory = new Scratch(CAPACITY * (int) keyStride);
        keys = memory.address - HASH;
        slots = access.burstHazards();
    }

    public static long keyStride(int maxKeyWords) {
        return BitUtil.align(maxKeyWords * Long.BYTES - HASH, 32);
    }

    /** A bit for each of the first {@code count} keys. */
    public static long firstBits(int count) {
        return count == 0 ? 0 : -1L >>> -count;
    }

    /** The record of one of a lookup's keys, if it was found. */
    public static long recordOf(long key) {
        return getLong(key + RECORD);
    }

    /** The {@link Table#hash} of one of a lookup's keys. */
    public static long hashOf(long key) {
        return getLong(key + HASH);
    }

    public long key(int index) {
        return keys + index * keyStride;
    }

    /** Says how long a key is, if {@link #lookUp} will be told that it is long. */
    public static void setWords(long key, int words) {
        putInt(key + WORDS, words);
    }

    public int slot(int index) {
        return getInt(slots + 4L * index);
    }

    /** Which keys of the last lookup were found through the L1, a bit each. */
    public long foundInL1() {
        return hinted;
    }

    /** Whether the L1 has this slot for a key. It changes nothing. */
    public boolean isInL1(long key, int words, int slot) {
        long hash = table.hash(key, words);
        long entry = Hints.entryOf(hints.entries, hash);
        return Hints.differs(entry, hash) == 0 && Hints.slotIn(entry) == slot;
    }

    /**
     * Returns which of the first {@code count} keys were found, a bit each. Their slots stay protected until release.
     *
     * @param longKeys those that have more than two words
     * @param threeWords those of them that are likely to have three. They are taken apart from the rest, so that the CPU can predict their length
     */
    public long lookUp(int count, long longKeys, long threeWords) {
        VarHandle.releaseFence(); // the last burst's records are done with before their hazards are overwritten
        access.coverHazards(Hazards.SINGLES + count);
        long all = firstBits(count);
        if (longKeys != all) {
            hashAsShortKeys(count);
        }
        hashLongKeys(threeWords);
        hashLongKeys(longKeys & ~threeWords);
        boolean useHints = hints.consultThisBurst();
        long doubtful = useHints ? guessFromHints(count) : guessFromTags(count);
        int runnersUp = guessAgain(doubtful);
        VarHandle.fullFence(); // see Hazards
        touchRecords(count, longKeys, runnersUp);
        long right = all & ~wrongGuesses(count);
        right &= ~wrongTails(right & threeWords) & ~wrongTails(right & longKeys & ~threeWords);
        long found = right == all ? all : right | searchExactly(all & ~right, longKeys);
        hinted = useHints ? right & ~doubtful : 0;
        if (useHints) {
            updateHints(count, found & ~hinted);
        }
        return found;
    }

    /** Long keys too, since picking the others out would cost more. */
    private void hashAsShortKeys(int count) {
        KeyHash hash = table.keyHash;
        long key = keys;
        for (int i = 0; i < count; i++, key += keyStride) {
            homeSlots[i] = setHash(key, KeyHash.finish(hash.head(key)));
        }
    }

    private void hashLongKeys(long longKeys) {
        for (long rest = longKeys; rest != 0; rest &= rest - 1) {
            long key = first(rest);
            homeSlots[Long.numberOfTrailingZeros(rest)] = setHash(key, table.hash(key, getInt(key + WORDS)));
        }
    }

    /** Returns the first slot of the key's set. */
    private int setHash(long key, long hash) {
        int home = Table.homeSet(hash, table.sets) * Tags.WAYS;
        putLong(key + HASH, hash);
        putInt(key + HOME_SLOT, home);
        return home;
    }

    /** Returns the keys that have no hint, having asked for their sets together. */
    private long guessFromHints(int count) {
        long unhinted = 0;
        for (long key = key(count), hazard = slots + 4L * count; hazard != slots; ) {
            key -= keyStride;
            hazard -= Integer.BYTES;
            long entry = Hints.entryOf(hints.entries, hashOf(key));
            guess(key, hazard, Hints.slotIn(entry));
            unhinted = unhinted << 1 | Hints.differs(entry, hashOf(key));
        }
        long sum = 0;
        for (long rest = unhinted; rest != 0; rest &= rest - 1) {
            sum += getLong(table.tags + homeSlots[Long.numberOfTrailingZeros(rest)]);
        }
        touched = sum;
        return unhinted;
    }

    /** Guesses the first matching way of each key's own set. Returns the keys that have not exactly one match there. */
    private long guessFromTags(int count) {
        long tags = table.tags;
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += getLong(tags + homeSlots[i] + Tags.WAYS / 2); // astride the set and the next
        }
        touched = sum;
        long doubtful = 0;
        for (long key = key(count), hazard = slots + 4L * count; hazard != slots; ) {
            key -= keyStride;
            hazard -= Integer.BYTES;
            int home = getInt(key + HOME_SLOT);
            long ways = Tags.likelyWays(getLong(tags + home), hashOf(key));
            guess(key, hazard, home + Tags.firstWay(ways));
            doubtful = doubtful << 1 | (Long.bitCount(ways) ^ 1L) + 15 >>> 4; // 0 for one match, without a branch
        }
        return doubtful;
    }

    /**
     * For the few keys in doubt: guesses from the key's set and those that follow, and lists the other matches. Those are fetched with
     * the guesses, so that a wrong one costs no miss of its own ({@code lookup}, 1M flows). Returns how many it listed.
     */
    private int guessAgain(long doubtful) {
        int listed = 0;
        for (long rest = doubtful; rest != 0; rest &= rest - 1) {
            long key = first(rest);
            int home = homeSlots[Long.numberOfTrailingZeros(rest)];
            int matches = table.matchesFrom(home, Tags.ofHash(hashOf(key)));
            int slot = matches != 0 ? home + Integer.numberOfTrailingZeros(matches) : table.vacancy(home);
            guess(key, slots + 4L * Long.numberOfTrailingZeros(rest), slot);
            for (matches &= matches - 1; matches != 0 && listed < CAPACITY; matches &= matches - 1) {
                lines[listed++] = table.record(home + Integer.numberOfTrailingZeros(matches));
            }
        }
        return listed;
    }

    private void guess(long key, long hazard, int slot) {
        putInt(hazard, slot);
        putLong(key + RECORD, table.record(slot));
    }

    private void touchRecords(int count, long longKeys, int runnersUp) {
        int listed = runnersUp;
        for (long rest = longKeys; rest != 0; rest &= rest - 1) {
            lines[listed++] = table.tail(slot(Long.numberOfTrailingZeros(rest))) + 2 * Long.BYTES;
        }
        long sum = Memory.touch(lines, listed);
        for (int i = 0; i < count; i++) {
            sum += getLong(table.record(slot(i)));
        }
        touched = sum;
    }

    /** Which guesses are not live, or hold a key with another head. */
    private long wrongGuesses(int count) {
        long wrong = 0;
        long tags = table.tags;
        for (long key = keys, stride = keyStride, first = slots, hazard = first, end = first + 4L * count;
                hazard != end;
                hazard += Integer.BYTES, key += stride) {
            int tag = Tags.peek(tags, getInt(hazard));
            VarHandle.acquireFence(); // a key is whole only once its tag is live; pairs with Access.publish
            if (tag < Tags.FIRST_LIVE || Table.headsDiffer(recordOf(key), key) != 0) {
                wrong |= 1L << (hazard - first >>> 2);
            }
        }
        return wrong;
    }

    private long wrongTails(long longKeys) {
        long wrong = 0;
        for (long rest = longKeys; rest != 0; rest &= rest - 1) {
            long key = first(rest);
            if (table.tailsDiffer(slot(Long.numberOfTrailingZeros(rest)), key, getInt(key + WORDS)) != 0) {
                wrong |= Long.lowestOneBit(rest);
            }
        }
        return wrong;
    }

    private long searchExactly(long keysToFind, long longKeys) {
        long sum = 0;
        // Many at once are new flows, whose searches will need the overflow counts. One or two are wrong guesses.
        for (long rest = Long.bitCount(keysToFind) > 2 ? keysToFind : 0; rest != 0; rest &= rest - 1) {
            sum += table.touchSet(hashOf(first(rest)));
        }
        touched = sum;
        long found = 0;
        for (long rest = keysToFind; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            int words = (longKeys >>> i & 1) != 0 ? getInt(key(i) + WORDS) : 2;
            if (access.find(key(i), words, hashOf(key(i)), Hazards.SINGLES + i) != Table.NONE) {
                found |= 1L << i;
                putLong(key(i) + RECORD, table.record(slot(i)));
            }
        }
        return found;
    }

    private void updateHints(int count, long foundOtherwise) {
        hints.record(count, Long.bitCount(hinted));
        // A different place each burst, or traffic in a fixed order would leave some keys out for ever.
        int turn = fillTurn += 7;
        long rest = Long.rotateRight(foundOtherwise, turn);
        for (int fills = hints.fillsThisBurst(); rest != 0 && fills > 0; fills--, rest &= rest - 1) {
            int i = (Long.numberOfTrailingZeros(rest) + turn) & (CAPACITY - 1);
            hints.remember(hashOf(key(i)), slot(i));
        }
    }

    /** The first of some keys, which are a bit each. */
    private long first(long keyBits) {
        return key(Long.numberOfTrailingZeros(keyBits));
    }
}
