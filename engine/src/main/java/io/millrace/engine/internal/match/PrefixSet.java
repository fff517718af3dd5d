package io.millrace.engine.internal.match;

import io.millrace.engine.AddressSet;
import io.millrace.engine.Prefix;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A hash table of prefixes, with linear probing. A lookup tries each length that is in use. Writers take a lock, and
 * readers none: a prefix never moves within a table, a removed one leaves a mark, and a table that fills up is replaced
 * whole.
 */
@SuppressWarnings("ReferenceEquality") // the mark is known by identity
public final class PrefixSet implements AddressSet {
    private static final Prefix REMOVED = Prefix.of("::");
    private static final int MIN_SLOTS = 8;

    public final SetWatchers watchers = new SetWatchers();

    private final String name;
    private final boolean frozen;
    /** Entries may come from a feed of strangers' addresses, who must not be able to make them collide. */
    private final long seed = ThreadLocalRandom.current().nextLong() | 1;

    private final Lengths ipv4 = new Lengths(32);
    private final Lengths ipv6 = new Lengths(128);
    private volatile AtomicReferenceArray<@Nullable Prefix> slots = new AtomicReferenceArray<>(MIN_SLOTS);
    private int size;
    /** Slots that hold a prefix or a mark. At most half do, so every probe ends. */
    private int occupied;

    public PrefixSet(String name, List<Prefix> prefixes, boolean frozen) {
        this.name = Objects.requireNonNull(name);
        this.frozen = frozen;
        prefixes.forEach(this::insert);
    }

    public boolean isFrozen() {
        return frozen;
    }

    @Override
    public AddressSet frozen() {
        return frozen ? this : new PrefixSet(name, prefixes(), true);
    }

    @Override
    public boolean add(Prefix prefix) {
        requireChangeable();
        return tellIf(insert(prefix), prefix);
    }

    @Override
    public boolean remove(Prefix prefix) {
        requireChangeable();
        return tellIf(delete(prefix), prefix);
    }

    @Override
    public boolean contains(int version, long high, long low) {
        Lengths lengths = lengthsOf(version);
        for (int length : lengths.inUse) {
            int hostBits = lengths.bits - length;
            if (find(slots, version, high & ~Range.ones(hostBits - Long.SIZE), low & ~Range.ones(hostBits), length)
                    >= 0) {
                return true;
            }
        }
        return false;
    }

    @Override
    public synchronized int size() {
        return size;
    }

    @Override
    public synchronized List<Prefix> prefixes() {
        List<Prefix> held = new ArrayList<>(size);
        for (int slot = 0; slot < slots.length(); slot++) {
            Prefix prefix = slots.get(slot);
            if (prefix != null && prefix != REMOVED) {
                held.add(prefix);
            }
        }
        return held;
    }

    @Override
    public String toString() {
        return "$" + name;
    }

    private synchronized boolean insert(Prefix prefix) {
        if (find(slots, prefix) >= 0) {
            return false;
        }
        if (size == MAX_PREFIXES) {
            throw new IllegalStateException(
                    "the set %s has %d prefixes, which is the most; remove some first".formatted(name, size));
        }
        if (2 * (occupied + 1) > slots.length()) {
            rebuild();
        }
        slots.set(~find(slots, prefix), prefix);
        size++;
        occupied++;
        lengthsOf(prefix.address().version()).count(prefix.length(), 1);
        return true;
    }

    private synchronized boolean delete(Prefix prefix) {
        int slot = find(slots, prefix);
        if (slot >= 0) {
            slots.set(slot, REMOVED);
            size--;
            lengthsOf(prefix.address().version()).count(prefix.length(), -1);
        }
        return slot >= 0;
    }

    /** The new table is at most a third full, so the changes before the next one pay for it. */
    private void rebuild() {
        var next = new AtomicReferenceArray<@Nullable Prefix>(Math.max(MIN_SLOTS, 2 * Integer.highestOneBit(3 * size)));
        prefixes().forEach(prefix -> next.setPlain(~find(next, prefix), prefix));
        occupied = size;
        slots = next;
    }

    private int find(AtomicReferenceArray<@Nullable Prefix> table, Prefix prefix) {
        return find(
                table,
                prefix.address().version(),
                prefix.address().high(),
                prefix.address().low(),
                prefix.length());
    }

    /** The prefix's slot, or else the complement of the empty slot at which the search ended. */
    private int find(AtomicReferenceArray<@Nullable Prefix> table, int version, long high, long low, int length) {
        int mask = table.length() - 1;
        for (int slot = (int) mix(mix(mix(seed + length) + high) + low) & mask; ; slot = slot + 1 & mask) {
            Prefix held = table.get(slot);
            if (held == null) {
                return ~slot;
            }
            if (held != REMOVED && held.length() == length && held.contains(version, high, low)) {
                return slot;
            }
        }
    }

    private static long mix(long value) {
        long mixed = (value ^ value >>> 32) * 0x9e3779b97f4a7c15L;
        return mixed ^ mixed >>> 29;
    }

    private Lengths lengthsOf(int version) {
        return version == 4 ? ipv4 : ipv6;
    }

    private boolean tellIf(boolean changed, Prefix prefix) {
        if (changed) {
            watchers.tell(prefix);
        }
        return changed;
    }

    private void requireChangeable() {
        if (frozen) {
            throw new IllegalStateException("the set %s is frozen".formatted(name));
        }
    }

    /** How many prefixes of one family have each length. */
    private static final class Lengths {
        final int bits;
        volatile int[] inUse = {};
        private final int[] counts;

        Lengths(int bits) {
            this.bits = bits;
            counts = new int[bits + 1];
        }

        void count(int length, int change) {
            counts[length] += change;
            if (counts[length] == 0 || counts[length] == change) {
                inUse = IntStream.rangeClosed(0, bits)
                        .filter(used -> counts[used] > 0)
                        .toArray();
            }
        }
    }
}
