package io.millrace.engine.internal.export;

import io.millrace.engine.Endpoint;
import io.millrace.engine.PortBlock;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.agrona.concurrent.ManyToOneConcurrentArrayQueue;

/** Carries the events of port blocks from the workers to the one thread that exports them. What does not fit is counted. */
public final class BlockQueue {
    /** A restart takes again the blocks of all its subscribers at once. */
    private static final int CAPACITY = 1 << 18;

    private final ManyToOneConcurrentArrayQueue<PortBlock> queue = new ManyToOneConcurrentArrayQueue<>(CAPACITY);
    private final AtomicLong lost = new AtomicLong();

    /** The blocks that were taken while it was closed, and are still held. They are as many as the pools allow. */
    private final Map<Endpoint, PortBlock> unreported = new ConcurrentHashMap<>();

    private volatile boolean open = true;

    public BlockQueue() {}

    /**
     * It is closed while the engine forwards nothing, as on a standby. Opening reports the blocks that were taken meanwhile
     * and are still held, since this log must name the owner of every port that this process may use.
     */
    public synchronized void setOpen(boolean accepting) {
        if (accepting) {
            unreported.values().forEach(this::enqueue);
            unreported.clear();
        }
        open = accepting;
    }

    /** Any thread may call it. */
    public void offer(PortBlock block) {
        if (open) {
            enqueue(block);
        } else if (block.taken()) {
            unreported.put(new Endpoint(block.address(), block.firstPort()), block);
        } else {
            unreported.remove(new Endpoint(block.address(), block.firstPort()));
        }
    }

    private void enqueue(PortBlock block) {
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
