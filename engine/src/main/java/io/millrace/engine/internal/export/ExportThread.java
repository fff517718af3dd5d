package io.millrace.engine.internal.export;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.LongSupplier;

/**
 * The thread that does all of one export's writing, so that neither a worker nor the owner of the export is ever stuck
 * behind a disk or a pipe. It does not keep the process alive. An engine never starts one itself.
 */
public final class ExportThread implements AutoCloseable {
    /** Workers need far longer than this to fill a queue. */
    private static final long TICK_MILLIS = 20;

    /** How long {@link #finishes} waits for each write. */
    private static final long PATIENCE_SECONDS = 10;

    private final ScheduledExecutorService executor;
    private final LongSupplier writes;

    /** {@code writes} rises while the export makes progress. Any thread calls it. */
    public ExportThread(String name, LongSupplier writes) {
        this.writes = writes;
        executor = Executors.newSingleThreadScheduledExecutor(job -> {
            var thread = new Thread(job, "millrace-" + name);
            thread.setDaemon(true);
            return thread;
        });
    }

    /** Runs a job every few milliseconds from now on. */
    @SuppressWarnings("FutureReturnValueIgnored") // a failure goes to the thread's handler
    public void repeat(Runnable job) {
        executor.scheduleWithFixedDelay(reporting(job), 0, TICK_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** Runs a job on the thread, in its turn, and does not wait for it. */
    public void execute(Runnable job) {
        executor.execute(reporting(job));
    }

    /**
     * Runs a job on the thread, and waits for as long as writes make progress. If they stall, or the caller is
     * interrupted, it returns false, and the job still runs in its turn.
     */
    public boolean finishes(Runnable job) {
        Future<?> result = executor.submit(job);
        while (true) {
            long before = writes.getAsLong();
            try {
                result.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
                return true;
            } catch (TimeoutException e) {
                if (writes.getAsLong() == before) {
                    return false;
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                return false;
            } catch (ExecutionException e) {
                throw new IllegalStateException("an export failed: " + e.getCause(), e.getCause());
            }
        }
    }

    /** Stops repeating. It does not wait. */
    @Override
    public void close() {
        executor.shutdown();
    }

    /** An executor would keep a failure in a future that nobody reads. */
    private static Runnable reporting(Runnable job) {
        return () -> {
            try {
                job.run();
            } catch (RuntimeException | Error e) {
                Thread.currentThread().getUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), e);
                throw e;
            }
        };
    }
}
