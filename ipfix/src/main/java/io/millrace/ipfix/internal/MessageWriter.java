package io.millrace.ipfix.internal;

import java.util.concurrent.TimeUnit;

/** Packs records into messages, numbers those, and posts them to the {@link Outbox}. */
final class MessageWriter {
    /** How long a record may wait for others to fill its message. */
    private static final long LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Outbox outbox;
    private final Timebase timebase;
    private final Message message;
    private int sequence;
    private long begunAt;

    MessageWriter(Outbox outbox, Timebase timebase, int domain) {
        this.outbox = outbox;
        this.timebase = timebase;
        message = new Message(outbox.maxMessageBytes(), domain);
    }

    void add(Template template, DataRecord record) {
        while (!message.add(template, record)) {
            post();
        }
        if (message.records() == 1) {
            begunAt = timebase.now();
        }
    }

    /** Posts a message that has waited long enough, or an empty one to carry the templates if they are due. */
    void flushIfDue() {
        if (message.records() > 0 ? timebase.hasPassed(LINGER_NANOS, begunAt) : outbox.areTemplatesDue()) {
            post();
        }
    }

    void flush() {
        if (message.records() > 0) {
            post();
        }
    }

    /** The sequence also counts records that are then lost, so that a collector can tell. */
    private void post() {
        message.stamp(TimeUnit.MILLISECONDS.toSeconds(timebase.epochMillis(timebase.update())), sequence);
        sequence += message.records();
        outbox.post(message);
        message.clear();
    }
}
