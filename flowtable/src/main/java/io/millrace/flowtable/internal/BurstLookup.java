package io.millrace.flowtable.internal;

import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putInt;

import io.millrace.hash.internal.Scratch;
import java.lang.invoke.VarHandle;
import java.util.stream.IntStream;

/**
 * One thread's lookup of up to 64 keys at once.
 *
 * <p>Java has no prefetch instruction, so each stage is a loop short enough that the CPU has all of its cache misses
 * in flight together; one key at a time is five times slower at a million flows. The stages make one guess a key
 * without branching, protect all the guesses with one fence, and then check them. A wrong guess gets an exact search.
 */
public final class BurstLookup {
    public static final int CAPACITY = Hazards.BURST;

    private static final int[] EVERY_KEY = IntStream.range(0, CAPACITY).toArray();

    /** Key i is at {@code keys + i * keyStride}. */
    public final long keys;

    public final int keyStride;
    /** The record of key i, if it was found. An array, since the JIT compiler then needs one instruction to index it. */
    public final long[] records = new long[CAPACITY];

    private final Access access;
    private final Table table;
    private final Hints hints = new Hints();
    private final Scratch memory;
    private final boolean readsSpill;
    /** The slot of key i is the int at {@code slots + 4 * i}. These are the hazards themselves. */
    private final long slots;

    private final int[] keyWords = new int[CAPACITY];
    private final long[] hashes = new long[CAPACITY];
    private final int[] unhinted = new int[CAPACITY];
    private final int[] homeSlots = new int[CAPACITY];
    private final long[] wantedTags = new long[CAPACITY];

    // A bit for each key.
    private long longKeys;
    private long hinted;

    private int fillTurn;

    @SuppressWarnings("UnusedVariable") // stored so that the loads that warm the cache are not optimised away
    private long touched;

    /** {@code readsSpill} says that the caller goes on to read the first line of each record's spill. */
    public BurstLookup(Access access, boolean readsSpill) {
        this.access = access;
        this.readsSpill = readsSpill;
        table = access.table;
        keyStride = table.layout.maxKeyWords() * Long.BYTES;
        memory = new Scratch(CAPACITY * keyStride);
        keys = memory.address;
        slots = access.burstHazards();
    }

    public long key(int index) {
        return keys + (long) index * keyStride;
    }

    /** Says, before {@link #lookUp}, that a key has more than two words. */
    public void setKeyWords(int index, int words) {
        if (words > 2) {
            keyWords[index] = words;
            longKeys |= 1L << index;
        }
    }

    public int slot(int index) {
        return getInt(slots + 4L * index);
    }

    /** Which keys of the last lookup were found through the L1, a bit each. */
    public long foundInL1() {
        return hinted;
    }

    /** Returns which of the first {@code count} keys were found, a bit each. Their slots stay protected until release. */
    public long lookUp(int count) {
        VarHandle.releaseFence(); // the last burst's records are done with before their hazards are overwritten
        access.coverHazards(Hazards.SINGLES + count);
        hash(count);
        boolean useHints = hints.consultThisBurst();
        int[] list = useHints ? unhinted : EVERY_KEY;
        int listed = useHints ? guessFromHints(count) : count;
        locate(list, listed);
        touchSets(listed);
        guessAgain(guessFromTags(list, listed));
        touchRecords(count);
        VarHandle.fullFence(); // see Hazards
        long all = count == 0 ? 0 : -1L >>> -count;
        long right = all & ~wrongGuesses(count);
        long found = right == all ? all : right | searchExactly(all & ~right);
        hinted = useHints ? updateHints(count, listed, right, found) : 0;
        longKeys = 0;
        return found;
    }

    private void hash(int count) {
        KeyHash hash = table.keyHash;
        for (int i = 0; i < count; i++) {
            hashes[i] = KeyHash.finish(hash.head(getLong(key(i)), getLong(key(i) + 8)));
        }
        for (long rest = longKeys; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            hashes[i] = table.hash(key(i), keyWords[i]);
        }
    }

