package io.millrace.cli.socket;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** The operator's threads, none of which may keep the process alive or hold up its end. */
public final class Threads {
    private Threads() {}

    /** Not yet started. */
    public static Thread daemon(String name, Runnable job) {
        var thread = new Thread(job, "millrace-" + name);
        thread.setDaemon(true);
        return thread;
    }

    /** Waits for its end, but not beyond a time of {@link System#nanoTime}. */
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
