package io.millrace.flowtable.internal;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.random.RandomGenerator;

/**
 * The shared, 8-way set-associative L2: where everything lies, and how a key finds its set. Threads work on it through
 * an {@link Access} each.
 *
 * <pre>
 *  tags       one word a set; small enough to stay in the CPU's caches
 *  overflow   a byte a set: how many entries belong at or before it, and lie after it; it sticks at 255
 *  records    one a slot, at the position that set and way imply; they never move
 *  spill      planes of one cache line a slot, for what does not fit the record
 * </pre>
 *
 * A full set overflows into the next, so the promised number always fits. Spill is in planes, not blocks, so that a
 * table of short keys never touches it, and the system never commits it.
 */
public final class Table {
    public static final int NONE = -1;
    public static final int MAX_ENTRIES = 1 << 30;

    /** When full, 1 entry in 16 then lies outside its own set. */
    private static final double LOAD = 0.72;
    /** Slots that one thread may have claimed, or removed and not yet freed. */
    private static final int SLACK_PER_THREAD = 512;

    private static final int LINE_BYTES = 64;
    private static final int LINE_WORDS = LINE_BYTES / Long.BYTES;
    private static final int SETS_GUESSED = 4;

    public final Layout layout;
    public final int slots;
    public final long records;
    public final Hazards hazards;

    final int sets;
    final long tags;
    final long overflow;
    final KeyHash keyHash;
    final AtomicReferenceArray<Retired> retired;
    /** From one record to the next. */
    final long stride;

    private final long[] planes;
    private final long firstPlane;
    private final long tails;
    private final long tailStride;

    public Table(Arena arena, Layout layout, int entries, int threads, RandomGenerator random) {
        this.layout = layout;
        sets = (int) (entries / LOAD + (long) threads * SLACK_PER_THREAD) / Tags.WAYS + 1;
        slots = sets * Tags.WAYS;
        // A burst guesses a few sets past the last; those tags stay free, and their records unwritten.
        long guessable = slots + (long) SETS_GUESSED * Tags.WAYS;
        tags = arena.reserveZeroed(guessable);
        overflow = arena.reserveZeroed(sets + (long) Long.BYTES);
        stride = layout.recordBytes();
        records = arena.reserve(guessable * stride);
        planes = new long[(layout.spillWords() + 7) / 8];
        for (int i = 0; i < planes.length; i++) {
            planes[i] = arena.reserve(guessable * LINE_BYTES);
        }
        firstPlane = planes.length == 0 ? 0 : planes[0];
        tails = layout.headWords() == 2 ? firstPlane - 2 * Long.BYTES : records;
        tailStride = layout.headWords() == 2 ? LINE_BYTES : stride;
        hazards = new Hazards(arena, threads);
        retired = new AtomicReferenceArray<>(threads);
        keyHash = new KeyHash(layout.maxKeyWords(), random);
    }

    public long record(int slot) {
        return records + slot * stride;
    }

    /** The address of one spill word. A key's tail takes the first of them. */
    public long spill(int slot, int word) {
        return (word < LINE_WORDS ? firstPlane : planes[word >> 3]) + (long) slot * LINE_BYTES + (word & 7) * 8L;
    }

    /** Whether an address of a slot's record or spill shares a cache line with either end of its key. */
    public boolean isReadByLookup(int slot, int keyWords, long address) {
        return (address ^ record(slot)) >>> 6 == 0 || (address ^ keyWord(slot, keyWords - 1)) >>> 6 == 0;
    }

    public long keyWord(int slot, int word) {
        int head = layout.headWords();
        return word < head ? record(slot) + 8L * word : spill(slot, word - head);
    }

    public boolean isLive(int slot) {
        return Tags.read(tags, slot) >= Tags.FIRST_LIVE;
    }

    /** The first live slot in {@code [from, to)}, or {@code to}. A hint, until the slot is protected. */
    public int nextLive(int from, int to) {
        int slot = from;
        while (slot < to && !isLive(slot)) {
            slot = Memory.getLong(Tags.wordOf(tags, slot)) == 0 ? (slot | 7) + 1 : slot + 1;
        }
        return Math.min(slot, to);
    }

    /** Makes a protected entry unreachable. Of the threads that race to, one gets true. */
    public boolean retire(int slot) {
        int tag = Tags.read(tags, slot);
        return tag >= Tags.FIRST_LIVE && Tags.change(tags, slot, tag, Tags.RETIRED);
    }

    /** Returns a retired slot to use, once no hazard names it. Exactly one thread does so. */
    public void free(int slot, int keyWords) {
        long sum = keyHash.head(record(slot)) + (keyWords > 2 ? keyHash.tail(tail(slot), keyWords) : 0);
        for (int word = KeyHash.QUICK_WORDS; word < keyWords; word++) {
            sum += keyHash.word(word, Memory.getLong(keyWord(slot, word)));
        }
        addOverflow(homeSet(KeyHash.finish(sum), sets), slot / Tags.WAYS, -1);
        Tags.change(tags, slot, Tags.read(tags, slot), Tags.FREE);
    }

