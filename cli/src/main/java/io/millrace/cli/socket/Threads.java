package io.millrace.cli.socket;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Helpers for the management threads, none of which may keep the process alive or delay its exit. */
public final class Threads {
    private Threads() {}

    /** Creates a daemon thread, without starting it. */
    public static Thread daemon(String name, Runnable job) {
        var thread = new Thread(job, "millrace-" + name);
        thread.setDaemon(true);
        return thread;
    }

    /** Waits for a thread to end, but not beyond a deadline on the {@link System#nanoTime} clock. */
    public static void await(Thread thread, long deadlineNanos) {
        try {
            TimeUnit.NANOSECONDS.timedJoin(thread, deadlineNanos - System.nanoTime());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Sleeps. False if it was told to stop, or interrupted. */
    public static boolean sleepUnlessStopped(Duration time, CountDownLatch stop) {
        try {
            return !stop.await(time.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
