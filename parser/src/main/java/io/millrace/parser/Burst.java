package io.millrace.parser;

import io.millrace.hash.internal.Buffers;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.agrona.BufferUtil;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.agrona.UnsafeApi;

/**
 * A batch of packets in the caller's memory, and afterwards their verdicts. One thread uses a burst at a time, and
 * reuses it: {@link #clear}, add, process, read.
 *
 * <p>Packets in native memory are read and edited where they lie, and must stay mapped until the burst is cleared.
 * Packets on the Java heap are copied in when added, and copied back when processed. Packets must not overlap.
 *
 * <p>{@link #from}, {@link #link(Link)} and {@link #headroom} describe the packets added after them, and outlast
 * {@link #clear}. A method that takes an index throws {@link IndexOutOfBoundsException} if there is no such packet.
 */
public final class Burst {
    public static final int MAX_CAPACITY = 64;
    /** Room for the largest frames that segmentation offload makes. */
    public static final int MAX_PACKET_BYTES = 1 << 20;

    static {
        Frames.grantAccess(burst -> burst.frames);
    }

    private final Frames frames;
    private int port;
    private Link link = Link.ETHERNET;
    private int headroom;

    /** Room for 32 packets. */
    public Burst() {
        this(32);
    }

    /** Room for 1 to {@link #MAX_CAPACITY} packets; any other number is an {@link IllegalArgumentException}. */
    public Burst(int capacity) {
        frames = new Frames(requireInRange("capacity", capacity, 1, MAX_CAPACITY));
    }

    /** The port that the next packets arrived on, and with it their link type. At first: port 0, Ethernet. Only its id is
     * kept, so it must be a port of the engine that gets the burst. */
    public Burst from(Ingress ingress) {
        port = requireInRange("port id", ingress.id(), 0, Descriptor.MAX_PORT);
        return link(ingress.link());
    }

    /** What the next packets start with, where that differs from their port's. */
    public Burst link(Link next) {
        link = Objects.requireNonNull(next);
        frames.origin = Descriptor.origin(port, link, headroom);
        return this;
    }

    /** How many bytes before each of the next packets are free for it to grow into. At first 0. */
    public Burst headroom(int bytes) {
        headroom = requireInRange("headroom", bytes, 0, Descriptor.MAX_HEADROOM);
        return link(link);
    }

    public Burst clear() {
        frames.clear();
        return this;
    }

    /**
     * Adds a packet, and returns its index. This holds for the other forms too.
     *
     * @throws IndexOutOfBoundsException if the packet or its headroom leaves the buffer
     * @throws IllegalArgumentException if the buffer is read-only, or the packet is over {@link #MAX_PACKET_BYTES}
     * @throws IllegalStateException if the burst is full
     */
    public int add(DirectBuffer buffer, int offset, int length) {
        requireInside(offset, length, buffer.capacity());
        ByteBuffer owner = buffer.byteBuffer();
        if (owner != null) {
            requireWritable(owner);
        }
        byte[] array = buffer.byteArray();
        if (array != null) {
            int arrayBase = (int) (buffer.addressOffset() - BufferUtil.ARRAY_BASE_OFFSET);
            Objects.checkFromIndexSize(arrayBase + offset, length, array.length);
            return frames.addHeap(array, arrayBase, offset, length, frames.origin);
        }
        int index = frames.addNative(buffer.addressOffset(), offset, length, frames.origin);
        frames.keepAlive(index, owner);
        return index;
    }

    /** {@code offset} is absolute; the buffer's position and limit are neither used nor changed. */
    public int add(ByteBuffer buffer, int offset, int length) {
        requireInside(offset, length, buffer.capacity());
        requireWritable(buffer);
        if (!buffer.isDirect()) {
            return frames.addHeap(buffer.array(), buffer.arrayOffset(), offset, length, frames.origin);
        }
        int index = frames.addNative(BufferUtil.address(buffer), offset, length, frames.origin);
        frames.keepAlive(index, buffer);
        return index;
    }

    public int add(byte[] array, int offset, int length) {
        requireInside(offset, length, array.length);
        return frames.addHeap(array, 0, offset, length, frames.origin);
    }

    /** The caller promises that the packet and its headroom are writable memory. */
    public int addNative(long address, int length) {
        return frames.addNative(address, 0, requireLength(length), frames.origin);
    }

    /** Gives a packet its own time, as a capture does. It counts where it is later than the time of the call. */
    public void setTime(int index, long nanos) {
        frames.setTime(Objects.checkIndex(index, frames.size), nanos);
    }

