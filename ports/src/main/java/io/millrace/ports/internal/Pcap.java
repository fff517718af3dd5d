package io.millrace.ports.internal;

import io.millrace.parser.Link;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The classic format (draft-ietf-opsawg-pcap), in the byte order of its magic number.
 *
 * <pre>
 *          0         4               8          12         16            20          24
 *  file    | magic   | major | minor | unused              | snap length | link      |
 *  record  | seconds | fraction      | captured | original | the frame ...
 *
 *  link:  FCS length in 16-bit words (4 bits), unused (1), FCS length is present (1), unused (10), link type (16)
 * </pre>
 */
public final class Pcap implements Format {
    public static final int RECORD_BYTES = 16;
    public static final int SNAP_BYTES = 262_144;

    static final int MICROSECOND_MAGIC = 0xa1b2c3d4;
    static final int NANOSECOND_MAGIC = 0xa1b23c4d;
    static final long SECOND_NANOS = 1_000_000_000;
    static final long MAX_NANOS = (SECOND_NANOS << 32) - 1;

    private static final int HEADER_BYTES = 24;
    private static final int MAJOR = 4;
    private static final int MINOR = 6;
    private static final int LINK = 20;
    private static final int HAS_FCS = 1 << 26;
    private static final int SECONDS = 0;
    private static final int FRACTION = 4;
    private static final int CAPTURED = 8;
    private static final int ORIGINAL = 12;
    /**
     * One all-zero record may be a real empty frame at time 0. Four in a row are a hole in the file, or a gzip bomb.
     */
    private static final int ZERO_RUN_BYTES = 4 * RECORD_BYTES;

    private final Input input;
    private final LinkType linkType;
    private final int fcsBytes;
    private final long fractionNanos;

    Pcap(Input input) throws IOException {
        if (!input.has(HEADER_BYTES)) {
            throw new IOException("cut short inside the pcap header");
        }
        if (input.u16(MAJOR) != 2) {
            throw new IOException(
                    "pcap version %d.%d is not supported, only 2".formatted(input.u16(MAJOR), input.u16(MINOR)));
        }
        this.input = input;
        int link = input.i32(LINK);
        linkType = LinkType.of(link & 0xffff);
        fcsBytes = (link & HAS_FCS) != 0 ? 2 * (link >>> 28) : 0;
        fractionNanos = input.i32(0) == NANOSECOND_MAGIC ? 1 : 1000;
        input.skip(HEADER_BYTES);
    }

    public static void putFileHeader(ByteBuffer to, Link link) {
        to.putInt(NANOSECOND_MAGIC).putShort((short) 2).putShort((short) 4).putLong(0);
        to.putInt(SNAP_BYTES).putInt(link == Link.ETHERNET ? LinkType.ETHERNET_NUMBER : LinkType.RAW_IP_NUMBER);
    }

    public static void putRecordHeader(ByteBuffer to, long timeNanos, int captured, int original) {
        // All-zero records look like the hole that a crash leaves, so an empty frame is never written with time 0.
        long nanos = Math.max(clampTime(timeNanos), original == 0 ? 1 : 0);
        to.putInt((int) (nanos / SECOND_NANOS)).putInt((int) (nanos % SECOND_NANOS));
        to.putInt(captured).putInt(original);
    }

    static long clampTime(long nanos) {
        return Math.max(0, Math.min(nanos, MAX_NANOS));
    }

    @Override
    public boolean next(Frame frame, long number) throws IOException {
        if (!input.has(RECORD_BYTES)) {
            if (input.has(1)) {
                throw new IOException("cut short inside the header of frame " + number);
            }
            return false;
        }
        // The snap length is not checked: real captures hold records that exceed it.
        int captured = Frame.checkLength(input.u32(CAPTURED), number);
        if (captured == 0 && isZeroRun()) {
            throw new IOException("corrupt: a run of zero bytes where frame " + number + " should be");
        }
        if (!input.has(RECORD_BYTES + captured)) {
            throw new IOException("cut short inside frame %d, which should have %d bytes".formatted(number, captured));
        }
        frame.timeNanos = clampTime(input.u32(SECONDS) * SECOND_NANOS + input.u32(FRACTION) * fractionNanos);
        frame.wrap(input, RECORD_BYTES, captured, input.u32(ORIGINAL), fcsBytes, linkType);
        input.skip(RECORD_BYTES + captured);
        return true;
    }

    private boolean isZeroRun() throws IOException {
        for (int at = 0; at < ZERO_RUN_BYTES; at += Long.BYTES) {
            if (!input.has(at + Long.BYTES) || input.i64(at) != 0) {
                return false;
            }
        }
        return true;
    }
}
