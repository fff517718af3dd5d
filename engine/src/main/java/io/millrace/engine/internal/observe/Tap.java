package io.millrace.engine.internal.observe;

import io.millrace.engine.Capture;
import io.millrace.engine.CapturedPacket;
import io.millrace.engine.CapturedPacket.Point;
import io.millrace.engine.internal.port.PortState;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Link;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jctools.queues.atomic.MpmcAtomicArrayQueue;
import org.jctools.queues.atomic.MpscAtomicArrayQueue;
import org.jspecify.annotations.Nullable;

/** One capture: slots that go round from workers to the reader and back. Workers use only the operations that never spin. */
public final class Tap implements Capture {
    private static final int SLOTS = 1024;
    /** A worker's counts are a cache line from the next one's. */
    private static final int STRIDE = 16;

    @SuppressWarnings("NullAway.Init") // never read before it is filled
    private static final class Slot {
        final PacketTrace path = PacketTrace.headersOnly();
        final PacketCopy packet = new PacketCopy(CapturedPacket.MAX_BYTES);
        Point point;
        PortState port;
    }

    public final Selection selection;
    public final LongSupplier stopwatch;

    private final Taps taps;
    private final MpmcAtomicArrayQueue<Slot> free = new MpmcAtomicArrayQueue<>(SLOTS);
    private final MpscAtomicArrayQueue<Slot> filled = new MpscAtomicArrayQueue<>(SLOTS);
    private final AtomicLong missed = new AtomicLong();
    /** How many each worker has still to skip at each point. */
    private final int[] skips;

    private final Scratch arrived = new Scratch(PacketCopy.HEADER_BYTES);
    private final Scratch left = new Scratch(PacketCopy.HEADER_BYTES);

    Tap(Taps taps, Selection selection, LongSupplier stopwatch, int workers) {
        this.taps = taps;
        this.selection = selection;
        this.stopwatch = stopwatch;
        skips = new int[workers * STRIDE];
        for (int i = 0; i < SLOTS; i++) {
            free.add(new Slot());
        }
    }

    /** Sets aside a packet that fits the match, if the rest of the filter wants it. */
    @SuppressWarnings("EnumOrdinal")
    public void offer(int worker, Point point, @Nullable PortState port, PacketTrace path) {
        int turn = worker * STRIDE + point.ordinal();
        if (port == null || !selection.covers(point, port, path.trace) || skips[turn]-- > 0) {
            return;
        }
        skips[turn] = selection.oneIn() - 1;
        Slot slot = free.relaxedPoll();
        if (slot == null) {
            missed.incrementAndGet();
            return;
        }
        slot.point = point;
        slot.port = port;
        slot.path.copyFrom(path);
        slot.packet.take(point == Point.EGRESS ? path.left : path.arrived);
        filled.offer(slot); // it has room for every slot
    }

    @Override
    public synchronized @Nullable CapturedPacket poll() {
        Slot slot = filled.relaxedPoll();
        if (slot == null) {
            return null;
        }
        var packet = new CapturedCopy(
                slot.point,
                slot.port,
                slot.packet.ethernet ? Link.ETHERNET : Link.IP,
                slot.path.time,
                slot.packet.toArray(),
                slot.packet.wireLength,
                slot.path.narrate(arrived, left));
        free.offer(slot);
        return packet;
    }

    @Override
    public long missed() {
        return missed.get();
    }

    @Override
    public void close() {
        taps.remove(this);
    }
}
