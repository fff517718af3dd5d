package io.millrace.engine;

import io.millrace.engine.internal.WorkerPool;
import io.millrace.engine.internal.WorkerSlot;
import io.millrace.engine.internal.conntrack.FlowKey;
import io.millrace.engine.internal.observe.Dump;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Frames;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One thread's way through an {@link Engine}. Its packet methods allocate nothing, take no lock and never block, but to
 * set up something that is used for the first time, such as a port, a policy, a NAT address or a meter.
 *
 * <p>Any worker can forward any packet; keeping each direction of a connection on one is faster, and keeps its counters
 * exact. Times are nanoseconds from any origin that all workers share. A worker's clock never goes back: an earlier time
 * is accepted, and ages nothing. Only if the times stay over ten minutes behind it for a second does it
 * take the later one to have been wrong, and follow them.
 *
 * <p>Methods throw {@link IllegalStateException} once the worker or the engine is closed, and when two threads, or a
 * callback, use the worker at once. A bad packet is never an exception.
 */
public final class Worker implements AutoCloseable {
    private static final int ONE_PACKET_HEADROOM = 256;

    /** "At once", from a worker that has not been told the time. The caller can subtract its clock from it. */
    private static final long LONG_AGO = Long.MIN_VALUE / 2;

    private final WorkerPool pool;
    private final WorkerSlot slot;
    private final Burst single = new Burst(1);
    private final FlowKey key = new FlowKey();
    private boolean closed;

    Worker(WorkerPool pool) {
        this.pool = pool;
        slot = pool.take();
    }

    /** Gives every packet a verdict, in order, and edits it in place. Nothing of the burst is kept. */
    public void process(Burst burst, long nowNanos) {
        Frames frames = idle(burst);
        try (var call = open().enter(nowNanos)) {
            try {
                call.pipeline.process(frames, nowNanos, pool.core.fastPath);
            } catch (RuntimeException | Error internal) {
                attachDump(internal, frames);
                throw internal;
            }
        }
    }

    /**
     * Processes the one packet between a buffer's position and limit, which then bound the result. Up to 256 bytes before
     * the position are its headroom. {@link #lastEgress} or {@link #lastDropReason} says more.
     *
     * @throws IllegalArgumentException if the port is another engine's
     */
    public Verdict process(Port from, ByteBuffer packet, long nowNanos) {
        process(fill(single, from, packet), nowNanos);
        packet.limit(single.offset(0) + single.length(0)).position(single.offset(0));
        return single.verdict(0);
    }

    /** Where the one-packet form last forwarded to. It throws {@link IllegalStateException} after another verdict. */
    public Port lastEgress() {
        return pool.core.ports.require(single.egress(0));
    }

    /** Why the one-packet form last dropped. It throws {@link IllegalStateException} after another verdict. */
    public DropReason lastDropReason() {
        return single.dropReason(0);
    }

    /**
     * Does a bounded amount of what is due: expires connections, and adds held, copied and generated packets to {@code
     * out} while it has room. They are forwarded, and {@link Burst#copyTo} reads them. Clear {@code out} first:
     * a full one gets nothing.
     *
     * @return the work done, which is no count of packets; 0 when the caller may idle
     */
    public int poll(Burst out, long nowNanos) {
        try (var call = open().enter(nowNanos)) {
            try {
                return call.pipeline.poll(Frames.of(out), nowNanos);
            } catch (RuntimeException | Error internal) {
                attachDump(internal, Frames.of(out));
                throw internal;
            }
        }
    }

    /**
     * When {@link #poll} may next have work, which may be long past; {@link Long#MAX_VALUE} for never. More packets can bring
     * it forward, and so can a removal or a shorter timeout, whose caller should therefore wake a loop that sleeps.
     */
    public long nextDeadline() {
        try (var call = open().enter(Long.MIN_VALUE)) {
            long deadline = call.pipeline.nextDeadline();
            return deadline == Long.MIN_VALUE ? LONG_AGO : deadline;
        }
    }

    /**
     * Makes a connection for a punted packet, without forwarding it. The port's layers decide as usual, and {@code layer}
     * stands in for the one that punts, now and whenever the connection is revalidated. If the connection exists,
     * {@code layer} replaces the one that it had. It is kept for the connection's life, and any worker may call it.
     *
     * @return the connection's handle, or 0 if it was refused; the packet then has the reason as its verdict, and the
     *     answer to a rejected first packet comes from this worker's {@link #poll}
     */
    public long install(Burst burst, int index, Layer layer, long nowNanos) {
        Objects.checkIndex(index, burst.size());
        Frames frames = idle(burst);
        try (var call = open().enter(nowNanos)) {
            return call.pipeline.install(frames, index, Objects.requireNonNull(layer));
        }
    }

    /**
     * Processes packets of the kind {@link ExceptionPacket.Kind#PUNTED} again. One that {@link #install} refused stays
     * dropped, and is now counted, unless it is a later fragment or an ICMP error of some connection. Any other that a layer
     * would punt is passed by that layer, and makes no connection; so a NAT layer drops it.
     */
    public void resend(Burst burst, long nowNanos) {
        Frames frames = idle(burst);
        try (var call = open().enter(nowNanos)) {
            call.pipeline.resend(frames, pool.core.fastPath);
        }
    }

