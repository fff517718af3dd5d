package io.millrace.ports.internal.live.vhost;

import io.millrace.hash.internal.Memory;
import java.lang.invoke.VarHandle;

/**
 * The device's side of a split virtqueue (virtio 1.2, 2.7). Every method touches the guest's memory, so the rules of
 * {@link PageFaults} apply.
 *
 * <pre>
 *  available:  | flags, 2 | index, 2 | head, 2 | head ...
 *  used:       | flags, 2 | index, 2 | head, 4 | bytes written, 4 | head ...
 * </pre>
 *
 * <p>We use buffers in order, and hold none between calls. So one position serves both rings, and the used index is all
 * that a later back end needs to go on from where we were.
 */
final class SplitRing {
    /** Where the front end has put a ring's three parts, as addresses in its own process. */
    record Addresses(long descriptors, long used, long available) {}

    private static final int FLAGS = 0;
    private static final int INDEX = FLAGS + Short.BYTES;
    private static final int ENTRIES = INDEX + Short.BYTES;
    private static final int USED_ENTRY_BYTES = 2 * Integer.BYTES;
    private static final int NO_INTERRUPT = 1;
    private static final int NO_NOTIFY = 1;
    private static final int INDEX_MASK = 0xffff;
    private static final int PREFETCHED = 64;
    /** The header, and a frame of the least length. */
    private static final int PREFETCHED_BYTES = FrameList.HEADER_BYTES + 60;

    final Chain chain;

    private final long available;
    private final long used;
    private final int mask;
    private final long scratch;
    private final long[] lines = new long[2 * PREFETCHED];
    private int position;

    @SuppressWarnings("unused") // storing it keeps the compiler from dropping the reads
    private long touched;

    /** {@code scratch} is two bytes of our own memory. Call {@link #resume} next. */
    SplitRing(GuestMemory memory, Addresses at, int size, long scratch) throws RingFault {
        long descriptors = memory.findRing(at.descriptors, (long) size * Chain.DESCRIPTOR_BYTES, Long.BYTES);
        available = memory.findRing(at.available, ENTRIES + (long) size * Short.BYTES, Short.BYTES);
        used = memory.findRing(at.used, ENTRIES + (long) size * USED_ENTRY_BYTES, Integer.BYTES);
        chain = new Chain(memory, descriptors, size);
        mask = size - 1;
        this.scratch = scratch;
    }

    /**
     * Goes on from the used index. SET_VRING_BASE should say the same, but a front end that has lost its back end cannot
     * know the position, and DPDK then sends 0.
     */
    void resume() {
        position = Memory.getChar(used + INDEX);
    }

    int position() {
        return position & INDEX_MASK;
    }

    /**
     * How many chains wait. A result of 0 also proves that the read did not fault, which saves an idle worker the call
     * of {@link PageFaults#raisePending}: a copy that faults leaves the scratch as it was, saying 1.
     */
    int waiting() throws RingFault {
        Memory.putChar(scratch, position + 1);
        Memory.copy(available + INDEX, scratch, Short.BYTES);
        // Whoever sees the index sees the chains before it: this pairs with the driver's barrier (2.7.13.3.1).
        VarHandle.acquireFence();
        int waiting = (Memory.getChar(scratch) - position) & INDEX_MASK;
        if (waiting > mask + 1) {
            throw RingFault.OVERRUN;
        }
        return waiting;
    }

    /** The first descriptor of the {@code nth} waiting chain. */
    int head(int nth) throws RingFault {
        int claimed = Memory.getChar(available + ENTRIES + (long) ((position + nth) & mask) * Short.BYTES);
        int head = claimed & mask;
        if (head != claimed) {
            throw RingFault.BAD_INDEX;
        }
        return head;
    }

    /**
     * Reads the descriptors of the first waiting chains, and then the start of their buffers, so that those cache misses
     * overlap. The guest's core has just had those lines, and one by one they took about half of all the time in {@code
     * bench/vhost}.
     */
    void prefetch(int chains) throws RingFault {
        int count = Math.min(chains, PREFETCHED);
        for (int i = 0; i < count; i++) {
            lines[i] = chain.descriptor(head(i));
        }
        touched += Memory.touch(lines, count);
        int found = 0;
        for (int i = 0; i < count; i++) {
            long buffer = chain.peek(head(i), PREFETCHED_BYTES);
            if (buffer != GuestMemory.NULL) {
                lines[found++] = buffer;
                lines[found++] = buffer + PREFETCHED_BYTES - Long.BYTES;
            }
        }
        touched += Memory.touch(lines, found);
    }

    /** Prepares the return of the {@code nth} waiting chain. */
    void setUsed(int nth, int head, int bytesWritten) {
        long entry = used + ENTRIES + (long) ((position + nth) & mask) * USED_ENTRY_BYTES;
        long value = (long) bytesWritten << Integer.SIZE | head;
        // A driver that uses buffers in order often has the same entry as a lap ago, and can then keep its cache line.
        if (Memory.getLong(entry) != value) {
            Memory.putLong(entry, value);
        }
    }

    /** Returns so many chains to the guest. The result is whether it wants an interrupt. */
    boolean publish(int chains) {
        position += chains;
        // The guest must see the entries and the frames before the index (2.7.8.2).
        VarHandle.releaseFence();
        Memory.putChar(used + INDEX, position);
        // The driver clears its flag and then reads the index. We do the opposite, so one of us sees the other's write.
        VarHandle.fullFence();
        return (Memory.getChar(available + FLAGS) & NO_INTERRUPT) == 0;
    }

    void suppressKicks() {
        Memory.putChar(used + FLAGS, NO_NOTIFY);
    }

    /** A chain that a later {@link #waiting} misses will be kicked (2.7.13.4.1). */
    void askForKicks() {
        Memory.putChar(used + FLAGS, 0);
        VarHandle.fullFence();
    }
}