    public long hash(long key, int words) {
        long sum = keyHash.head(key) + (words > 2 ? keyHash.tail(key, words) : 0);
        for (int word = KeyHash.QUICK_WORDS; word < words; word++) {
            sum += keyHash.word(word, Memory.getLong(key + 8L * word));
        }
        return KeyHash.finish(sum);
    }

    /**
     * Which slots of a set and the next have a tag, a bit each; or failing that, of the two after. Only a guess: nothing protects the
     * reads.
     */
    int matchesFrom(int firstSlot, int tag) {
        int near = matchesInPair(firstSlot, tag);
        return near != 0 ? near : matchesInPair(firstSlot + 2 * Tags.WAYS, tag) << 2 * Tags.WAYS;
    }

    private int matchesInPair(int firstSlot, int tag) {
        return Tags.asBits(Tags.ways(Memory.getLong(tags + firstSlot), tag))
                | Tags.asBits(Tags.ways(Memory.getLong(tags + firstSlot + Tags.WAYS), tag)) << Tags.WAYS;
    }

    /** The first free slot of a set or the next, or some slot. */
    int vacancy(int firstSlot) {
        long word = tags + firstSlot;
        int way = Tags.firstWay(Tags.ways(Memory.getLong(word), Tags.FREE));
        int wayInNext = Tags.firstWay(Tags.ways(Memory.getLong(word + Tags.WAYS), Tags.FREE));
        return firstSlot + way + (wayInNext & -(way >>> 3));
    }

    // An atomic operation waits for every miss before it, so a series of them takes its misses one by one. These plain
    // reads go first, and take them together. They return what they read, for the caller to keep from being optimised
    // away.

    /** Adds the addresses of a slot's tag, overflow count and record to a list for {@link Memory#touch}, and returns its new size. */
    public int listLines(int slot, long[] lines, int size) {
        lines[size] = Tags.wordOf(tags, slot);
        lines[size + 1] = overflow + (slot / Tags.WAYS & -Long.BYTES);
        lines[size + 2] = record(slot);
        return size + 3;
    }

    /** Reads what a search for a hash begins with. */
    public long touchSet(long hash) {
        int set = homeSet(hash, sets);
        return Memory.getLong(tags + (long) set * Tags.WAYS + Tags.WAYS / 2) + Memory.getInt(overflowWord(set));
    }

    /** Reads the record that an insert would take. */
    public long touchVacancy(long hash) {
        return Memory.getLong(record(vacancy(homeSet(hash, sets) * Tags.WAYS)));
    }

    /** Reads what inserting each of several hashes will need: all the sets, and then the records that they point to. */
    public long touchAll(long[] hashes, int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += touchSet(hashes[i]);
        }
        for (int i = 0; i < count; i++) {
            sum += touchVacancy(hashes[i]);
        }
        return sum;
    }

    /** 0 if two keys have the same first two words. */
    static long headsDiffer(long one, long other) {
        return Memory.getLong(one) ^ Memory.getLong(other) | Memory.getLong(one + 8) ^ Memory.getLong(other + 8);
    }

    boolean hasKey(int slot, long key, int words) {
        return headsDiffer(record(slot), key) == 0 && (words == 2 || tailsDiffer(slot, key, words) == 0);
    }

    /** 0 if a slot's key has the same words after the second. */
    long tailsDiffer(int slot, long key, int words) {
        long tail = tail(slot);
        if (words == 3) {
            return wordsDiffer(tail, key, 16);
        }
        long last = KeyHash.lastQuickWord(words);
        long difference = wordsDiffer(tail, key, 16)
                | wordsDiffer(tail, key, 24)
                | wordsDiffer(tail, key, last - 8)
                | wordsDiffer(tail, key, last);
        for (int word = KeyHash.QUICK_WORDS; word < words; word++) {
            difference |= Memory.getLong(keyWord(slot, word)) ^ Memory.getLong(key + 8L * word);
        }
        return difference;
    }

    /** Where a slot's key would start, if its head lay directly before the words that follow it. */
    long tail(int slot) {
        return tails + slot * tailStride;
    }

    private static long wordsDiffer(long one, long other, long at) {
        return Memory.getLong(one + at) ^ Memory.getLong(other + at);
    }

    long tagsOf(int set) {
        return Memory.getLongVolatile(tags + (long) set * Tags.WAYS);
    }

    boolean overflows(int set) {
        return (Memory.getIntVolatile(overflowWord(set)) >>> (set << 3) & 0xff) != 0;
    }

    void addOverflow(int fromSet, int toSet, int delta) {
        for (int set = fromSet; set != toSet; set = nextSet(set)) {
            int word;
            do {
                word = Memory.getIntVolatile(overflowWord(set));
            } while ((word >>> (set << 3) & 0xff) != 0xff
                    && !Memory.casInt(overflowWord(set), word, word + (delta << (set << 3))));
        }
    }

    private long overflowWord(int set) {
        return overflow + (set & -Integer.BYTES);
    }

    int nextSet(int set) {
        return set + 1 == sets ? 0 : set + 1;
    }

    static int homeSet(long hash, int sets) {
        return (int) ((hash >>> 32) * sets >>> 32);
    }
}