    /** Says that a capture cut the packet short, so that its headers may state more than is there. */
    public void setWireLength(int index, int bytes) {
        long at = descriptor(index);
        int length = Descriptor.length(at);
        Descriptor.setMissing(at, Math.max(length, Math.min(bytes, MAX_PACKET_BYTES)) - length);
    }

    public int size() {
        return frames.size;
    }

    public boolean isFull() {
        return frames.size == frames.capacity;
    }

    public Verdict verdict(int index) {
        return Descriptor.verdictOf(result(index));
    }

    /**
     * The id of the port that a packet leaves on.
     *
     * @throws IllegalStateException unless it is forwarded
     */
    public int egress(int index) {
        return Descriptor.egressOf(result(index, Verdict.FORWARD));
    }

    /**
     * Why a packet was dropped.
     *
     * @throws IllegalStateException unless it was
     */
    public DropReason dropReason(int index) {
        return Descriptor.reasonOf(result(index, Verdict.DROP));
    }

    /** The id of the port that a packet arrived on. */
    public int ingress(int index) {
        return Descriptor.port(descriptor(index));
    }

    /** What a packet now starts with. */
    public Link linkOf(int index) {
        return Descriptor.isEthernet(descriptor(index)) ? Link.ETHERNET : Link.IP;
    }

    /** Where a packet now starts in its buffer; for one added by address, how far its start has moved. */
    public int offset(int index) {
        return Descriptor.offset(descriptor(index));
    }

    public int length(int index) {
        return Descriptor.length(descriptor(index));
    }

    /** The length, with whatever a capture cut off. */
    public int wireLength(int index) {
        return Descriptor.wireLength(descriptor(index));
    }

    /** The time given to {@link #setTime}, or for a polled packet its time of leaving; else {@link Long#MIN_VALUE}. */
    public long timeNanos(int index) {
        return frames.time(Objects.checkIndex(index, frames.size));
    }

    /** Copies a packet out, and returns its length. This is how to read the packets that a poll hands back. */
    public int copyTo(int index, MutableDirectBuffer to, int offset) {
        long at = descriptor(index);
        int length = Descriptor.length(at);
        Buffers.requireWritable(to, offset, length);
        UnsafeApi.copyMemory(null, Descriptor.address(at), to.byteArray(), to.addressOffset() + offset, length);
        Reference.reachabilityFence(to);
        Reference.reachabilityFence(frames);
        return length;
    }

    /** As the other form. {@code offset} is absolute; the buffer's position and limit are neither used nor changed. */
    public int copyTo(int index, ByteBuffer to, int offset) {
        long at = descriptor(index);
        int length = Descriptor.length(at);
        Objects.checkFromIndexSize(offset, length, to.capacity());
        requireWritable(to);
        if (to.isDirect()) {
            Memory.copy(Descriptor.address(at), BufferUtil.address(to) + offset, length);
        } else {
            Memory.copy(Descriptor.address(at), to.array(), to.arrayOffset() + offset, length);
        }
        Reference.reachabilityFence(to);
        Reference.reachabilityFence(frames);
        return length;
    }

    /** A packet's bytes in a new array, for tests and logs. */
    public byte[] toArray(int index) {
        long at = descriptor(index);
        byte[] bytes = new byte[Descriptor.length(at)];
        Memory.copy(Descriptor.address(at), bytes, 0, bytes.length);
        Reference.reachabilityFence(frames);
        return bytes;
    }

    private long descriptor(int index) {
        return frames.descriptor(Objects.checkIndex(index, frames.size));
    }

    private int result(int index) {
        return Descriptor.result(descriptor(index));
    }

    private int result(int index, Verdict expected) {
        int result = result(index);
        if (!Descriptor.hasVerdict(result, expected)) {
            throw new IllegalStateException(
                    "packet %d has the verdict %s, not %s".formatted(index, Descriptor.verdictOf(result), expected));
        }
        return result;
    }

    private void requireInside(int offset, int length, int capacity) {
        if (offset < headroom || offset > capacity - requireLength(length)) {
            throw new IndexOutOfBoundsException("a packet of %d bytes at %d, with %d of headroom, leaves a buffer of %d"
                    .formatted(length, offset, headroom, capacity));
        }
    }

    private static void requireWritable(ByteBuffer buffer) {
        if (buffer.isReadOnly()) {
            throw new IllegalArgumentException("the buffer is read-only, and packets are edited in place; copy it");
        }
    }

    private static int requireLength(int length) {
        return requireInRange("a packet's length", length, 0, MAX_PACKET_BYTES);
    }

    private static int requireInRange(String name, int value, int min, int max) {
        if (value < min || value > max) {
            throw new IllegalArgumentException("%s must be %d to %d, not %d".formatted(name, min, max, value));
        }
        return value;
    }
}
