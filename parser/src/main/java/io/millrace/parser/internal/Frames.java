package io.millrace.parser.internal;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Burst;
import java.lang.invoke.MethodHandles;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The inside of a {@link Burst}: its descriptors, and the memory that they point into.
 *
 * <p>Packets in native memory are used where they lie. Those on the Java heap, and those that the engine hands out, are
 * copied to a staging area that the burst owns, which grows to fit and is then reused.
 */
public final class Frames {
    private static final int FIRST_STAGING_BYTES = 1 << 16;

    @SuppressWarnings("NullAway.Init") // set by Burst's static initialiser, which ours runs
    private static Function<Burst, Frames> access;

    static {
        try {
            MethodHandles.lookup().ensureInitialized(Burst.class);
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
    }

    private final Scratch descriptors;
    /** The address of the first descriptor. */
    public final long first;

    public final int capacity;
    public int size;
    /** Changes whenever the packets may have, so that a stale view can refuse to read. */
    public int version;
    /** While a worker has it, so that a layer or callback cannot take the packets' memory away. */
    public boolean busy;
    /** The port, link and headroom of the packets added next; see {@link Descriptor#origin}. */
    public int origin;

    /** Keeps each packet's direct buffer from being collected while its address is in use. */
    private final @Nullable Object[] owners;

    private final byte[] @Nullable [] heapArrays;
    private final int[] arrayBases;
    private final long[] times;
    /** Which packets have a time of their own, a bit each. */
    private long timedPackets;

    private long stagedPackets;
    private @Nullable Scratch staging;
    private int stagedBytes;

    public Frames(int capacity) {
        this.capacity = capacity;
        descriptors = new Scratch(capacity * Descriptor.BYTES);
        first = descriptors.address;
        times = new long[capacity];
        owners = new Object[capacity];
        heapArrays = new byte[capacity][];
        arrayBases = new int[capacity];
    }

    public static void grantAccess(Function<Burst, Frames> accessor) {
        access = accessor;
    }

    public static Frames of(Burst burst) {
        return access.apply(burst);
    }

    public long descriptor(int index) {
        return first + (long) index * Descriptor.BYTES;
    }

    public void requireNotBusy() {
        if (busy) {
            throw new IllegalStateException("the burst is being processed; a layer or callback must not use it");
        }
    }

    public void clear() {
        requireNotBusy();
        size = 0;
        timedPackets = 0;
        version++;
        if (stagedPackets != 0) {
            stagedPackets = 0;
            stagedBytes = 0;
            Arrays.fill(heapArrays, null);
        }
    }

    /** Adds a packet at {@code base + offset}. */
    public int addNative(long base, int offset, int length, int origin) {
        int index = nextIndex();
        Descriptor.init(descriptor(index), base + offset, length, origin, base);
        size = index + 1;
        return index;
    }

    public void setTime(int index, long nanos) {
        times[index] = nanos;
        timedPackets |= 1L << index;
    }

    /** {@link Long#MIN_VALUE} for a packet that has none of its own. */
    public long time(int index) {
        return (timedPackets >>> index & 1) != 0 ? times[index] : Long.MIN_VALUE;
    }

    /** The first packet from {@code index} on whose own time is after {@code nanos}, or the size. */
    public int firstAfter(long nanos, int index) {
        for (long rest = timedPackets >>> index << index; rest != 0; rest &= rest - 1) {
            if (times[Long.numberOfTrailingZeros(rest)] > nanos) {
                return Long.numberOfTrailingZeros(rest);
            }
        }
        return size;
    }

    public void keepAlive(int index, @Nullable Object owner) {
        if (owners[index] != owner) { // spares the collector's write barrier
            owners[index] = owner;
        }
    }

    /** Adds a packet at {@code array[arrayBase + offset]}; {@link #writeBack} returns edits to it. */
    public int addHeap(byte[] array, int arrayBase, int offset, int length, int origin) {
        int index = addStaged(offset, length, origin);
        long address = Descriptor.address(descriptor(index));
        Memory.copy(array, arrayBase + offset, address, length);
        heapArrays[index] = array;
        arrayBases[index] = arrayBase;
        return index;
    }

    /** Adds a copy of a packet, which the burst owns. */
    public int addCopy(long address, int length, int origin) {
        int index = addStaged(0, length, origin);
        Memory.copy(address, Descriptor.address(descriptor(index)), length);
        return index;
    }

    /** Copies edited packets back to the heap arrays that they came from. */
    public void writeBack() {
        for (long rest = stagedPackets; rest != 0; rest &= rest - 1) {
            int index = Long.numberOfTrailingZeros(rest);
            byte[] array = heapArrays[index];
            if (array != null) {
                long at = descriptor(index);
                int start = arrayBases[index] + Descriptor.offset(at);
                Objects.checkFromIndexSize(start, Descriptor.length(at), array.length);
                Memory.copy(Descriptor.address(at), array, start, Descriptor.length(at));
            }
        }
    }

    private int addStaged(int offset, int length, int origin) {
        int index = nextIndex();
        int headroom = origin >>> 16;
        long address = stage(headroom + length) + headroom;
        stagedPackets |= 1L << index;
        return addNative(address - offset, offset, length, origin);
    }

    private long stage(int bytes) {
        requireNotBusy();
        Scratch area = staging;
        if (area == null || area.buffer().capacity() - stagedBytes < bytes) {
            area = grow(Math.max(FIRST_STAGING_BYTES, 2 * (stagedBytes + bytes)));
        }
        long address = area.address + stagedBytes;
        stagedBytes += bytes;
        return address;
    }

    private Scratch grow(int bytes) {
        Scratch larger = new Scratch(bytes);
        Scratch old = staging;
        if (old != null) {
            Memory.copy(old.address, larger.address, stagedBytes);
            for (long rest = stagedPackets; rest != 0; rest &= rest - 1) {
                Descriptor.move(descriptor(Long.numberOfTrailingZeros(rest)), larger.address - old.address);
            }
            Reference.reachabilityFence(old);
        }
        staging = larger;
        version++;
        return larger;
    }

    private int nextIndex() {
        int index = size;
        if (index >= capacity) {
            throw new IllegalStateException("the burst is full at " + capacity + " packets; process and clear it");
        }
        return index;
    }
}
