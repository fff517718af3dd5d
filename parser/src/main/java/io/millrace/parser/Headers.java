package io.millrace.parser;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Packet;
import java.lang.ref.Reference;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Parser} found in one packet: a status, and up to three header groups. The parser owns and reuses it, on
 * its own thread.
 *
 * <p>It reads the packet in place. Once the burst has been cleared or processed, every method here and in {@link
 * HeaderGroup} throws {@link IllegalStateException} until the next parse. Adding to the burst may have the same effect.
 */
public final class Headers {
    public static final int MAX_GROUPS = Packet.MAX_GROUPS;

    private final Packet packet = new Packet();
    private final HeaderGroup[] groups = new HeaderGroup[MAX_GROUPS];
    private @Nullable Frames frames;
    private int version;
    private int port;

    Headers() {
        for (int index = 0; index < MAX_GROUPS; index++) {
            groups[index] = new HeaderGroup(this, packet.groups[index]);
        }
    }

    public ParseStatus status() {
        return packet().status;
    }

    /** The id of the port that the packet arrived on. */
    public int ingress() {
        requireCurrent();
        return port;
    }

    /** From 0, for a packet that ends inside its first header, to {@link #MAX_GROUPS}. */
    public int groupCount() {
        return packet().depth;
    }

    /**
     * Group 0 is the outermost.
     *
     * @throws IndexOutOfBoundsException if the packet has no such group
     */
    public HeaderGroup group(int index) {
        return groups[Objects.checkIndex(index, groupCount())];
    }

    /**
     * The last group.
     *
     * @throws IndexOutOfBoundsException if there is none, which only a malformed packet can cause
     */
    public HeaderGroup innermost() {
        return group(groupCount() - 1);
    }

    /** Only for the package's own use, and at once: its address is good only while this view is. */
    Packet packet() {
        requireCurrent();
        return packet;
    }

    void parse(Frames source, int index) {
        if (frames != source) { // spares the collector's write barrier
            frames = source;
        }
        version = source.version;
        long descriptor = source.descriptor(index);
        port = Descriptor.port(descriptor);
        Descriptor.load(descriptor, packet);
        packet.parse();
        Reference.reachabilityFence(source);
    }

    void detach() {
        frames = null;
    }

    void requireCurrent() {
        if (frames == null || frames.version != version) {
            throw new IllegalStateException("the burst has changed since it was parsed; parse it again");
        }
    }

    // The offsets below are ones that the parse has checked. The fences keep the burst's memory until it is read.

    int u8(int offset) {
        int value = Memory.u8(packet().address + offset);
        Reference.reachabilityFence(this);
        return value;
    }

    int u16(int offset) {
        int value = Memory.u16(packet().address + offset);
        Reference.reachabilityFence(this);
        return value;
    }

    long u32(int offset) {
        long value = Memory.u32(packet().address + offset);
        Reference.reachabilityFence(this);
        return value;
    }
}
