package io.millrace.qos.internal;

import io.millrace.hash.internal.Arena;
import io.millrace.qos.Admission;
import java.util.Arrays;
import java.util.Objects;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Holds one thread's packets until their flows and ports have the tokens for them.
 *
 * <pre>
 *  flow's queue ─► flow timers ─► outlet: priority, then turn ─► outlet timers ─► out
 *                  waits for the flow's tokens                   waits for the port's
 * </pre>
 *
 * <p>Tokens are reserved, for a queue's first packet only, and the packet sleeps until they have arrived. So a packet
 * costs one visit to each heap, threads that share a bucket cannot starve each other, and a poll that is up to a packet
 * late loses no rate. The price is that a packet which leaves late may be followed at once by a whole burst.
 *
 * <p>A port's reservation belongs to the outlet and not to a packet, so one of higher priority that arrives meanwhile
 * takes it.
 */
public final class Scheduler {
    /** The most that is held of one packet, and the most IP bytes that a held packet counts for. */
    public static final int MAX_PACKET_BYTES = 128 << 10;

    /** Bounds a call in which many flows come due at once. */
    private static final int STEPS_PER_CALL = 256;

    private final Cells cells;
    private final QueueIndex index;
    private final Timers flowTimers;
    private final Timers outletTimers;
    private final @Nullable Outlet[] outlets;
    /** The first {@link #outletCount} are in use. */
    private final int[] outletNumbers;

    private final RandomGenerator random;
    private int outletCount;
    private int size;

    private long releasedFlow;
    private int releasedLength;
    private boolean releasedCongested;

    public Scheduler(Arena arena, long bufferBytes, int maxOutlets, RandomGenerator random) {
        this.random = random;
        cells = new Cells(arena, bufferBytes);
        index = new QueueIndex(cells.capacity, random);
        flowTimers = new Timers(arena, cells.capacity / 2);
        outletTimers = new Timers(arena, maxOutlets);
        outlets = new Outlet[maxOutlets];
        outletNumbers = new int[maxOutlets];
        Arrays.setAll(outletNumbers, number -> number);
    }

    /** Charges a packet that need not wait, and would overtake neither its own flow nor one whose turn comes first. */
    public boolean tryPass(Outlet outlet, Arrival arrival, long now) {
        return !outlet.hasWaitingAtOrAbove(arrival.priority)
                && find(outlet, arrival) == Cells.NONE
                && outlet.pacer.tryTake(arrival.high, arrival.low, arrival.ipBytes, now);
    }

    /** Keeps a copy of the bytes at {@code from}, at most {@link #MAX_PACKET_BYTES}, or says why not. */
    public Admission hold(Outlet outlet, Arrival arrival, QueueLimits limits, long from, int length, long now) {
        long queue = find(outlet, arrival);
        boolean isNew = queue == Cells.NONE;
        long backlog = isNew ? 0 : FlowQueue.backlog(queue);
        if (backlog + arrival.ipBytes > limits.queueBytes()) {
            return Admission.QUEUE_FULL;
        }
        if (arrival.ipBytes > MAX_PACKET_BYTES
                || cells.available() < HeldPacket.cellsFor(length) + (isNew ? 1 : 0)
                || (outlet.queues == 0 && outletCount == outlets.length)) {
            return Admission.BUFFER_FULL;
        }
        queue = isNew ? open(outlet, arrival) : queue;
        FlowQueue.add(queue, HeldPacket.store(cells, from, length, arrival.ipBytes, limits.marks(backlog, random)));
        size++;
        if (isNew && paceHead(outlet, queue, now)) {
            join(outlet, queue, now);
        }
        return Admission.HELD;
    }

    /**
     * Moves one packet that is due to {@code to}, which has room for the largest. False if it found none; if the deadline
     * has still passed, it has more to look through.
     */
    public boolean release(long to, long now) {
        for (int steps = 0; steps < STEPS_PER_CALL && flowTimers.hasDue(now); steps++) {
            long queue = flowTimers.removeFirst();
            join(outlet(FlowQueue.outlet(queue)), queue, now);
        }
        for (int steps = 0; steps < STEPS_PER_CALL && outletTimers.hasDue(now); steps++) {
            Outlet outlet = outlet((int) outletTimers.removeFirst());
            outlet.scheduled = false;
            long queue = outlet.current();
            boolean paid = FlowQueue.headBytes(queue) <= outlet.credit;
            if (paid) {
                send(outlet, queue, to, now);
            }
            schedule(outlet, now);
            if (paid) {
                return true;
            }
        }
        return false;
    }

