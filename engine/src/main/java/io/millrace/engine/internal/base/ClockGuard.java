package io.millrace.engine.internal.base;

/**
 * Notices when a clock that only goes forward was given a time far in the future, which would stop expiry until the real time
 * caught up. A leap forward looks like a long silence, and has to be believed. It was wrong if the times that follow stay far
 * behind it, and go on advancing. One time that is far in the past undoes nothing.
 */
public final class ClockGuard {
    private static final long FAR_NANOS = 600_000_000_000L;
    private static final long PATIENCE_NANOS = 1_000_000_000L;
    private static final long NEVER = Long.MAX_VALUE;

    private long behindSince = NEVER;

    /** Whether the clock must go back to the time that is now given. */
    public boolean mustGoBack(long clock, long given) {
        boolean behind = given < clock && Long.compareUnsigned(clock - given, FAR_NANOS) > 0;
        boolean wrong = behind && given > behindSince && Long.compareUnsigned(given - behindSince, PATIENCE_NANOS) >= 0;
        behindSince = behind && !wrong ? Math.min(behindSince, given) : NEVER;
        return wrong;
    }

    /** After a clock has gone back to this time, any from here on is one of the wrong ones. */
    public static long wrongSince(long given) {
        return given + FAR_NANOS;
    }
}
