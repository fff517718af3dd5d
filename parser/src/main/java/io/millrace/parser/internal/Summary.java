package io.millrace.parser.internal;

/**
 * What {@link QuickParser} found in a frame, packed in a long. The transport is the innermost group's.
 *
 * <pre>
 *  63            47                31      7                  0
 *  | frame bytes | transport bytes | shape | transport offset |
 * </pre>
 */
public final class Summary {
    /** For a frame that needs the full parser. Its shape is {@link FrameShape#NONE}. */
    public static final long NONE = -1;

    static final int MAX_FRAME_BYTES = 0xffff;

    /** While it is parsed: the group is UDP to a port that the parser looks behind. It makes the shape negative. */
    static final long HAS_MORE = 1L << 31;

    private Summary() {}

    static long of(int shape, int transportAt, int transportBytes, int frameBytes) {
        return (long) (frameBytes << 16 | transportBytes) << 32 | (shape << 8 | transportAt);
    }

    /** Negative unless the frame has been parsed to its end. */
    public static int shape(long summary) {
        return (int) summary >> 8;
    }

    public static int transportAt(long summary) {
        return (int) summary & 0xff;
    }

    /** By the IP length, so without padding. */
    public static int transportBytes(long summary) {
        return (char) (summary >>> 32);
    }

    public static int ipBytes(long summary) {
        return FrameShape.ipHeaderBytes(shape(summary)) + transportBytes(summary);
    }

    public static int frameBytes(long summary) {
        return (int) (summary >>> 48);
    }

    /** For a whole frame, from its innermost group's. */
    static long within(int tunnels, long inner, int frameBytes) {
        return (long) frameBytes << 48 | (inner & -1L >>> 16) | (long) FrameShape.ofTunnels(tunnels) << 8;
    }
}
