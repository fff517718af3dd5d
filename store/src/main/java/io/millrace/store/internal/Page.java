package io.millrace.store.internal;

import io.millrace.engine.internal.persist.Records;
import io.millrace.store.StateException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * A run of records that is written, checked and read as one: a value of a Chronicle Map, or a block of a stream. One
 * object is reused for page after page.
 *
 * <pre>
 *  0         4         8        9              n - 4      n
 *  | n       | number  | flags  | records ...  | CRC-32C  |
 * </pre>
 */
final class Page extends Records {
    /** Flags a page that was written after the traffic had stopped. */
    static final int EXACT = 1;
    /** Flags the last page of a stream. */
    static final int LAST = 2;

    static final int MAX_BYTES = 1 << 17;

    private static final int NUMBER = Integer.BYTES;
    private static final int FLAGS = NUMBER + Integer.BYTES;
    private static final int RECORDS = FLAGS + 1;
    static final int MIN_BYTES = RECORDS + Format.CRC_BYTES;

    /**
     * A page is full at this size, which makes the cost of a map operation small beside that of its records. The
     * longest record still fits after it.
     */
    private static final int FULL_BYTES = 1 << 15;

    private final CRC32C crc = new CRC32C();

    Page() {
        super(ByteBuffer.allocate(MAX_BYTES), RECORDS, FULL_BYTES);
    }

    /** Returns the whole page, from position to limit. */
    ByteBuffer seal(int number, int flags) {
        ByteBuffer buffer = buffer();
        int end = buffer.position();
        buffer.putInt(0, end + Format.CRC_BYTES).putInt(NUMBER, number).put(FLAGS, (byte) flags);
        return buffer.putInt(checksum(end)).flip();
    }

    /** The length of the page that starts at an offset, if it is whole and its number is below {@code pages}; otherwise 0. */
    static int lengthAt(ByteBuffer data, int at, int pages) {
        int bytes = data.getInt(at);
        if (bytes < MIN_BYTES || bytes > MAX_BYTES || bytes > data.limit() - at) {
            return 0;
        }
        int number = numberAt(data, at);
        if (number < 0 || number >= pages || (data.get(at + FLAGS) & ~(EXACT | LAST)) != 0) {
            return 0;
        }
        var crc = new CRC32C();
        crc.update(data.slice(at, bytes - Format.CRC_BYTES));
        return data.getInt(at + bytes - Format.CRC_BYTES) == (int) crc.getValue() ? bytes : 0;
    }

    static int numberAt(ByteBuffer data, int at) {
        return data.getInt(at + NUMBER);
    }

    /** Checks the first {@code bytes} of the buffer, and finds the records. */
    void open(int bytes, int number, Source source) throws StateException {
        int end = bytes - Format.CRC_BYTES;
        ByteBuffer buffer = buffer().clear();
        if (bytes < MIN_BYTES || buffer.getInt(0) != bytes || buffer.getInt(end) != checksum(end)) {
            throw source.corrupt("page " + number + " has a wrong checksum");
        }
        if (buffer.getInt(NUMBER) != number) {
            throw source.corrupt("page " + number + " is missing");
        }
        if (!find(end)) {
            throw source.corrupt("page " + number + " has a malformed record");
        }
    }

    boolean has(int flag) {
        return (buffer().get(FLAGS) & flag) != 0;
    }

    private int checksum(int end) {
        crc.reset();
        crc.update(buffer().array(), 0, end);
        return (int) crc.getValue();
    }
}
