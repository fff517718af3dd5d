package io.millrace.engine.internal.persist;

import java.nio.ByteBuffer;
import org.agrona.collections.IntArrayList;

/**
 * A run of records in a buffer, each of which has a connection or says that one has ended. A state directory, a migration
 * and a standby's stream each put their own header before it. One object is reused for run after run.
 *
 * <pre>
 *  0         2       3       11
 *  | length  | kind  | name  | body ... |
 * </pre>
 */
public class Records {
    public static final int MAX_RECORD_BYTES = 0xffff;

    private static final int KIND = Short.BYTES;
    private static final int NAME = KIND + 1;
    private static final int BODY = NAME + Long.BYTES;
    private static final byte CONNECTION = 1;
    private static final byte END = 2;

    private final ByteBuffer buffer;
    private final int headerBytes;
    private final int fullBytes;
    private final ConnectionCodec codec = new ConnectionCodec();
    private final IntArrayList starts = new IntArrayList();

    /** The buffer is backed by an array, and has room for the longest record after {@code fullBytes}. */
    public Records(ByteBuffer buffer, int headerBytes, int fullBytes) {
        this.buffer = buffer.position(headerBytes);
        this.headerBytes = headerBytes;
        this.fullBytes = fullBytes;
    }

    /** While records are added, its position is their end. */
    public final ByteBuffer buffer() {
        return buffer;
    }

    public final void clear() {
        buffer.clear().position(headerBytes);
    }

    public final boolean isEmpty() {
        return buffer.position() == headerBytes;
    }

    public final boolean isFull() {
        return buffer.position() >= fullBytes;
    }

    /** Adds {@code shift} to each of the connection's times. */
    public final void add(long name, SavedConnection connection, long shift) {
        int start = begin(CONNECTION, name);
        codec.write(connection, shift, buffer);
        finish(start);
    }

    public final void addEnd(long name) {
        finish(begin(END, name));
    }

    /** Finds the records that the buffer has been filled with, up to {@code end}. False if one is malformed. */
    public final boolean find(int end) {
        buffer.clear();
        starts.clear();
        for (int at = headerBytes; at < end; at += length(at)) {
            if (end - at < BODY || length(at) < BODY || length(at) > end - at || !isKind(buffer.get(at + KIND))) {
                return false;
            }
            starts.addInt(at);
        }
        return true;
    }

    /** How many were found. */
    public final int records() {
        return starts.size();
    }

    public final long name(int record) {
        return buffer.clear().getLong(starts.getInt(record) + NAME);
    }

    public final boolean isEnd(int record) {
        return buffer.clear().get(starts.getInt(record) + KIND) == END;
    }

    /** Returns a record's body, from position to limit. It is valid until the next call on this object. */
    public final ByteBuffer body(int record) {
        int start = starts.getInt(record);
        buffer.clear();
        return buffer.limit(start + length(start)).position(start + BODY);
    }

    private int begin(byte kind, long name) {
        int start = buffer.position();
        buffer.limit(start + MAX_RECORD_BYTES).putShort((short) 0).put(kind).putLong(name);
        return start;
    }

    private void finish(int start) {
        buffer.putShort(start, (short) (buffer.position() - start)).limit(buffer.capacity());
    }

    private int length(int start) {
        return Short.toUnsignedInt(buffer.getShort(start));
    }

    private static boolean isKind(byte kind) {
        return kind == CONNECTION || kind == END;
    }
}
