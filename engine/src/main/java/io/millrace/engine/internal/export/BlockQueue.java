package io.millrace.engine.internal.export;

import io.millrace.engine.PortBlock;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.agrona.concurrent.ManyToOneConcurrentArrayQueue;

/** Carries the events of port blocks from the workers to the one thread that exports them. What does not fit is counted. */
public final class BlockQueue {
    /** A restart takes again the blocks of all its subscribers at once. */
    private static final int CAPACITY = 1 << 18;

    private final ManyToOneConcurrentArrayQueue<PortBlock> queue = new ManyToOneConcurrentArrayQueue<>(CAPACITY);
    private final AtomicLong lost = new AtomicLong();

    public BlockQueue() {}

    /** Any thread may call it. */
    public void offer(PortBlock block) {
        if (!queue.offer(block)) {
            lost.incrementAndGet();
        }
    }

    /** How many events did not fit, ever. */
    public long lost() {
        return lost.get();
    }

    public boolean isEmpty() {
        return queue.isEmpty();
    }

    /** Takes up to {@code limit} events, oldest first. */
    public void take(int limit, Consumer<PortBlock> handler) {
        queue.drain(handler, limit);
    }
}
