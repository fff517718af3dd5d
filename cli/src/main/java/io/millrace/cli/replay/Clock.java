package io.millrace.cli.replay;

import io.millrace.engine.internal.base.ClockGuard;
import java.io.IOException;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;

/**
 * The clock of a replay. As it advances, it stops to poll at each of the worker's deadlines. It goes back only after
 * {@link ClockGuard} finds that an earlier time was wrong.
 */
final class Clock {
    interface Poller {
        /** Returns the work done. */
        int poll(long nowNanos) throws IOException;
    }

    /** More than it takes to look at every connection of the largest engine. */
    static final int MAX_POLLS_IN_PLACE = 1 << 23;

    private final LongSupplier deadline;
    private final Poller poller;
    private final ClockGuard guard = new ClockGuard();
    private long now = Long.MIN_VALUE;

    Clock(LongSupplier deadline, Poller poller) {
        this.deadline = deadline;
        this.poller = poller;
    }

    long now() {
        return now;
    }

    /** Does all the work that is due by {@code time}. A deadline that polling does not move is skipped. */
    void advanceTo(long time) throws IOException {
        if (guard.mustGoBack(now, time)) {
            now = time;
        }
        long until = Math.max(now, time);
        for (long due = deadline.getAsLong(); due <= until; due = deadline.getAsLong()) {
            if (!pollAt(due)) {
                if (now == until) {
                    return;
                }
                now = until;
            }
        }
        now = until;
    }

    /** Goes from deadline to deadline until nothing is held, or it is plain that no more will leave. */
    void drainHeld(IntSupplier held) throws IOException {
        int fewest = held.getAsInt();
        for (int pollsWithoutProgress = 0;
                fewest > 0 && pollsWithoutProgress < MAX_POLLS_IN_PLACE;
                pollsWithoutProgress++) {
            long due = deadline.getAsLong();
            if (due == Long.MAX_VALUE || !pollAt(due)) {
                return;
            }
            if (held.getAsInt() < fewest) {
                fewest = held.getAsInt();
                pollsWithoutProgress = 0;
            }
        }
    }

    /**
     * Polls without advancing further, until the next deadline is in the future. Returns false if that never happens.
     */
    private boolean pollAt(long due) throws IOException {
        now = Math.max(now, due);
        for (int polls = 0; polls < MAX_POLLS_IN_PLACE; polls++) {
            int work = poller.poll(now);
            if (deadline.getAsLong() > now) {
                return true;
            }
            if (work == 0) {
                break;
            }
        }
        return false;
    }
}
