package io.millrace.ports.internal.plane;

import io.millrace.engine.ExceptionPacket;
import io.millrace.engine.ExceptionQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** Empties the exception queue where there is no controller. Workers take turns, and none waits for another. */
final class ExceptionReader {
    private static final int BUDGET = 256;

    private final ExceptionQueue queue;
    private final AtomicBoolean reading = new AtomicBoolean();

    ExceptionReader(ExceptionQueue queue) {
        this.queue = queue;
    }

    int read(Consumer<ExceptionPacket> handler) {
        if (!reading.compareAndSet(false, true)) {
            return 0;
        }
        try {
            return queue.poll(handler, BUDGET);
        } finally {
            reading.set(false);
        }
    }
}
