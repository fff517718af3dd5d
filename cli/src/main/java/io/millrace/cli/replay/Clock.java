package io.millrace.cli.replay;

import io.millrace.engine.internal.ClockGuard;
import java.io.IOException;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;

/** The time of a replay. It goes back only from a wrong time, and on its way forward it stops to poll at each of a worker's deadlines. */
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

    /** Does all that is due by then. A deadline that polling does not move is stepped over. */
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

    /** Polls at one time until the next deadline is later. False if it never is. */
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
