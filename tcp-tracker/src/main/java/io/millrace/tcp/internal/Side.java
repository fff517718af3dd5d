package io.millrace.tcp.internal;

import io.millrace.hash.internal.Memory;

/**
 * What one direction of a connection has sent and granted. All zeros means that nothing has been seen.
 *
 * <pre>
 *  0       4       8           12           16     20
 *  | end   | ack   | granted   | peer edge  | mode |
 *
 *  mode:  31            27      23      15                   0
 *         | header size | scale | flags | largest raw window |
 * </pre>
 *
 * <p>{@code end} and {@code ack} are the highest sent, {@code granted} is the highest ack plus window, and {@code peer
 * edge} is the peer's {@code granted} as last read. The mode mirrors the TCP header's fourth word, so one XOR checks a
 * segment's header size and flags against those expected: Van Jacobson's header prediction.
 *
 * <p>Only the thread that forwards this direction writes here ({@link Renumbering} is the exception). The
 * peer's thread reads single aligned words, plainly. The numbers only grow, and a segment is tracked before it is
 * forwarded, so whatever an answer depends on was written before the answer existed.
 */
public final class Side {
    public static final int BYTES = 20;

    private static final int END = 0;
    private static final int ACK = END + Integer.BYTES;
    private static final int GRANTED = ACK + Integer.BYTES;
    private static final int PEER_EDGE = GRANTED + Integer.BYTES;
    private static final int MODE = PEER_EDGE + Integer.BYTES;

    private static final int WINDOW = 0xffff;
    private static final int FLAGS_SHIFT = 16;
    private static final int SCALE_SHIFT = 24;
    private static final int SCALE = 0xf << SCALE_SHIFT;
    private static final int HEADER_WORDS_SHIFT = 28;
    private static final int HEADER_WORDS = 0xf << HEADER_WORDS_SHIFT;
    private static final int KIND = Segment.KIND << FLAGS_SHIFT;

    /** Past the handshake, with the window enforced. It lies where an ordinary segment has its ACK flag. */
    private static final int STEADY = Segment.ACK << FLAGS_SHIFT;

    // These lie under flags that the prediction ignores.
    private static final int HAS_SENT = 0x08 << FLAGS_SHIFT;
    private static final int HAS_ACKED = 0x20 << FLAGS_SHIFT;
    private static final int UNENFORCED = 0x40 << FLAGS_SHIFT;
    private static final int RELEARNT = 0x80 << FLAGS_SHIFT;

    private Side() {}

    /**
     * Tracks a well-formed segment that is the next in sequence, if this side's own numbers settle it.
     *
     * @param exact whether the result must be that of {@link Tracker#track}. The segment must then start within the edge last seen, and
     *     repeat the highest ack. Otherwise its ack may be anything from there to the edge that this side has granted, which will do
     *     for a caller that forwards it either way
     * @return false, with nothing changed, if the segment needs the full tests
     */
    public static boolean advance(long side, long tcpHeader, int segmentBytes, boolean exact) {
        int mode = Memory.getInt(side + MODE);
        int control = Segment.control(tcpHeader);
        int ack = Segment.ack(tcpHeader);
        int end = Segment.seq(tcpHeader) + segmentBytes - 4 * (control >>> HEADER_WORDS_SHIFT);
        if (!settles(side, tcpHeader, exact)) {
            boolean unenforced = (mode & UNENFORCED) != 0 && (control & KIND) == STEADY;
            if (unenforced) {
                note(side, end, ack);
            }
            return unenforced;
        }
        Memory.putInt(side + END, end);
        Memory.putInt(side + ACK, ack);
        grant(side, mode, ack, control & WINDOW);
        return true;
    }

    /** The tests of {@link #advance}: the header is as predicted, and the ack is within its bounds. */
    public static boolean settles(long side, long tcpHeader, boolean exact) {
        int mode = Memory.getInt(side + MODE);
        int seq = Segment.seq(tcpHeader);
        int ack = Segment.ack(tcpHeader);
        return ((Segment.control(tcpHeader) ^ mode) & (HEADER_WORDS | KIND)) == 0
                && (mode & STEADY) != 0
                && seq == nextSeq(side)
                && (exact
                        ? ack == highestAck(side) && Memory.getInt(side + PEER_EDGE) - seq >= 0
                        : ack - highestAck(side) >= 0 && granted(side) - ack >= 0);
    }

    public static boolean hasSent(long side) {
        return (modeAcquire(side) & HAS_SENT) != 0;
    }

    public static boolean hasAcked(long side) {
        return (modeAcquire(side) & HAS_ACKED) != 0;
    }

    /** The number after the highest sent, if the side {@link #hasSent}. After a crash it is behind until the side sends. */
    public static int nextSeq(long side) {
        return Memory.getInt(side + END);
    }

    /** The number that the side expects next, if it {@link #hasAcked}. */
    public static int highestAck(long side) {
        return Memory.getInt(side + ACK);
    }

    /** The highest number at which the peer may start a segment, if the side {@link #hasAcked}. */
    static int granted(long side) {
        return Memory.getInt(side + GRANTED);
    }

    /** The largest window advertised, in bytes. */
    static int maxWindow(long side) {
        int mode = Memory.getInt(side + MODE);
        return (mode & WINDOW) << scale(mode);
    }

    static boolean isSteady(long side) {
        return (Memory.getInt(side + MODE) & STEADY) != 0;
    }