    /** The low half of the name of the last released packet's flow. */
    public long releasedFlow() {
        return releasedFlow;
    }

    public int releasedLength() {
        return releasedLength;
    }

    public boolean releasedCongested() {
        return releasedCongested;
    }

    /** {@link Long#MAX_VALUE} if it is empty. */
    public long nextDeadline() {
        return Math.min(flowTimers.firstDue(), outletTimers.firstDue());
    }

    public int size() {
        return size;
    }

    /** The IP bytes in the queue that this packet would join. */
    public long backlog(Outlet outlet, Arrival arrival) {
        long queue = find(outlet, arrival);
        return queue == Cells.NONE ? 0 : FlowQueue.backlog(queue);
    }

    /** Forgets every packet, without touching the arena. */
    public void clear() {
        for (int number = 0; number < outlets.length; number++) {
            if (outlets[number] != null) {
                dismiss(outlet(number));
            }
        }
        cells.clear();
        index.clear();
        flowTimers.clear();
        outletTimers.clear();
        size = 0;
    }

    private long find(Outlet outlet, Arrival arrival) {
        return outlet.queues == 0 ? Cells.NONE : index.find(arrival, outlet.number);
    }

    private long open(Outlet outlet, Arrival arrival) {
        if (outlet.queues++ == 0) {
            outlet.number = outletNumbers[outletCount++];
            outlets[outlet.number] = outlet;
        }
        long queue = cells.take();
        FlowQueue.init(queue, arrival, outlet.number);
        index.add(queue);
        return queue;
    }

    private void close(Outlet outlet, long queue) {
        index.remove(queue);
        cells.free(queue);
        if (--outlet.queues == 0) {
            dismiss(outlet);
        }
    }

    private void dismiss(Outlet outlet) {
        outletNumbers[--outletCount] = outlet.number;
        outlets[outlet.number] = null;
        outlet.reset();
    }

    /** Reserves the flow's tokens for its first packet. Unless they are there already, the queue sleeps until then. */
    private boolean paceHead(Outlet outlet, long queue, long now) {
        long due =
                outlet.pacer.reserveFlow(FlowQueue.high(queue), FlowQueue.low(queue), FlowQueue.headBytes(queue), now);
        if (due > now) {
            flowTimers.add(due, queue);
        }
        return due <= now;
    }

    private void join(Outlet outlet, long queue, long now) {
        outlet.join(queue);
        schedule(outlet, now);
    }

    /** Reserves the port's tokens for the packet whose turn it is. */
    private void schedule(Outlet outlet, long now) {
        if (outlet.scheduled || !outlet.hasWaiting()) {
            return;
        }
        int lacking = Math.max(0, FlowQueue.headBytes(outlet.current()) - outlet.credit);
        outlet.credit += lacking;
        outlet.scheduled = true;
        outletTimers.add(lacking == 0 ? now : outlet.pacer.reservePort(lacking, now), outlet.number);
    }

    private void send(Outlet outlet, long queue, long to, long now) {
        long packet = FlowQueue.removeHead(queue);
        outlet.spend(queue, HeldPacket.ipBytes(packet));
        releasedFlow = FlowQueue.low(queue);
        releasedLength = HeldPacket.length(packet);
        releasedCongested = HeldPacket.isCongested(packet);
        HeldPacket.moveOut(cells, packet, to);
        size--;
        if (FlowQueue.isEmpty(queue)) {
            outlet.leave(queue);
            close(outlet, queue);
        } else if (!paceHead(outlet, queue, now)) {
            outlet.leave(queue);
        }
    }

    private Outlet outlet(int number) {
        return Objects.requireNonNull(outlets[number]);
    }
}
