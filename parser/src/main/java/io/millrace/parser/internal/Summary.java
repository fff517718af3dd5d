package io.millrace.parser.internal;

/**
 * What {@link QuickParser} found in a frame, packed in a long. The transport is the innermost group's.
 *
 * <pre>
 *  63            47                31                 15      0
 *  | frame bytes | transport bytes | transport offset | shape |
 * </pre>
 */
public final class Summary {
    /** For a frame that needs the full parser. Its shape is {@link FrameShape#NONE}. */
    public static final long NONE = -1;

    static final int MAX_FRAME_BYTES = 0xffff;

    /** While it is parsed: the group is UDP to a port that the parser looks behind. It makes the shape negative. */
    static final int HAS_MORE = 0x8000;

    private Summary() {}

    static long of(int shape, int transportAt, int transportBytes, int frameBytes) {
        return (long) (frameBytes << 16 | transportBytes) << 32 | (transportAt << 16 | shape);
    }

    /** Negative unless the frame has been parsed to its end. */
    public static int shape(long summary) {
        return (short) summary;
    }

    public static int transportAt(long summary) {
        return (int) summary >>> 16;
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

    /** The inner group's summary, with the outer one's frame. */
    static long within(long outer, int tunnel, long inner) {
        return outer & -1L << 48 | inner & -1L >>> 16 | FrameShape.around(tunnel, (int) outer & ~HAS_MORE & 0xffff);
    }
}
