package io.millrace.flowtable.internal;

import static io.millrace.hash.internal.Memory.getInt;
import static io.millrace.hash.internal.Memory.getLong;
import static io.millrace.hash.internal.Memory.putInt;

import io.millrace.hash.internal.Scratch;
import io.millrace.hash.internal.ToeplitzTable;
import java.lang.invoke.VarHandle;

/**
 * One thread's lookup of up to 64 keys at once.
 *
 * <p>Java has no prefetch instruction, so each stage is a loop short enough that the CPU has all of its cache misses
 * in flight together; one key at a time is five times slower at a million flows. The stages make one guess a key
 * without branching, protect all the guesses with one fence, and then check them. A wrong guess gets an exact search.
 */
public final class BurstLookup {
    public static final int CAPACITY = Hazards.BURST;

    private static final int HASHES = 0;
    private static final int SIGNATURES = HASHES + CAPACITY * Long.BYTES;
    private static final int UNHINTED = SIGNATURES + CAPACITY * Integer.BYTES;
    private static final int EVERY = UNHINTED + CAPACITY * Integer.BYTES;
    private static final int KEYS = EVERY + CAPACITY * Integer.BYTES;

    private final Access access;
    private final Table table;
    private final Hints hints = new Hints();
    private final Scratch memory;
    private final long work;
    private final boolean readsSpill;
    private final int[] keyWords = new int[CAPACITY];

    /** Key i is at {@code keys + i * keyStride}. */
    public final long keys;

    public final int keyStride;
    /** The slot of key i is the int at {@code slots + 4 * i}. These are the hazards themselves. */
    public final long slots;

    /** The record of key i, if it was found. An array, since the JIT compiler then needs one instruction to index it. */
    public final long[] records = new long[CAPACITY];

    private long longKeys;
    private long hinted;
    private int fillTurn;

    @SuppressWarnings("UnusedVariable") // stored so that the loads that warm the cache are not optimised away
    private long touched;

    /** {@code readsSpill} says that the caller goes on to read the first line of each record's spill. */
    public BurstLookup(Access access, boolean readsSpill) {
        this.readsSpill = readsSpill;
        this.access = access;
        table = access.table;
        keyStride = table.layout.maxKeyWords() * Long.BYTES;
        memory = new Scratch(KEYS + CAPACITY * keyStride);
        work = memory.address;
        keys = work + KEYS;
        slots = access.burstHazards();
        for (int i = 0; i < CAPACITY; i++) {
            putInt(work + EVERY + 4L * i, i);
        }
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
        boolean useHints = hints.consultThisBurst();
        int unhinted = useHints ? guessFromHints(count) : count;
        long list = work + (useHints ? UNHINTED : EVERY);
        if (longKeys == 0) {
            hashShortKeys(list, unhinted);
        } else {
            hash(list, unhinted);
        }
        touchSets(unhinted);
        guessFromTags(list, unhinted);
        VarHandle.fullFence(); // see Hazards
        touchRecords(count);
        long all = count == 0 ? 0 : -1L >>> -count;
        long right = check(count);
        long found = right == all ? all : right | searchExactly(all & ~right);
        if (useHints) {
            updateHints(count, unhinted, right, found);
        } else {
            hinted = 0;
        }
        longKeys = 0;
        return found;
    }

    /** Lists the keys that have no hint, and returns how many. */
    private int guessFromHints(int count) {
        long seed = table.hintSeed;
        long key = keys;
        for (int i = 0; i < count; i++, key += keyStride) {
            putInt(work + SIGNATURES + 4L * i, Hints.signature(getLong(key), getLong(key + 8), seed));
        }
        for (long rest = longKeys; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            int signature = getInt(work + SIGNATURES + 4L * i);
            for (int word = 2; word < keyWords[i]; word++) {
                signature = Hints.signature(signature, getLong(key(i) + 8L * word), seed);
            }
            putInt(work + SIGNATURES + 4L * i, signature);
        }
        long entries = hints.entries;
        long next = work + UNHINTED;
        for (int i = 0; i < count; i++) {
            int signature = getInt(work + SIGNATURES + 4L * i);
            long entry = Hints.entryOf(entries, signature);
            putInt(slots + 4L * i, Hints.slotIn(entry));
            putInt(next, i);
            next += Integer.BYTES * isNonZero(Integer.toUnsignedLong(Hints.signatureIn(entry) ^ signature));
        }
        return (int) (next - work - UNHINTED) / Integer.BYTES;
    }

