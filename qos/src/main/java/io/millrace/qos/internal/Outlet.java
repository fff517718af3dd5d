package io.millrace.qos.internal;

/**
 * Where one {@link Scheduler}'s flows compete for a port. Those that have their own tokens are served by strict priority,
 * and within a priority by deficit round robin (Shreedhar and Varghese, 1995).
 */
public final class Outlet {
    public static final int PRIORITIES = 8;

    static final int UNNUMBERED = -1;

    /** Bytes a turn: one full-size packet. */
    private static final int QUANTUM = 1500;

    Pacer pacer;
    /** Its place in the scheduler, while it has queues. */
    int number = UNNUMBERED;

    int queues;
    /** The port's tokens that it has reserved and not yet spent, in bytes. */
    int credit;
    /** Whether it is among the scheduler's timers. */
    boolean scheduled;

    private final long[] first = new long[PRIORITIES];
    private final long[] last = new long[PRIORITIES];
    /** A bit for each priority that has a queue waiting for its turn. */
    private int waiting;

    public Outlet(Pacer pacer) {
        this.pacer = pacer;
    }

    /** Packets that are held go on at the new rates. */
    public void use(Pacer current) {
        if (pacer != current) { // spares the collector's write barrier
            pacer = current;
        }
    }

    boolean hasWaiting() {
        return waiting != 0;
    }

    boolean hasWaitingAtOrAbove(int priority) {
        return Integer.numberOfTrailingZeros(waiting) <= priority;
    }

    void join(long queue) {
        append(queue, QUANTUM);
    }

    /** The queue whose turn it is. Only while one is waiting. */
    long current() {
        int priority = Integer.numberOfTrailingZeros(waiting);
        long queue = first[priority];
        while (FlowQueue.deficit(queue) < FlowQueue.headBytes(queue)) {
            leave(queue);
            append(queue, FlowQueue.deficit(queue) + QUANTUM);
            queue = first[priority];
        }
        return queue;
    }

    void spend(long queue, int bytes) {
        credit -= bytes;
        FlowQueue.setDeficit(queue, FlowQueue.deficit(queue) - bytes);
    }

    /** Only the {@link #current} queue leaves. */
    void leave(long queue) {
        int priority = FlowQueue.priority(queue);
        if (queue == last[priority]) {
            waiting &= ~(1 << priority);
        } else {
            first[priority] = FlowQueue.nextTurn(queue);
        }
    }

    void reset() {
        number = UNNUMBERED;
        queues = credit = waiting = 0;
        scheduled = false;
    }

    private void append(long queue, int deficit) {
        int priority = FlowQueue.priority(queue);
        FlowQueue.setDeficit(queue, deficit);
        if ((waiting & 1 << priority) == 0) {
            first[priority] = queue;
        } else {
            FlowQueue.setNextTurn(last[priority], queue);
        }
        last[priority] = queue;
        waiting |= 1 << priority;
    }
}
