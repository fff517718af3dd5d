package io.millrace.hash.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.agrona.BitUtil;
import org.agrona.UnsafeApi;

/**
 * Large blocks of native memory with one lifetime. Threads enter before they touch them and leave
 * after; {@link #close} refuses new entries, and the last one out frees the blocks.
 *
 * <p>Each thread enters through its own {@link Gate}, so that entering shares no cache line.
 */
public final class Arena {
    private static final long HUGE_PAGE = 2L << 20;

    private final String owner;
    private final List<Long> blocks = new ArrayList<>();
    private final List<Gate> gates = new ArrayList<>();
    private final List<Arena> sections = new ArrayList<>();
    private volatile boolean closed;
    private Runnable lastUse = () -> {};
    private boolean freed;
    private long reservedBytes;

    /** {@code owner} names what is closed, in errors. */
    public Arena(String owner) {
        Memory.requireAccess();
        this.owner = owner;
    }

    /** Not zeroed, so the system commits a page only when it is first written. A thread that is in may ask after a close. */
    public synchronized long reserve(long bytes) {
        if (freed) {
            throw closedError();
        }
        long alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : 128;
        long block;
        try {
            block = UnsafeApi.allocateMemory(
                    BitUtil.align(bytes, alignment) + alignment); // so that its end has a huge page too
        } catch (OutOfMemoryError e) {
            long needed = reservedBytes + bytes;
            close();
            throw new IllegalStateException(
                    "the system refused memory for the %s, which needs over %,d MiB; lower its capacity"
                            .formatted(owner, needed >> 20),
                    e);
        }
        blocks.add(block);
        reservedBytes += bytes;
        return (block + alignment - 1) & -alignment;
    }

    public long reserveZeroed(long bytes) {
        long address = reserve(bytes);
        Memory.fill(address, bytes, 0);
        return address;
    }

    /** Blocks that may be freed sooner than the rest, by closing the section once no thread can reach them. */
    public synchronized Arena section() {
        if (closed) {
            throw closedError();
        }
        sections.removeIf(Arena::isClosed);
        Arena section = new Arena(owner);
        sections.add(section);
        return section;
    }

    public synchronized long reservedBytes() {
        return reservedBytes
                + sections.stream()
                        .filter(section -> !section.closed)
                        .mapToLong(Arena::reservedBytes)
                        .sum();
    }

    public synchronized Gate newGate() {
        if (closed) {
            throw closedError();
        }
        Gate gate = new Gate();
        gates.add(gate);
        return gate;
    }

    /** Sets what the last thread out does once, while the blocks are still there and no other thread can enter. */
    public synchronized void beforeFreeing(Runnable action) {
        lastUse = action;
    }

    public void close() {
        closed = true;
        freeIfEmpty();
    }

    public boolean isClosed() {
        return closed;
    }

    private synchronized void freeIfEmpty() {
        if (!freed && gates.stream().allMatch(gate -> gate.get() == 0)) {
            freed = true;
            try {
                lastUse.run();
            } finally {
                blocks.forEach(UnsafeApi::freeMemory);
                blocks.clear();
                sections.forEach(Arena::close);
            }
        }
    }

    private IllegalStateException closedError() {
        return new IllegalStateException("the " + owner + " is closed");
    }

    /** One thread's way in. It also catches two threads, or a callback, using one handle at once. */
    @SuppressWarnings({"serial", "UnusedVariable"})
    public final class Gate extends AtomicInteger {
        private long pad1, pad2, pad3, pad4, pad5, pad6, pad7;

        private Gate() {}

        public void enter() {
            // We write the gate and then read "closed"; close() writes "closed" and then reads the gates. All four are
            // volatile, so one side sees the other. Tested by ArenaTest.
            if (!compareAndSet(0, 1)) {
                throw new IllegalStateException("this handle on the " + owner
                        + " is in use; each thread needs its own, and a callback must not use it");
            }
            if (closed) {
                leave();
                throw closedError();
            }
        }

        public void leave() {
            set(0);
            if (closed) {
                freeIfEmpty();
            }
        }
    }
}
