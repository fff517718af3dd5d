package io.millrace.engine.internal.nat;

import io.millrace.engine.Address;
import io.millrace.parser.internal.Wire;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Which ports of one outside address are taken: a bit each, for TCP, UDP, SCTP and echo ids. Lock-free. */
public final class OutsideAddress {
    static final int NONE = -1;

    private static final int DEAD = Integer.MIN_VALUE;
    private static final int WORDS = 65_536 / Long.SIZE;

    /** Stands for any address that has never been used. Nothing takes its ports. */
    static final OutsideAddress UNUSED = new OutsideAddress(NONE, Address.ipv4(0));

    final int id;
    final Address address;
    private final AtomicLongArray taken = new AtomicLongArray(4 * WORDS);

    /** A bit for each word of {@link #taken} that is full, so that a search of a busy address is short. */
    private final AtomicLongArray full = new AtomicLongArray(4 * WORDS / Long.SIZE);

    /** Whether a change of policy has come since it was made, so that it may be in no pool. It then goes with its last port. */
    volatile boolean retired;

    /** Whether any of its ports has been in the {@link OutsideIndex}. */
    volatile boolean indexed;

    /** Null until a block of it is taken. */
    private final AtomicReference<@Nullable BlockMap> blocks = new AtomicReference<>();

    /** How many ports and blocks are taken or being taken; {@link #DEAD} once it has been forgotten. */
    private final AtomicInteger users = new AtomicInteger();

    OutsideAddress(int id, Address address) {
        this.id = id;
        this.address = address;
    }

    /** Keeps it from being forgotten, until {@link #leave}. False if it has been. */
    boolean enter() {
        return users.getAndIncrement() >= 0;
    }

    /** True if it is now unused. */
    boolean leave() {
        return users.decrementAndGet() == 0;
    }

    /** True, for good, if it is unused. */
    boolean tryKill() {
        users.compareAndSet(0, DEAD);
        return users.get() < 0;
    }

    @Nullable
    BlockMap blocks() {
        return blocks.get();
    }

    /** Allocates at its first use. */
    BlockMap requireBlocks() {
        if (blocks.get() == null) {
            blocks.compareAndSet(null, new BlockMap());
        }
        return Objects.requireNonNull(blocks.get());
    }

    boolean isInBlock(int first, int last) {
        BlockMap map = blocks.get();
        return map != null && map.overlaps(first, last);
    }

    boolean take(int proto, int port) {
        int index = firstWord(proto) + (port >> 6);
        for (long word = taken.get(index); (word >>> port & 1) == 0; word = taken.get(index)) {
            if (taken.compareAndSet(index, word, word | 1L << port)) {
                if ((word | 1L << port) == -1) {
                    markFull(index);
                }
                return true;
            }
        }
        return false;
    }

    public boolean isFree(int proto, int port) {
        return (taken.get(firstWord(proto) + (port >> 6)) >>> port & 1) == 0;
    }

    /** The first free port in a range, or {@link #NONE}. */
    int firstFree(int proto, int from, int to) {
        int port = from;
        while (port <= to) {
            long free = ~taken.get(firstWord(proto) + (port >> 6)) >>> port;
            if (free == 0) {
                port = Long.SIZE * nextWordNotFull(proto, (port >> 6) + 1);
                continue;
            }
            port += Long.numberOfTrailingZeros(free);
            return port <= to ? port : NONE;
        }
        return NONE;
    }

    void free(int proto, int port) {
        int index = firstWord(proto) + (port >> 6);
        if (taken.getAndAdd(index, -(1L << port)) == -1) {
            markNotFull(index);
        }
    }

    /** We mark and then reread the word; {@link #free} writes the word and then unmarks. So no free port stays hidden. */
    private void markFull(int index) {
        full.accumulateAndGet(index >> 6, 1L << index, (marks, bit) -> marks | bit);
        if (taken.get(index) != -1) {
            markNotFull(index);
        }
    }

    private void markNotFull(int index) {
        full.accumulateAndGet(index >> 6, 1L << index, (marks, bit) -> marks & ~bit);
    }

    private int nextWordNotFull(int proto, int from) {
        for (int word = from; word < WORDS; word = (word | 63) + 1) {
            long open = ~full.get(firstWord(proto) + word >> 6) >>> word;
            if (open != 0) {
                return word + Long.numberOfTrailingZeros(open);
            }
        }
        return WORDS;
    }

    private static int firstWord(int proto) {
        return WORDS
                * switch (proto) {
                    case Wire.TCP -> 0;
                    case Wire.UDP -> 1;
                    case Wire.SCTP -> 2;
                    default -> 3;
                };
    }
}
