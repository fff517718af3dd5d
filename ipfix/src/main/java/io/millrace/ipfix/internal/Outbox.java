package io.millrace.ipfix.internal;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * Gives messages to a {@link Transport}, and deals with its failures. A reliable transport's messages wait in a backlog,
 * which stays short because nothing more is produced while the outbox {@link #isBlocked}. Otherwise they are dropped.
 * Any thread may read the counters.
 */
public final class Outbox {
    /**
     * How long a transport must work before another failure is news. A dead collector fails only some of the sends,
     * since each error answers an earlier datagram, and hosts limit how many they send.
     */
    private static final long RECOVERY_NANOS = TimeUnit.MINUTES.toNanos(1);

    private final Transport transport;
    private final Timebase timebase;
    private final Consumer<IOException> onError;
    private final Queue<Message> backlog = new ArrayDeque<>();
    private final AtomicLong attempts = new AtomicLong();
    private final AtomicLong errors = new AtomicLong();
    private final AtomicLong recordsSent = new AtomicLong();
    private final AtomicLong recordsLost = new AtomicLong();

    private boolean announced;
    private long announcedAt;
    private boolean lastFailed;
    private boolean failureReported;
    private long failedAt;

    public Outbox(Transport transport, Timebase timebase, Consumer<IOException> onError) {
        this.transport = transport;
        this.timebase = timebase;
        this.onError = onError;
    }

    public long attempts() {
        return attempts.get();
    }

    public long errors() {
        return errors.get();
    }

    public long recordsSent() {
        return recordsSent.get();
    }

    public long recordsLost() {
        return recordsLost.get();
    }

    int maxMessageBytes() {
        return transport.maxMessageBytes();
    }

    boolean areTemplatesDue() {
        return !announced || timebase.hasPassed(transport.templateIntervalNanos(), announcedAt);
    }

    boolean isBlocked() {
        return !backlog.isEmpty();
    }

    /** The caller may reuse the message. */
    void post(Message message) {
        boolean withTemplates = areTemplatesDue();
        if (withTemplates) {
            announced = true;
            announcedAt = timebase.now();
        }
        if (transport.isReliable()) {
            if (isBlocked() || !send(message, withTemplates)) {
                backlog.add(message.copy());
            }
        } else if (!send(message, withTemplates) && !send(message, true)) {
            // The first error may have been about an earlier datagram, from a collector that has since come back.
            recordsLost.addAndGet(message.records());
        }
    }

    /** Tries the backlog again. */
    void retry() {
        while (isBlocked() && send(backlog.element(), false)) {
            backlog.remove();
        }
    }

    void close() {
        if (isBlocked()) {
            backlog.forEach(message -> recordsLost.addAndGet(message.records()));
            backlog.clear();
            onError.accept(new IOException("the last records could not be written"));
        }
        try {
            transport.close();
        } catch (IOException e) {
            fail(e);
        }
    }

    /** After a failure the reader may be a new one, so the templates go again. */
    private boolean send(Message message, boolean withTemplates) {
        attempts.incrementAndGet();
        try {
            transport.send(message, withTemplates || lastFailed);
        } catch (IOException e) {
            fail(e);
            return false;
        }
        recordsSent.addAndGet(message.records());
        if (!lastFailed && timebase.hasPassed(RECOVERY_NANOS, failedAt)) {
            failureReported = false;
        }
        lastFailed = false;
        return true;
    }

    private void fail(IOException failure) {
        errors.incrementAndGet();
        lastFailed = true;
        failedAt = timebase.now();
        if (!failureReported) {
            failureReported = true;
            onError.accept(failure);
        }
    }
}
