package io.millrace.ipfix.internal;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * An IPFIX message as it is filled (RFC 7011, 3.1 and 3.3). Records in a row that have one template share a set.
 *
 * <pre>
 *  0         2        4             8          12       16
 *  | version | length | export time | sequence | domain | sets ...        set:  | id (2) | length (2) | records ...
 * </pre>
 */
final class Message {
    static final short IPFIX_VERSION = 10;

    private static final int VERSION = 0;
    private static final int LENGTH = VERSION + Short.BYTES;
    private static final int EXPORT_TIME = LENGTH + Short.BYTES;
    private static final int SEQUENCE = EXPORT_TIME + Integer.BYTES;
    private static final int DOMAIN = SEQUENCE + Integer.BYTES;
    private static final int HEADER_BYTES = DOMAIN + Integer.BYTES;

    private static final int SET_LENGTH = Short.BYTES;
    private static final int SET_HEADER_BYTES = SET_LENGTH + Short.BYTES;
    private static final int TEMPLATE_SET = 2;
    private static final int NO_SET = 0;

    private final ByteBuffer buffer;
    private final ByteBuffer view;
    private int setId;
    private int setStart;
    private int records;

    Message(int maxBytes, int domain) {
        buffer = ByteBuffer.allocate(maxBytes).putShort(VERSION, IPFIX_VERSION).putInt(DOMAIN, domain);
        view = buffer.duplicate();
        clear();
    }

    /** False if there is no room. */
    boolean add(Template template, DataRecord record) {
        boolean fits = makeRoom(template.id, template.lengthOf(record));
        if (fits) {
            template.write(record, buffer);
            records++;
        }
        return fits;
    }

    /** Data records only, since templates do not count towards a sequence number. */
    int records() {
        return records;
    }

    /** {@code sequence} is the number of data records in all earlier messages, modulo 2^32. */
    void stamp(long epochSeconds, int sequence) {
        buffer.putInt(EXPORT_TIME, (int) epochSeconds).putInt(SEQUENCE, sequence);
    }

    /** The whole message, valid until it changes. */
    ByteBuffer bytes() {
        buffer.putShort(LENGTH, (short) buffer.position());
        return view.limit(buffer.position()).position(0);
    }

    /** Every template, in as many messages as that takes, stamped to go just before this one. */
    List<Message> templates() {
        List<Message> messages = new ArrayList<>(List.of(withSameHeader()));
        for (Template template : Template.ALL) {
            while (!messages.get(messages.size() - 1).define(template)) {
                messages.add(withSameHeader());
            }
        }
        return messages;
    }

    /** A copy, to which nothing more is to be added. */
    Message copy() {
        Message copy = withSameHeader();
        copy.buffer.put(buffer.array(), HEADER_BYTES, buffer.position() - HEADER_BYTES);
        copy.records = records;
        return copy;
    }

    void clear() {
        buffer.position(HEADER_BYTES);
        setId = NO_SET;
        records = 0;
    }

    private Message withSameHeader() {
        var other = new Message(buffer.capacity(), buffer.getInt(DOMAIN));
        other.stamp(buffer.getInt(EXPORT_TIME), buffer.getInt(SEQUENCE));
        return other;
    }

    private boolean define(Template template) {
        boolean fits = makeRoom(TEMPLATE_SET, template.definitionBytes());
        if (fits) {
            template.writeDefinition(buffer);
        }
        return fits;
    }

    /** Begins a set if need be, and lengthens it by a record that is about to be written. */
    private boolean makeRoom(int set, int recordBytes) {
        if (recordBytes + (set == setId ? 0 : SET_HEADER_BYTES) > buffer.remaining()) {
            return false;
        }
        if (set != setId) {
            setId = set;
            setStart = buffer.position();
            buffer.putShort((short) set).position(setStart + SET_HEADER_BYTES);
        }
        buffer.putShort(setStart + SET_LENGTH, (short) (buffer.position() + recordBytes - setStart));
        return true;
    }
}
