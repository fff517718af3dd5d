package io.millrace.parser.internal;

/**
 * What {@link QuickParser} found in a frame, packed in a long. The transport is the innermost group's.
 *
 * <pre>
 *  63            47                31         30                23      7                  0
 *  | frame bytes | transport bytes | has more | IP header bytes | shape | transport offset |
 * </pre>
 */
public final class Summary {
    /** For a frame that needs the full parser. Its shape is {@link FrameShape#NONE}. */
    public static final long NONE = -1;

    static final int MAX_FRAME_BYTES = 0xffff;

    /** While it is parsed: the group is of a protocol, or to a UDP port, that the parser looks behind. It makes the shape negative. */
    static final long HAS_MORE = 1L << 31;

    static final int SHAPE_SHIFT = 8;
    static final int IP_HEADER_SHIFT = 24;
    static final int TRANSPORT_BYTES_SHIFT = 32;
    static final int FRAME_BYTES_SHIFT = 48;

    private Summary() {}

    static long of(int shape, int transportAt, int transportBytes, int frameBytes) {
        return (long) (frameBytes << 16 | transportBytes) << TRANSPORT_BYTES_SHIFT
                | (FrameShape.ipHeaderBytes(shape) << IP_HEADER_SHIFT | shape << SHAPE_SHIFT | transportAt);
    }

    /** Whether the frame has been parsed to its end. */
    public static boolean isComplete(long summary) {
        return (int) summary >= 0;
    }

    /** Negative unless it {@link #isComplete}. */
    public static int shape(long summary) {
        return (int) summary < 0 ? (int) summary >> SHAPE_SHIFT : (char) (summary >> SHAPE_SHIFT);
    }

    public static int transportAt(long summary) {
        return (int) summary & 0xff;
    }

    /** By the IP length, so without padding. */
    public static int transportBytes(long summary) {
        return (char) (summary >>> TRANSPORT_BYTES_SHIFT);
    }

    public static int ipBytes(long summary) {
        return FrameShape.ipHeaderBytes(shape(summary)) + transportBytes(summary);
    }

    public static int frameBytes(long summary) {
        return (int) (summary >>> FRAME_BYTES_SHIFT);
    }

    /** For a whole frame, from its innermost group's. */
    static long within(int tunnels, long inner, int frameBytes) {
        return (long) frameBytes << FRAME_BYTES_SHIFT
                | (inner & -1L >>> 16)
                | (long) FrameShape.ofTunnels(tunnels) << SHAPE_SHIFT;
    }
}