    private void hashShortKeys(long list, int size) {
        ToeplitzTable toeplitz = table.toeplitz;
        for (int n = 0; n < size; n++) {
            long key = key(getInt(list + 4L * n));
            putHash(n, Table.mix(toeplitz.ofWord(0, key) ^ toeplitz.ofWord(1, key + 8)));
        }
    }

    private void hash(long list, int size) {
        for (int n = 0; n < size; n++) {
            int i = getInt(list + 4L * n);
            putHash(n, table.hash(key(i), words(i)));
        }
    }

    private void putHash(int n, long hash) {
        putInt(work + HASHES + 8L * n, Table.homeSet(hash, table.sets) * Tags.WAYS);
        putInt(work + HASHES + 8L * n + 4, Table.tagOf(hash));
    }

    private void touchSets(int unhinted) {
        long sum = 0;
        for (int n = 0; n < unhinted; n++) {
            sum += getLong(table.tags + getInt(work + HASHES + 8L * n) + Tags.WAYS / 2); // astride this set and the next
        }
        touched = sum;
    }

    /** The first matching way of the key's set or else of the next, where nearly all overflow lies. */
    private void guessFromTags(long list, int unhinted) {
        for (int n = 0; n < unhinted; n++) {
            int firstSlot = getInt(work + HASHES + 8L * n);
            int tag = getInt(work + HASHES + 8L * n + 4);
            int way = Tags.firstWayWith(getLong(table.tags + firstSlot), tag);
            int wayInNext = Tags.firstWayWith(getLong(table.tags + firstSlot + Tags.WAYS), tag);
            putInt(slots + 4L * getInt(list + 4L * n), firstSlot + way + (wayInNext & -(way >>> 3)));
        }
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

    /** Which guesses are live and hold their key. */
    private long check(int count) {
        long wrong = 0;
        for (int i = 0; i < count; i++) {
            int slot = slot(i);
            if (Tags.of(getLong(Tags.wordOf(table.tags, slot)), slot) < Tags.FIRST_LIVE) {
                wrong |= 1L << i;
            }
        }
        VarHandle.acquireFence(); // a key is whole only once its tag is live; pairs with Access.publish
        long key = keys;
        for (int i = 0; i < count; i++, key += keyStride) {
            long record = records[i];
            if ((getLong(record) ^ getLong(key) | getLong(record + 8) ^ getLong(key + 8)) != 0) {
                wrong |= 1L << i;
            }
        }
        for (long rest = longKeys & ~wrong; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            if (!table.hasKey(slot(i), key(i), keyWords[i])) {
                wrong |= 1L << i;
            }
        }
        return count == 0 ? 0 : ~wrong & -1L >>> -count;
    }

    private long searchExactly(long keysToFind) {
        long found = 0;
        for (long rest = keysToFind; rest != 0; rest &= rest - 1) {
            int i = Long.numberOfTrailingZeros(rest);
            if (access.find(key(i), words(i), Hazards.SINGLES + i) != Table.NONE) {
                found |= 1L << i;
                records[i] = table.record(slot(i));
            }
        }
        return found;
    }

    private void updateHints(int count, int unhinted, long right, long found) {
        long withoutHint = 0;
        for (int n = 0; n < unhinted; n++) {
            withoutHint |= 1L << unhinted(n);
        }
        hinted = right & ~withoutHint;
        hints.record(count, Long.bitCount(hinted));
        // A different place each burst, or traffic in a fixed order would leave some keys out for ever.
        int turn = fillTurn += 7;
        long rest = Long.rotateRight(found & ~hinted, turn);
        for (int fills = 0; rest != 0 && fills < Hints.FILLS_PER_BURST; fills++, rest &= rest - 1) {
            int i = (Long.numberOfTrailingZeros(rest) + turn) & (CAPACITY - 1);
            hints.remember(getInt(work + SIGNATURES + 4L * i), slot(i));
        }
    }

    private int words(int i) {
        return (longKeys >>> i & 1) != 0 ? keyWords[i] : 2;
    }

    private int unhinted(int n) {
        return getInt(work + UNHINTED + 4L * n);
    }

    /** 1 or 0, without a branch, for a value that is not negative. */
    private static long isNonZero(long value) {
        return -value >>> 63;
    }
}
