package io.millrace.parser.internal;

/**
 * What {@link QuickParser} found in a frame, packed in a long. All but the shape are of the innermost group.
 *
 * <pre>
 *  47                31          23                 15      0
 *  | transport bytes | TCP flags | transport offset | shape |
 * </pre>
 */
public final class Summary {
    /** For a frame that needs the full parser. */
    public static final long NONE = 0;

    private Summary() {}

    static long of(int shape, int transportAt, int tcpFlags, int transportBytes) {
        return (long) (transportBytes << 8 | tcpFlags) << 24 | (transportAt << 16 | shape);
    }

    public static int shape(long summary) {
        return (int) summary & 0xffff;
    }

    public static int transportAt(long summary) {
        return (int) summary >>> 16 & 0xff;
    }

    /** 0 for UDP. */
    public static int tcpFlags(long summary) {
        return (int) summary >>> 24;
    }

    /** By the IP length, so without padding. */
    public static int transportBytes(long summary) {
        return (int) (summary >>> 32);
    }

    public static int ipBytes(long summary) {
        return FrameShape.ipHeaderBytes(shape(summary)) + transportBytes(summary);
    }
}
