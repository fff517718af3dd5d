package io.millrace.fuzz.jazzer;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Makes the checksums of mutated state right again, so that what lies behind them is read. */
final class Seals {
    private static final int STREAM_HEADER_BYTES = 16;
    private static final int MIN_PAGE_BYTES = 13;

    private Seals() {}

    /** A page whose length is impossible is taken to be the last. */
    static void mendStream(byte[] stream) {
        ByteBuffer bytes = ByteBuffer.wrap(stream);
        if (stream.length >= STREAM_HEADER_BYTES) {
            mend(stream, 0, STREAM_HEADER_BYTES);
        }
        for (int at = STREAM_HEADER_BYTES; stream.length - at >= MIN_PAGE_BYTES; at += bytes.getInt(at)) {
            if (bytes.getInt(at) < MIN_PAGE_BYTES || bytes.getInt(at) > stream.length - at) {
                bytes.putInt(at, stream.length - at);
            }
            mend(stream, at, at + bytes.getInt(at));
        }
    }

    /** The last four bytes become the CRC of those before. */
    static void mend(byte[] data, int from, int to) {
        var crc = new CRC32C();
        crc.update(data, from, to - from - Integer.BYTES);
        ByteBuffer.wrap(data).putInt(to - Integer.BYTES, (int) crc.getValue());
    }
}