    /** Lists the keys that have no hint, and returns how many. */
    private int guessFromHints(int count) {
        long entries = hints.entries;
        int listed = 0;
        for (int i = 0; i < count; i++) {
            long entry = Hints.entryOf(entries, hashes[i]);
            putInt(slots + 4L * i, Hints.slotIn(entry));
            unhinted[listed] = i;
            listed += Hints.differs(entry, hashes[i]);
        }
        return listed;
    }

    private void locate(int[] list, int listed) {
        for (int n = 0; n < listed; n++) {
            long hash = hashes[list[n]];
            homeSlots[n] = Table.homeSet(hash, table.sets) * Tags.WAYS;
            wantedTags[n] = Tags.inEveryWay(Table.tagOf(hash));
        }
    }

    private void touchSets(int listed) {
        long astride = table.tags + Tags.WAYS / 2; // a set and the next
        long sum = 0;
        for (int n = 0; n < listed; n++) {
            sum += getLong(astride + homeSlots[n]);
        }
        touched = sum;
    }

    /**
     * Guesses the first matching way of the key's set or else of the next, where most overflow lies. Returns the keys
     * that have not exactly one match in the two.
     */
    private long guessFromTags(int[] list, int listed) {
        long doubtful = 0;
        for (int n = 0; n < listed; n++) {
            int i = list[n];
            int home = homeSlots[n];
            long tags = wantedTags[n];
            long own = Tags.likelyWays(getLong(table.tags + home), tags);
            long next = Tags.likelyWays(getLong(table.tags + home + Tags.WAYS), tags);
            int way = Tags.firstWay(own);
            putInt(slots + 4L * i, home + way + (Tags.firstWay(next) & -(way >>> 3)));
            doubtful |= (long) (-(Long.bitCount(own | next >>> 1) ^ 1) >>> 31) << i;
        }
        return doubtful;
    }

    private void touchRecords(int count) {
        long first = table.records;
        long recordBytes = table.layout.recordBytes();
        long sum = 0;
        for (int i = 0; i < count; i++) {
            long record = first + slot(i) * recordBytes;
            records[i] = record;
            sum += getLong(record);
        }
        for (int i = 0; readsSpill && i < count; i++) {
            sum += getLong(table.spill(slot(i), 0));
        }
        for (long rest = longKeys; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            sum += getLong(table.keyWord(slot(i), keyWords[i] - 1));
        }
        touched = sum;
    }

    /** One key in thirty. Here its misses overlap with those of the records ({@code lookup}, 1M). */
    private void guessAgain(long doubtful) {
        for (long rest = doubtful; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            putInt(slots + 4L * i, table.guess(key(i), hashes[i]));
        }
    }

    /** Which guesses are not live, or hold another key. */
    private long wrongGuesses(int count) {
        long wrong = 0;
        for (int i = 0; i < count; i++) {
            int slot = slot(i);
            if (Tags.of(getLong(Tags.wordOf(table.tags, slot)), slot) < Tags.FIRST_LIVE) {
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
            if (!table.hasKey(slot(i), key(i), keyWords[i])) {
                wrong |= 1L << i;
            }
        }
        return wrong;
    }

    private long searchExactly(long keysToFind) {
        long sum = 0;
        for (long rest = keysToFind; rest != 0; rest &= rest - 1) {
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

    /** Returns the keys whose hint was right. */
    private long updateHints(int count, int listed, long right, long found) {
        long hits = right;
        for (int n = 0; n < listed; n++) {
            hits &= ~(1L << unhinted[n]);
        }
        hints.record(count, Long.bitCount(hits));
        // A different place each burst, or traffic in a fixed order would leave some keys out for ever.
        int turn = fillTurn += 7;
        long rest = Long.rotateRight(found & ~hits, turn);
        for (int fills = hints.fillsThisBurst(); rest != 0 && fills > 0; fills--, rest &= rest - 1) {
            int i = (Long.numberOfTrailingZeros(rest) + turn) & (CAPACITY - 1);
            hints.remember(hashes[i], slot(i));
        }
        return hits;
    }
}
