package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * The framing that the index, a segment's trailer and a stream's header share, in this format and in every later one.
 * All numbers are big-endian; docs/state.md describes every byte.
 *
 * <pre>
 *  0        8         12                 n - 4      n
 *  | magic  | format  | fields ...       | CRC-32C  |
 * </pre>
 */
record Format(String magic, int bytes) {
    static final int VERSION = 2;
    static final int CRC_BYTES = Integer.BYTES;
    /** The size limit in every format version, which lets this release tell a newer format from damage. */
    static final int MAX_BYTES = 4096;

    private static final int MAGIC_BYTES = 8;
    private static final int FIELDS = MAGIC_BYTES + Integer.BYTES;

    static Format of(String magic, int fieldBytes) {
        return new Format(magic, FIELDS + fieldBytes + CRC_BYTES);
    }

    /** Returns a buffer with the magic and the format written, positioned at the fields. */
    ByteBuffer begin() {
        return ByteBuffer.allocate(bytes).put(magicBytes()).putInt(VERSION);
    }

    byte[] finish(ByteBuffer fields) {
        var data = new byte[bytes];
        fields.get(0, data);
        ByteBuffer.wrap(data).putInt(bytes - CRC_BYTES, crc(data, bytes - CRC_BYTES));
        return data;
    }

    /** Whether the data starts with the magic, or with as much of it as the data has room for. */
    boolean mayBegin(byte[] data) {
        int length = Math.min(data.length, MAGIC_BYTES);
        return Arrays.equals(data, 0, length, magicBytes(), 0, length);
    }

    /**
     * Throws if the format number is newer than this release's. The checksum is not checked, so damage to the number
     * can look like a newer format.
     */
    void refuseNewer(byte[] data, Source source) throws StateException {
        long version = data.length < FIELDS
                ? 0
                : Integer.toUnsignedLong(ByteBuffer.wrap(data).getInt(MAGIC_BYTES));
        if (mayBegin(data) && version > VERSION) {
            throw source.newer(version);
        }
    }

    /**
     * Checks the magic, the length and the checksum, and returns a buffer positioned at the fields. Call
     * {@link #refuseNewer} first.
     */
    ByteBuffer open(byte[] data, Source source) throws StateException {
        var buffer = ByteBuffer.wrap(data);
        if (data.length == 0) {
            throw source.empty();
        }
        if (!mayBegin(data)) {
            throw source.foreign();
        }
        if (data.length < bytes) {
            throw source.cut();
        }
        if (data.length > bytes) {
            throw source.corrupt("it is too long");
        }
        if (!isIntact(data)) {
            throw source.corrupt("a checksum is wrong");
        }
        return buffer.position(FIELDS);
    }

    /** Whether the data, of any length, ends in the checksum of the bytes before it. */
    static boolean isIntact(byte[] data) {
        int end = data.length - CRC_BYTES;
        return end >= FIELDS && ByteBuffer.wrap(data).getInt(end) == crc(data, end);
    }

    static int crc(byte[] data, int length) {
        var crc = new CRC32C();
        crc.update(data, 0, length);
        return (int) crc.getValue();
    }

    private byte[] magicBytes() {
        return magic.getBytes(StandardCharsets.US_ASCII);
    }
}
