package io.millrace.ports.live;

import io.millrace.parser.Burst;
import io.millrace.ports.LivePort;
import io.millrace.ports.PortException;
import io.millrace.ports.PortQueue;
import io.millrace.ports.QueueWaiter;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A thread that copies packets between two ports. */
final class Repeater implements AutoCloseable {
    private final QueueWaiter waiter;
    private final Thread thread;
    private final CompletableFuture<Void> done = new CompletableFuture<>();
    private final Burst burst = new Burst(Burst.MAX_CAPACITY);
    private volatile boolean stopping;

    Repeater(LivePort one, LivePort other) throws PortException {
        waiter = QueueWaiter.of(List.of(one.queue(0), other.queue(0)));
        thread = new Thread(() -> repeat(one.queue(0), other.queue(0)));
        thread.start();
    }

    @SuppressWarnings("deprecation") // Java 17 has no other way to a thread's id
    long allocatedBytes() {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        return threads.getThreadAllocatedBytes(thread.getId());
    }

    private void repeat(PortQueue one, PortQueue other) {
        try {
            while (!stopping) {
                if (copy(one, other) + copy(other, one) == 0) {
                    waiter.await(Long.MAX_VALUE);
                }
            }
            done.complete(null);
        } catch (RuntimeException e) {
            done.completeExceptionally(e);
        }
    }

    private int copy(PortQueue from, PortQueue to) {
        int packets = from.receive(burst.clear());
        for (int i = 0; i < packets; i++) {
            to.send(burst, i);
        }
        from.release();
        to.flush();
        return packets;
    }

    @Override
    public void close() {
        stopping = true;
        waiter.close();
        done.join();
    }
}
