package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.agrona.collections.IntArrayList;

/**
 * A run of records that is written, checked and read as one: a value of a Chronicle Map, or a block of a stream. One
 * object is reused for page after page.
 *
 * <pre>
 *  0         4         8        9              n - 4      n
 *  | n       | number  | flags  | records ...  | CRC-32C  |
 *
 *  record:  0         2       3       11
 *           | length  | kind  | name  | body ... |
 * </pre>
 */
final class Page {
    /** Flags a page that was written after the traffic had stopped. */
    static final int EXACT = 1;
    /** Flags the last page of a stream. */
    static final int LAST = 2;

    static final int MAX_BYTES = 1 << 17;

    private static final int NUMBER = Integer.BYTES;
    private static final int FLAGS = NUMBER + Integer.BYTES;
    private static final int RECORDS = FLAGS + 1;
    static final int MIN_BYTES = RECORDS + Format.CRC_BYTES;

    private static final int KIND = Short.BYTES;
    private static final int NAME = KIND + 1;
    private static final int BODY = NAME + Long.BYTES;
    private static final int MAX_RECORD_BYTES = 0xffff;
    private static final byte CONNECTION = 1;
    private static final byte END = 2;

    /**
     * A page is full at this size, which makes the cost of a map operation small beside that of its records. The
     * longest record still fits after it.
     */
    private static final int FULL_BYTES = 1 << 15;

    private final ByteBuffer buffer = ByteBuffer.allocate(MAX_BYTES).position(RECORDS);
    private final IntArrayList starts = new IntArrayList();
    private final CRC32C crc = new CRC32C();

    /** The buffer to fill with a page's bytes before calling {@link #open}. */
    ByteBuffer buffer() {
        return buffer;
    }

    void clear() {
        buffer.clear().position(RECORDS);
    }

    boolean isEmpty() {
        return buffer.position() == RECORDS;
    }

    boolean isFull() {
        return buffer.position() >= FULL_BYTES;
    }

    /** Starts a connection's record. Write its body into the returned buffer, and then call {@link #finishRecord}. */
    ByteBuffer beginConnection(long name) {
        return begin(CONNECTION, name);
    }

    void addEnd(long name) {
        begin(END, name);
        finishRecord();
    }

    void finishRecord() {
        int start = buffer.position() - recordBytes();
        buffer.putShort(start, (short) (buffer.position() - start)).limit(MAX_BYTES);
    }

    /** Returns the whole page, from position to limit. */
    ByteBuffer seal(int number, int flags) {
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
        buffer.clear();
        if (bytes < MIN_BYTES || buffer.getInt(0) != bytes || buffer.getInt(end) != checksum(end)) {
            throw source.corrupt("page " + number + " has a wrong checksum");
        }
        if (buffer.getInt(NUMBER) != number) {
            throw source.corrupt("page " + number + " is missing");
        }
        starts.clear();
        for (int at = RECORDS; at < end; at += length(at)) {
            if (end - at < BODY || length(at) < BODY || length(at) > end - at || !isKind(buffer.get(at + KIND))) {
                throw source.corrupt("page " + number + " has a malformed record");
            }
            starts.addInt(at);
        }
    }

    boolean has(int flag) {
        return (buffer.get(FLAGS) & flag) != 0;
    }

    int records() {
        return starts.size();
    }

    long name(int record) {
        return buffer.clear().getLong(starts.getInt(record) + NAME);
    }

    boolean isEnd(int record) {
        return buffer.clear().get(starts.getInt(record) + KIND) == END;
    }

    /** Returns a record's body, from position to limit. It is valid until the next call on this page. */
    ByteBuffer body(int record) {
        int start = starts.getInt(record);
        buffer.clear();
        return buffer.limit(start + length(start)).position(start + BODY);
    }

    private ByteBuffer begin(byte kind, long name) {
        buffer.limit(buffer.position() + MAX_RECORD_BYTES);
        return buffer.putShort((short) 0).put(kind).putLong(name);
    }

    private int recordBytes() {
        return MAX_RECORD_BYTES - buffer.remaining();
    }

    private int length(int start) {
        return Short.toUnsignedInt(buffer.getShort(start));
    }

    private static boolean isKind(byte kind) {
        return kind == CONNECTION || kind == END;
    }

    private int checksum(int end) {
        crc.reset();
        crc.update(buffer.array(), 0, end);
        return (int) crc.getValue();
    }
}
