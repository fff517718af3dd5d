package io.millrace.ports.internal.live;

import io.millrace.ports.PortException;
import io.millrace.ports.PortQueue;
import io.millrace.ports.QueueWaiter;
import io.millrace.ports.internal.live.linux.Host;
import io.millrace.ports.internal.live.linux.Poller;
import io.millrace.ports.internal.live.linux.SystemException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Sleeps on its queues' current descriptors. A queue wakes the waiter after changing them, so it never keeps sleeping
 * on a closed descriptor.
 */
public final class PollWaiter implements QueueWaiter {
    /** The longest sleep while there is work that no descriptor signals: a simulated queue, or a transmit backlog. */
    private static final long POLL_INTERVAL_NANOS = 1_000_000;

    private final LinuxQueue[] queues;
    private final long maxSleepNanos;
    private final Poller poller;
    private final AtomicBoolean awaiting = new AtomicBoolean();

    private PollWaiter(List<? extends PortQueue> all) throws SystemException {
        queues = all.stream().filter(LinuxQueue.class::isInstance).toArray(LinuxQueue[]::new);
        maxSleepNanos = queues.length == all.size() ? Long.MAX_VALUE : POLL_INTERVAL_NANOS;
        poller = new Poller(queues.length * LinuxQueue.MAX_CHANNELS);
        for (LinuxQueue queue : queues) {
            queue.pollers.add(poller);
        }
    }

    public static QueueWaiter of(List<? extends PortQueue> queues) throws PortException {
        Host.requireSupport();
        try {
            return new PollWaiter(List.copyOf(queues));
        } catch (SystemException e) {
            throw new PortException("cannot wait for packets: " + e.getMessage() + "; raise ulimit -n");
        }
    }

    @Override
    public void await(long timeoutNanos) {
        if (!awaiting.compareAndSet(false, true)) {
            throw new IllegalStateException("two threads are using one waiter; give each worker its own");
        }
        try {
            sleep(timeoutNanos);
        } finally {
            awaiting.setRelease(false);
        }
    }

    private void sleep(long timeoutNanos) {
        long nanos = Math.min(timeoutNanos, maxSleepNanos);
        for (LinuxQueue queue : queues) {
            for (Channel channel : queue.queueChannels().receiving) {
                poller.watch(channel.fd());
                nanos = Math.min(nanos, channel.prepareToSleep());
                nanos = Math.min(nanos, channel.hasBacklog() ? POLL_INTERVAL_NANOS : nanos);
            }
        }
        poller.sleep(nanos);
    }

    @Override
    public void wake() {
        poller.wake();
    }

    @Override
    public void close() {
        poller.close();
        for (LinuxQueue queue : queues) {
            queue.pollers.remove(poller);
        }
    }
}
