package io.millrace.tcp.internal;

import io.millrace.hash.internal.Memory;

/** Reads a TCP header (RFC 9293, 3.1). The fixed 20 bytes must be there; options are read as far as was captured. */
public final class Segment {
    public static final int MIN_HEADER_BYTES = 20;
    public static final int MAX_HEADER_BYTES = 60;

    static final int FIN = 0x01;
    static final int SYN = 0x02;
    static final int RST = 0x04;
    static final int ACK = 0x10;

    /** The flags that matter. PSH, URG, ECE and CWR never make a segment invalid. */
    static final int KIND = FIN | SYN | RST | ACK;

    static final int NO_SCALE = -1;

    private static final int SEQ = 4;
    private static final int ACK_NUMBER = 8;
    private static final int CONTROL = 12;
    private static final int FLAGS = 13;
    private static final int WINDOW = 14;

    private static final int END_OF_OPTIONS = 0;
    private static final int NO_OPERATION = 1;
    private static final int WINDOW_SCALE = 3;
    private static final int SACK = 5;
    private static final int SACK_BLOCK_BYTES = 8;
    private static final int NOT_FOUND = 0;

    private static final int MAX_SCALE = 14; // RFC 7323, 2.3
    private static final int MAX_WINDOW = 1 << 30;

    private Segment() {}

    /** What the tracker asks of every segment that it is given. */
    public static boolean isWellFormed(long header, int segmentBytes) {
        return headerBytes(header) >= MIN_HEADER_BYTES && headerBytes(header) <= segmentBytes;
    }

    public static int flags(long header) {
        return Memory.u8(header + FLAGS);
    }

    static int seq(long header) {
        return Memory.i32(header + SEQ);
    }

    static int ack(long header) {
        return Memory.i32(header + ACK_NUMBER);
    }

    /** The fourth word: data offset, flags and window. */
    static int control(long header) {
        return Memory.i32(header + CONTROL);
    }

    static int window(long header) {
        return Memory.u16(header + WINDOW);
    }

    static int headerBytes(long header) {
        return 4 * (Memory.u8(header + CONTROL) >> 4);
    }

    /** The number after the segment's last. A SYN and a FIN take one each. */
    static int end(long header, int segmentBytes) {
        return seq(header) + segmentBytes - headerBytes(header) + Integer.bitCount(flags(header) & (SYN | FIN));
    }

    /** The shift that a SYN offers, or {@link #NO_SCALE}. */
    static int scale(long header, int capturedBytes) {
        int at = find(WINDOW_SCALE, header, capturedBytes);
        boolean offered = at != NOT_FOUND && Memory.u8(header + at + 1) == 3;
        return offered ? Math.min(Memory.u8(header + at + 2), MAX_SCALE) : NO_SCALE;
    }

    /** The highest right edge of any SACK block (RFC 2018, 3), or the ack if none is beyond it. */
    static int highestSacked(long header, int capturedBytes) {
        int ack = ack(header);
        int at = find(SACK, header, capturedBytes);
        int blocks = at == NOT_FOUND ? 0 : (Memory.u8(header + at + 1) - 2) / SACK_BLOCK_BYTES;
        int furthest = 0;
        for (long block = 0; block < blocks; block++) {
            int ahead = Memory.i32(header + at + 2 + block * SACK_BLOCK_BYTES + Integer.BYTES) - ack;
            if (ahead < MAX_WINDOW) {
                furthest = Math.max(furthest, ahead);
            }
        }
        return ack + furthest;
    }

    /** The offset of an option that is wholly there. The search ends at the first malformed one. */
    private static int find(int wanted, long header, int capturedBytes) {
        int limit = Math.min(headerBytes(header), capturedBytes);
        int at = MIN_HEADER_BYTES;
        while (at + 2 <= limit) {
            int kind = Memory.u8(header + at);
            if (kind == NO_OPERATION) {
                at++;
                continue;
            }
            int length = Memory.u8(header + at + 1);
            if (kind == END_OF_OPTIONS || length < 2 || at + length > limit) {
                break;
            }
            if (kind == wanted) {
                return at;
            }
            at += length;
        }
        return NOT_FOUND;
    }
}
