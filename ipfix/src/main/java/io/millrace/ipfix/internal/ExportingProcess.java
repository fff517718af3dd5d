package io.millrace.ipfix.internal;

import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.PortBlock;
import io.millrace.engine.Worker;
import io.millrace.engine.internal.export.ConnectionCopy;
import io.millrace.engine.internal.export.ConnectionQueue;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * Decides what is exported when: queued events as they come, and once an interval a round over all connections. For one
 * thread at a time. Since that thread takes both the ends and the rounds, no count can be in two records.
 *
 * <p>The worker is never told the time. So a round also sees the connections that are past their timeout and that nobody
 * has ended yet, whose last counts would otherwise be lost at a pause.
 */
public final class ExportingProcess {
    /** Events taken, or connections visited, between two looks at whether the output is blocked. */
    private static final int STEP = 256;

    private final Worker worker;
    private final Inbox inbox;
    private final Outbox outbox;
    private final Timebase timebase;
    private final long intervalNanos;
    private final Consumer<IOException> onError;
    private final Ledger ledger = new Ledger();
    private final MessageWriter writer;
    private final FlowRecords flows;
    private final NatEvents natEvents;
    private final ConnectionCopy visited = new ConnectionCopy();
    private final ConnectionQueue.Handler<Event> eventHandler = this::report;
    private final Consumer<PortBlock> blockHandler;

    private boolean begun;
    private boolean paused;
    private long roundAt;
    private long lossesReported;

    public ExportingProcess(
            Worker worker,
            Inbox inbox,
            Outbox outbox,
            Timebase timebase,
            int domain,
            Duration interval,
            Consumer<IOException> onError) {
        this.worker = worker;
        this.inbox = inbox;
        this.outbox = outbox;
        this.timebase = timebase;
        this.onError = onError;
        intervalNanos = interval.toNanos();
        writer = new MessageWriter(outbox, timebase, domain);
        flows = new FlowRecords(ledger, writer, timebase);
        natEvents = new NatEvents(writer, timebase);
        blockHandler = natEvents::reportBlock;
    }

    public void poll() {
        if (paused) {
            return;
        }
        long now = catchUp();
        if (!outbox.isBlocked() && timebase.hasPassed(intervalNanos, roundAt)) {
            if (walk(flows::reportProgress)) {
                roundAt = now;
                ledger.endRound();
            }
            reportLosses();
        }
        if (!outbox.isBlocked()) {
            writer.flushIfDue();
        }
    }

    /** The inbox stays open during the walk, or a connection that ended before its turn would lose its last counts. */
    public void pause() {
        paused = true;
        catchUp();
        walk(flows::reportProgress);
        finish();
    }

    /** Takes every connection's present counts as its baseline. */
    public void skipCounts() {
        var cursor = new ConnectionCursor();
        for (Connection next = worker.next(cursor); next != null; next = worker.next(cursor)) {
            flows.skip(visited.of(next));
        }
    }

    public void resume() {
        paused = false;
        begin(timebase.update());
        inbox.setOpen(true);
    }

    public void close() {
        try (worker) {
            if (paused) {
                outbox.retry();
            } else {
                paused = true;
                inbox.setOpen(false); // or a connection that the walk has ended could end again
                long now = catchUp();
                walk(connection -> report(Event.FORCED_END, now, connection));
            }
            finish();
        } finally {
            outbox.close();
        }
    }

    /** Exports what has been waiting, and returns the time. */
    private long catchUp() {
        long now = timebase.update();
        if (!begun) {
            begin(now);
        }
        outbox.retry();
        takeEvents();
        return now;
    }

    private void begin(long now) {
        begun = true;
        roundAt = now;
        flows.beginAt(now);
    }

    private void finish() {
        inbox.setOpen(false);
        takeEvents();
        writer.flush();
        reportLosses();
    }

    /** It leaves the events that come meanwhile, so that a flood of them cannot starve a round. */
    private void takeEvents() {
        long mark = inbox.connections.mark();
        while (!outbox.isBlocked() && !inbox.blocks.isEmpty()) {
            inbox.blocks.take(STEP, blockHandler);
        }
        while (!outbox.isBlocked() && inbox.connections.hasEventsBefore(mark)) {
            inbox.connections.take(STEP, eventHandler);
        }
    }

    /**
     * Visits every connection, and takes events in between so that they do not pile up. It writes outside the worker's
     * calls, since a stuck output must not hold up the growth of the table. False if the output got blocked first.
     */
    private boolean walk(Consumer<ConnectionCopy> visitor) {
        var cursor = new ConnectionCursor();
        while (!cursor.isDone() && !outbox.isBlocked()) {
            for (int seen = 0; seen < STEP && !cursor.isDone(); seen++) {
                Connection next = worker.next(cursor);
                if (next != null) {
                    visitor.accept(visited.of(next));
                }
            }
            takeEvents();
        }
        return cursor.isDone();
    }

    private void report(Event event, long timeNanos, ConnectionCopy connection) {
        if (event != Event.OPENED) {
            flows.reportEnd(connection, event);
        }
        natEvents.reportSession(connection, event == Event.OPENED, timeNanos);
    }

    private void reportLosses() {
        long lost = inbox.lost();
        if (lost > lossesReported) {
            onError.accept(new IOException(
                    "%d of the events came faster than they could be exported".formatted(lost - lossesReported)));
            lossesReported = lost;
        }
    }
}
