package io.millrace.ports.internal.live.offload;

import io.millrace.hash.internal.Memory;

/**
 * The virtio-net header, in which the kernel and we say what work a frame still needs (virtio 1.2, 5.1.6).
 *
 * <pre>
 *  0       1      2              4               6                8                 10
 *  | flags | type | header bytes | segment bytes | checksum start | checksum offset |
 * </pre>
 */
public final class VnetHeader {
    public static final int BYTES = 10;

    static final int WHOLE = 0;
    static final int TCP_V4 = 1;
    static final int TCP_V6 = 4;
    static final int UDP_DATAGRAMS = 5;

    private static final int NEEDS_CHECKSUM = 1;
    private static final int DATA_VALID = 2;
    private static final int ECN = 0x80;

    private static final int FLAGS = 0;
    private static final int TYPE = FLAGS + 1;
    private static final int HEADER_BYTES = TYPE + 1;
    private static final int SEGMENT_BYTES = HEADER_BYTES + 2;
    private static final int CHECKSUM_START = SEGMENT_BYTES + 2;
    private static final int CHECKSUM_OFFSET = CHECKSUM_START + 2;

    private VnetHeader() {}

    public static boolean needsSegmenting(long at) {
        return type(at) != WHOLE;
    }

    public static boolean needsChecksum(long at) {
        return (Memory.u8(at + FLAGS) & NEEDS_CHECKSUM) != 0;
    }

    /** Whether a card or the kernel has found the checksum right. */
    static boolean isVerified(long at) {
        return (Memory.u8(at + FLAGS) & DATA_VALID) != 0;
    }

    static int type(long at) {
        return Memory.u8(at + TYPE) & ~ECN;
    }

    public static int segmentBytes(long at) {
        return Memory.getChar(at + SEGMENT_BYTES);
    }

    public static int checksumStart(long at) {
        return Memory.getChar(at + CHECKSUM_START);
    }

    public static int checksumOffset(long at) {
        return Memory.getChar(at + CHECKSUM_OFFSET);
    }

    /** Moves the checksum's start, after the frame's link header has grown by this many bytes. */
    public static void shift(long at, int bytes) {
        Memory.putChar(at + CHECKSUM_START, checksumStart(at) + bytes);
    }

    /**
     * Writes the header of a frame that needs no offload. The kernel copies the first {@code linearBytes} into one
     * linear buffer.
     */
    public static void writeFinished(long at, int linearBytes) {
        Memory.putLong(at, 0);
        Memory.putChar(at + HEADER_BYTES, linearBytes);
        Memory.putChar(at + CHECKSUM_OFFSET, 0);
    }

    static void writeOffloaded(long at, int type, int headerBytes, int segmentBytes, int start, int offset) {
        Memory.put8(at + FLAGS, NEEDS_CHECKSUM);
        Memory.put8(at + TYPE, type);
        Memory.putChar(at + HEADER_BYTES, headerBytes);
        Memory.putChar(at + SEGMENT_BYTES, segmentBytes);
        Memory.putChar(at + CHECKSUM_START, start);
        Memory.putChar(at + CHECKSUM_OFFSET, offset);
    }
}
