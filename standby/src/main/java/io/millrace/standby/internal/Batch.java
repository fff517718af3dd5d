package io.millrace.standby.internal;

import io.millrace.engine.internal.persist.Records;
import io.millrace.engine.internal.persist.SavedConnection;
import java.nio.ByteBuffer;

/** Gathers records into messages of one kind, and sends them. Their times count from when they were read. */
final class Batch {
    /** From the side that leads: connections as they are now, and ends. */
    static final byte CHANGES = 2;
    /** From a side that is about to follow: connections that it has forwarded, and that the other may lack. */
    static final byte OFFERS = 3;

    static final int HEADER_BYTES = 1;

    /** Six datagrams, beside which the cost of starting a cipher is small. */
    private static final int FULL_BYTES = 8000;

    private final Channel channel;
    private final Records records;

    Batch(byte kind, Channel channel) {
        this.channel = channel;
        records = new Records(ByteBuffer.allocate(Channel.MAX_MESSAGE_BYTES).put(kind), HEADER_BYTES, FULL_BYTES);
    }

    void add(long name, SavedConnection connection, long now) {
        records.add(name, connection, -now);
        flushIfFull();
    }

    void addEnd(long name) {
        records.addEnd(name);
        flushIfFull();
    }

    void flush() {
        if (!records.isEmpty()) {
            channel.send(records.buffer().flip());
            records.clear();
        }
    }

    /** After a failure, which may have left half a record. */
    void discard() {
        records.clear();
    }

    private void flushIfFull() {
        if (records.isFull()) {
            flush();
        }
    }
}
