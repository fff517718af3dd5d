package io.millrace.ports.internal.live.vhost;

import static io.millrace.ports.PortQueue.HEADROOM;

import io.millrace.ports.internal.live.linux.Mapping;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.offload.VnetHeader;

/**
 * Frames in our own memory, on their way from a guest or to one. The guest cannot change them, so they can be parsed.
 *
 * <pre>
 *  | headroom ... vnet header | num_buffers | frame | padding to a cache line | headroom ...
 * </pre>
 */
public final class FrameList {
    public static final int CAPACITY = 256;
    /** The vnet header and {@code num_buffers}, which lie just before each frame. */
    public static final int HEADER_BYTES = VnetHeader.BYTES + Short.BYTES;

    /** Holds a burst of jumbo frames. Only the pages that are used become resident. */
    private static final int BYTES = 1 << 20;

    private static final int LINE = 64;

    final int maxFrameBytes;

    private final Mapping memory;
    private final int[] offsets = new int[CAPACITY];
    private final int[] lengths = new int[CAPACITY];
    private int size;
    private int used;

    public FrameList(int maxFrameBytes, Resources owner) throws SystemException {
        this.maxFrameBytes = maxFrameBytes;
        memory = owner.add(Mapping.anonymous(BYTES));
    }

    /** Whether a frame of any length can be written at {@link #nextFrame}. */
    public boolean hasRoom() {
        return size < CAPACITY && used + HEADROOM + maxFrameBytes < BYTES;
    }

    public long nextFrame() {
        return memory.address + used + HEADROOM;
    }

    /** Adds the frame that was written at {@link #nextFrame}. */
    public void add(int length) {
        offsets[size] = used + HEADROOM;
        lengths[size++] = length;
        used += (HEADROOM + length + LINE - 1) & -LINE;
    }

    public int size() {
        return size;
    }

    public long frame(int index) {
        return memory.address + offsets[index];
    }

    public int length(int index) {
        return lengths[index];
    }

    /** Whether the last frame needs segmenting. */
    public boolean endsOffloaded() {
        return size > 0 && VnetHeader.needsSegmenting(frame(size - 1) - HEADER_BYTES);
    }

    /** Empties the list, but keeps its frames' bytes until {@link #clear}. */
    public void forget() {
        size = 0;
    }

    public void clear() {
        size = 0;
        used = 0;
    }
}
