package io.millrace.flowtable.internal;

import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putInt;

import io.millrace.hash.internal.Scratch;
import java.lang.invoke.VarHandle;

/**
 * One thread's lookup of up to 64 keys at once.
 *
 * <p>Java has no prefetch instruction, so each stage is a loop short enough that the CPU has all of its cache misses
 * in flight together; every trick here is earned by {@code lookup} and {@code nat} at 1M flows. The stages make one guess a key
 * without branching, protect all the guesses with one fence, and then check them. A wrong guess gets an exact search.
 */
public final class BurstLookup {
    public static final int CAPACITY = Hazards.BURST;

    /** Key i is at {@code keys + i * keyStride}. */
    public final long keys;

    public final int keyStride;
    /** The record of key i, if it was found. An array, since the JIT compiler then needs one instruction to index it. */
    public final long[] records = new long[CAPACITY];

    private final Access access;
    private final Table table;
    private final Hints hints = new Hints();
    private final Scratch memory;
    /** The slot of key i is the int at {@code slots + 4 * i}. These are the hazards themselves. */
    private final long slots;

    private final int[] keyWords = new int[CAPACITY];
    private final long[] hashes = new long[CAPACITY];
    private final int[] homeSlots = new int[CAPACITY];
    private final long[] tails = new long[CAPACITY];
    private final int[] runnersUp = new int[CAPACITY];

    // A bit for each key.
    private long longKeys;
    private long hinted;

    private int fillTurn;

    @SuppressWarnings("UnusedVariable") // stored so that the loads that warm the cache are not optimised away
    private long touched;

    public BurstLookup(Access access) {
        this.access = access;
        table = access.table;
        keyStride = table.layout.maxKeyWords() * Long.BYTES;
        memory = new Scratch(CAPACITY * keyStride);
        keys = memory.address;
        slots = access.burstHazards();
    }

    /** A bit for each of the first {@code count} keys. */
    public static long firstBits(int count) {
        return count == 0 ? 0 : -1L >>> -count;
    }

    public long key(int index) {
        return keys + (long) index * keyStride;
    }

    /** Says, before {@link #lookUp}, how many words a key has. Otherwise it has two. */
    public void setKeyWords(int index, int words) {
        keyWords[index] = words;
        longKeys |= (long) (2 - words >>> 31) << index;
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

    /** Returns which of the first {@code count} keys were found, a bit each. Their slots stay protected until release. */
    public long lookUp(int count) {
        VarHandle.releaseFence(); // the last burst's records are done with before their hazards are overwritten
        access.coverHazards(Hazards.SINGLES + count);
        hash(count);
        boolean useHints = hints.consultThisBurst();
        long doubtful = useHints ? guessFromHints(count) : guessFromTags(count);
        int runnersUpListed = guessAgain(doubtful);
        VarHandle.fullFence(); // see Hazards
        touchRecords(count, runnersUpListed);
        long all = firstBits(count);
        long right = all & ~wrongGuesses(count);
        long found = right == all ? all : right | searchExactly(all & ~right);
        hinted = useHints ? right & ~doubtful : 0;
        if (useHints) {
            updateHints(count, found & ~hinted);
        }
        longKeys = 0;
        return found;
    }

    private void hash(int count) {
        KeyHash hash = table.keyHash;
        for (int i = 0; i < count; i++) {
            hashes[i] = hash.head(getLong(key(i)), getLong(key(i) + 8));
        }
        for (long rest = longKeys; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            hashes[i] += hash.tail(key(i), keyWords[i]);
        }
        int sets = table.sets;
        for (int i = 0; i < count; i++) {
            hashes[i] = KeyHash.finish(hashes[i]);
            homeSlots[i] = Table.homeSet(hashes[i], sets) * Tags.WAYS;
        }
    }

    /** Returns the keys that have no hint, having asked for their sets together ({@code nat-skewed}). */
    private long guessFromHints(int count) {
        long entries = hints.entries;
        long unhinted = 0;
        for (int i = count - 1; i >= 0; i--) {
            long entry = Hints.entryOf(entries, hashes[i]);
            putInt(slots + 4L * i, Hints.slotIn(entry));
            unhinted = unhinted << 1 | Hints.differs(entry, hashes[i]);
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
        for (int i = count - 1; i >= 0; i--) {
            long ways = Tags.likelyWays(getLong(tags + homeSlots[i]), hashes[i]);
            putInt(slots + 4L * i, homeSlots[i] + Tags.firstWay(ways));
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
            int i = Long.numberOfTrailingZeros(rest);
            int home = homeSlots[i];
            int matches = table.matchesFrom(home, Tags.ofHash(hashes[i]));
            putInt(slots + 4L * i, matches != 0 ? home + Integer.numberOfTrailingZeros(matches) : table.vacancy(home));
            for (matches &= matches - 1; matches != 0 && listed < CAPACITY; matches &= matches - 1) {
                runnersUp[listed++] = home + Integer.numberOfTrailingZeros(matches);
            }
        }
        return listed;
    }

    private void touchRecords(int count, int runnersUpListed) {
        long first = table.records;
        long recordBytes = table.stride;
        for (int i = 0; i < count; i++) {
            records[i] = first + slot(i) * recordBytes;
        }
        int listed = 0;
        for (long rest = longKeys; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            tails[listed++] = table.keyWord(slot(i), keyWords[i] - 1);
        }
        long sum = 0;
        for (int n = 0; n < runnersUpListed; n++) {
            sum += getLong(first + runnersUp[n] * recordBytes);
        }
        for (int n = 0; n < listed; n++) {
            sum += getLong(tails[n]);
        }
        for (int i = 0; i < count; i++) {
            sum += getLong(records[i]);
        }
        touched = sum;
    }

    /** Which guesses are not live, or hold another key. */
    private long wrongGuesses(int count) {
        long wrong = 0;
        for (int i = 0; i < count; i++) {
            if (Tags.peek(table.tags, slot(i)) < Tags.FIRST_LIVE) {
                wrong |= 1L << i;
            }
        }
        VarHandle.acquireFence(); // a key is whole only once its tag is live; pairs with Access.publish
        for (int i = 0; i < count; i++) {
            if (Table.headsDiffer(records[i], key(i)) != 0) {
                wrong |= 1L << i;
            }
        }
        for (long rest = longKeys & ~wrong; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            if (table.tailsDiffer(slot(i), key(i), keyWords[i]) != 0) {
                wrong |= 1L << i;
            }
        }
        return wrong;
    }

    private long searchExactly(long keysToFind) {
        long sum = 0;
        // Many at once are new flows, whose searches will need the overflow counts. One or two are wrong guesses.
        for (long rest = Long.bitCount(keysToFind) > 2 ? keysToFind : 0; rest != 0; rest &= rest - 1) {
            sum += table.touchSet(hashes[Long.numberOfTrailingZeros(rest)]);
        }
        touched = sum;
        long found = 0;
        for (long rest = keysToFind; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            int words = (longKeys >>> i & 1) != 0 ? keyWords[i] : 2;
            if (access.find(key(i), words, hashes[i], Hazards.SINGLES + i) != Table.NONE) {
                found |= 1L << i;
                records[i] = table.record(slot(i));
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
            hints.remember(hashes[i], slot(i));
        }
    }
}
