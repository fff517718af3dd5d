package io.millrace.standby.internal;

import io.millrace.engine.internal.persist.ConnectionCodec;
import io.millrace.engine.internal.persist.Records;
import io.millrace.engine.internal.persist.SavedConnection;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Decodes all of a message's records before any is used, so that a malformed message changes nothing. */
final class Inbox {
    /** More than a {@link Batch} holds of the shortest records, which are ends. */
    private static final int MAX_RECORDS = 1024;

    private final ByteBuffer message;
    private final Records records;
    private final ConnectionCodec codec = new ConnectionCodec();
    private final List<SavedConnection> decoded = new ArrayList<>();

    Inbox(ByteBuffer message) {
        this.message = message;
        records = new Records(message, Batch.HEADER_BYTES, message.capacity());
    }

    /** For the message that is in the buffer now. False if it is malformed. */
    boolean decode(long engineNow) {
        if (!records.find(message.limit()) || size() > MAX_RECORDS) {
            return false;
        }
        while (decoded.size() < size()) {
            decoded.add(new SavedConnection());
        }
        for (int i = 0; i < size(); i++) {
            SavedConnection saved = decoded.get(i);
            if (!records.isEnd(i) && !(codec.read(records.body(i), engineNow, saved) && saved.isWellFormed())) {
                return false;
            }
        }
        return true;
    }

    int size() {
        return records.records();
    }

    long name(int record) {
        return records.name(record);
    }

    /** Null for an end. It is valid until the next message. */
    @Nullable
    SavedConnection connection(int record) {
        return records.isEnd(record) ? null : decoded.get(record);
    }

    ByteBuffer copyOfBody(int record) {
        ByteBuffer body = records.body(record);
        return ByteBuffer.allocate(body.remaining()).put(body).flip();
    }
}