    /** Whether its numbers come from {@link #replaceNumbers}, and so not from an image. */
    static boolean hasRelearnt(long side) {
        return (modeAcquire(side) & RELEARNT) != 0;
    }

    /** Whether a header is as long as the last one without SACK blocks, and so is taken to have none. */
    static boolean expectsHeader(long side, long header) {
        return ((Memory.getInt(side + MODE) ^ Segment.control(header)) & HEADER_WORDS) == 0;
    }

    static void expectHeader(long side, long header) {
        Memory.putInt(side + MODE, Memory.getInt(side + MODE) & ~HEADER_WORDS | Segment.control(header) & HEADER_WORDS);
    }

    static void note(long side, int end, int ack) {
        raise(side + END, end);
        raise(side + ACK, ack);
    }

    static void noteEnd(long side, int end) {
        raise(side + END, end);
    }

    /** A closed window still admits a probe, so it counts as one byte. */
    static void grant(long side, int from, int rawWindow) {
        grant(side, Memory.getInt(side + MODE), from, rawWindow);
    }

    private static void grant(long side, int mode, int from, int rawWindow) {
        raise(side + GRANTED, from + Math.max(rawWindow << scale(mode), 1));
        if (rawWindow > (mode & WINDOW)) {
            Memory.putInt(side + MODE, mode & ~WINDOW | rawWindow);
        }
    }

    static void rememberPeerEdge(long side, int edge) {
        Memory.putInt(side + PEER_EDGE, edge);
    }

    /** Starts afresh from a SYN, whose own window is never scaled (RFC 7323, 2.2). */
    static void open(long side, int end, int window) {
        Memory.putInt(side + END, end);
        setModeRelease(side, HAS_SENT | Math.max(window, 1));
    }

    static void startAcking(long side, int ack, int granted) {
        Memory.putInt(side + ACK, ack);
        Memory.putInt(side + GRANTED, granted);
        setModeRelease(side, modeAcquire(side) | HAS_ACKED);
    }

    /** Keeps the largest window, rounded up to the new unit. */
    static void setScale(long side, int scale) {
        int rawWindow = Math.min((maxWindow(side) + (1 << scale) - 1) >> scale, WINDOW);
        setModeRelease(side, modeAcquire(side) & ~(SCALE | WINDOW) | scale << SCALE_SHIFT | rawWindow);
    }

    static void becomeSteady(long side) {
        setModeRelease(side, modeAcquire(side) | STEADY);
    }

    /** Notes a segment's numbers, and from now on does no more than that. */
    static void noteUnenforced(long side, int end, int ack) {
        Memory.putInt(side + END, hasAcked(side) ? later(nextSeq(side), end) : end);
        Memory.putInt(side + ACK, hasAcked(side) ? later(highestAck(side), ack) : ack);
        setModeRelease(side, HAS_SENT | HAS_ACKED | UNENFORCED);
    }

    /** Takes a segment's numbers in place of any that were known. */
    static void replaceNumbers(long side, int end, int ack, int granted) {
        Memory.putInt(side + END, end);
        Memory.putInt(side + ACK, ack);
        Memory.putInt(side + GRANTED, granted);
        setModeRelease(side, modeAcquire(side) | HAS_SENT | HAS_ACKED | RELEARNT);
    }

    static void save(long side, TcpImage.Party party) {
        int mode = modeAcquire(side);
        party.hasSent = (mode & HAS_SENT) != 0;
        party.hasAcked = (mode & HAS_ACKED) != 0;
        party.steady = (mode & STEADY) != 0;
        party.nextSeq = nextSeq(side);
        party.highestAck = highestAck(side);
        party.granted = granted(side);
        party.largestWindow = mode & WINDOW;
        party.scale = scale(mode);
    }

    /** It expects a header of no words, so the next segment gets the full tests. */
    static void load(long side, TcpImage.Party party, TcpImage.Party peer, boolean unenforced) {
        // An image does not say whether data was missed, but whatever the peer has acknowledged was sent.
        boolean acksCount = peer.hasAcked && party.sentSyn && !unenforced;
        Memory.putInt(side + END, acksCount ? later(party.nextSeq, peer.highestAck) : party.nextSeq);
        Memory.putInt(side + ACK, party.highestAck);
        Memory.putInt(side + GRANTED, party.granted);
        Memory.putInt(side + PEER_EDGE, peer.granted);
        int flags = (party.hasSent || party.sentSyn ? HAS_SENT : 0) | (party.hasAcked ? HAS_ACKED : 0);
        flags |= party.steady && !unenforced ? STEADY : 0;
        setModeRelease(side, flags | party.scale << SCALE_SHIFT | party.largestWindow);
    }

    private static int scale(int mode) {
        return (mode & SCALE) >>> SCALE_SHIFT;
    }

    private static void raise(long field, int number) {
        Memory.putInt(field, later(Memory.getInt(field), number));
    }

    /** Modulo 2^32. */
    private static int later(int known, int number) {
        return known + Math.max(number - known, 0);
    }

    // Whoever sees HAS_SENT or HAS_ACKED sees the numbers that it vouches for, even when two segments cross, as in a
    // simultaneous open: this release pairs with the acquire below.
    private static void setModeRelease(long side, int mode) {
        Memory.putIntRelease(side + MODE, mode);
    }

    private static int modeAcquire(long side) {
        return Memory.getIntAcquire(side + MODE);
    }
}