    /** How many packets it has that a later {@link #poll} will hand back or drop. It still answers once the engine is closed. */
    public int heldPackets() {
        return open().pipeline.heldPackets();
    }

    /** The connection with a handle, in constant time; null if the handle has lapsed. */
    public @Nullable Connection find(long handle, long nowNanos) {
        try (var call = open().enter(nowNanos)) {
            return call.sweeper.find(handle);
        }
    }

    /**
     * The connection that a flow is either direction of, in constant time; or null.
     *
     * @throws IllegalArgumentException if its port is another engine's
     */
    public @Nullable Connection find(Flow flow, long nowNanos) {
        try (var call = open().enter(nowNanos)) {
            return call.sweeper.find(
                    key.set(flow.headers, pool.core.ports.own(flow.ingress).id()));
        }
    }

    /** Ends the connection that a flow is either direction of. False if there is none. */
    public boolean remove(Flow flow, long nowNanos) {
        Connection found = find(flow, nowNanos);
        return found != null && remove(found.handle(), nowNanos);
    }

    /** Ends a connection. False if the handle has lapsed. */
    public boolean remove(long handle, long nowNanos) {
        try (var call = open().enter(nowNanos)) {
            return call.sweeper.remove(handle);
        }
    }

    /** The next connection of a walk, or null at its end. */
    public @Nullable Connection next(ConnectionCursor cursor) {
        try (var call = open().enter(Long.MIN_VALUE)) {
            Connection found = null;
            while (found == null && !cursor.walk.done) {
                found = call.sweeper.step(cursor.walk, cursor.since);
            }
            return found;
        }
    }

    /**
     * Takes a walk a bounded step further, so that a forwarding worker can list connections between its bursts. It looks at
     * up to {@code budget} of them, and gives the visitor those that the cursor selects. The visitor must not use this worker.
     *
     * @return how many it gave
     */
    public int walk(ConnectionCursor cursor, long nowNanos, int budget, Consumer<Connection> visitor) {
        try (var call = open().enter(nowNanos)) {
            int given = 0;
            for (int seen = 0; seen < budget && !cursor.walk.done; seen++) {
                Connection found = call.sweeper.step(cursor.walk, cursor.since);
                if (found != null) {
                    given++;
                    visitor.accept(found);
                }
            }
            return given;
        }
    }

    /**
     * Says what {@link #process} would do with one packet of a burst, and why. It changes nothing: not the packet, a
     * connection, a counter or this worker's clock. The layers are asked; meters, shapers and mirrors are named, and not run.
     * It allocates.
     */
    public Explanation explain(Burst burst, int index, long nowNanos) {
        Objects.checkIndex(index, burst.size());
        return open().explain(Frames.of(burst), index, nowNanos);
    }

    /** As the other form, for the packet between a buffer's position and limit. It is taken to have ample headroom. */
    public Explanation explain(Port from, ByteBuffer packet, long nowNanos) {
        byte[] copy = new byte[ONE_PACKET_HEADROOM + packet.remaining()];
        packet.get(packet.position(), copy, ONE_PACKET_HEADROOM, packet.remaining());
        return explain(fill(new Burst(1), from, ByteBuffer.wrap(copy).position(ONE_PACKET_HEADROOM)), 0, nowNanos);
    }

    /**
     * Tries a preview's policy on up to {@code budget} more connections, and gives the visitor those that it would end or move.
     * It changes nothing. Each is tried alone, so it does not see several competing for the last NAT ports. The visitor must
     * not use this worker.
     *
     * @return how many it gave
     * @throws IllegalArgumentException if the preview is another engine's
     */
    public int preview(Preview preview, long nowNanos, int budget, Consumer<Preview.Effect> visitor) {
        return open().preview(preview.previewer, nowNanos, budget, visitor);
    }

    /** Connections are unaffected. Packets that it still holds are dropped, so poll first. Not from within one of its calls. */
    @Override
    public void close() {
        if (!closed) {
            pool.giveBack(slot);
            closed = true;
        }
    }

    private Burst fill(Burst burst, Port from, ByteBuffer packet) {
        pool.core.ports.own(from);
        burst.clear().from(from).headroom(Math.min(packet.position(), ONE_PACKET_HEADROOM));
        burst.add(packet, packet.position(), packet.remaining());
        return burst;
    }

    private static Frames idle(Burst burst) {
        Frames frames = Frames.of(burst);
        frames.requireNotBusy();
        return frames;
    }

    private void attachDump(Throwable internal, Frames frames) {
        if (!(internal instanceof OutOfMemoryError)) {
            internal.addSuppressed(new Dump(pool.dump(), slot.conntrack.worker, frames));
        }
    }

    private WorkerSlot open() {
        if (closed) {
            throw new IllegalStateException("this worker is closed");
        }
        return slot;
    }
}
