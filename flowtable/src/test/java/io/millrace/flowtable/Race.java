package io.millrace.flowtable;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Phaser;
import java.util.function.IntConsumer;

/** Runs a body on several threads from a common start, and passes on any failure once all have ended. */
public final class Race {
    public static final int THREADS = 4;

    private Race() {}

    public static void run(IntConsumer body) throws Exception {
        Phaser start = new Phaser(THREADS);
        List<FutureTask<?>> results = new ArrayList<>();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < THREADS; i++) {
            int thread = i;
            FutureTask<?> result = new FutureTask<>(() -> {
                start.arriveAndAwaitAdvance();
                body.accept(thread);
                return null;
            });
            results.add(result);
            threads.add(new Thread(result));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
        for (FutureTask<?> result : results) {
            result.get();
        }
    }
}
