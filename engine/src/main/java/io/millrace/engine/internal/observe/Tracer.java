package io.millrace.engine.internal.observe;

import io.millrace.engine.CapturedPacket.Point;
import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.slowpath.Trace;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Packet;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Follows one worker's packets for the open captures. It makes its memory at the first, and allocates no more. */
public final class Tracer {
    private static final Tap[] NO_TAPS = {};

    private final Taps captures;
    private final Ports ports;
    private final int worker;
    private final Clock clock;
    private final Consumer<Throwable> onError;
    private final Packet packet = new Packet();
    /** For each packet of the burst, the taps whose match it fitted on arrival, a bit each. */
    private final int[] fitted = new int[Burst.MAX_CAPACITY];

    private final long[] laps = new long[4];
    /** One for each packet of a burst, and the last for a packet that is in none. */
    private PacketTrace[] traces = {};
    /** Those of the burst in hand. */
    private Tap[] taps = NO_TAPS;

    private int lap;

    public Tracer(Taps captures, Ports ports, int worker, Clock clock, Consumer<Throwable> onError) {
        this.captures = captures;
        this.ports = ports;
        this.worker = worker;
        this.clock = clock;
        this.onError = onError;
    }

    /** Notes a burst as it arrives. Returns whether a capture is open; only then does it want the laps and the report. */
    public boolean begin(Frames frames) {
        if (taps != captures.current()) { // spares the collector's write barrier
            taps = captures.current();
        }
        if (taps.length > 0) {
            noteArrivals(frames);
        }
        return isOn();
    }

    /** Whether a capture is open for the burst in hand. */
    public boolean isOn() {
        return taps.length > 0;
    }

    /** Ends a stage: parsing, lookup, or the rest. */
    public void lap() {
        try {
            laps[lap++] = taps[0].stopwatch.getAsLong();
        } catch (RuntimeException e) {
            onError.accept(e);
        }
    }

    /** Where the layers' answers about a packet of the burst are wanted, if anywhere. */
    public @Nullable Trace traceOf(int index) {
        return taps.length > 0 ? traces[index].trace : null;
    }

    /** The last two have a bit for each packet. */
    public void report(Frames frames, long missed, long foundInL1) {
        for (int i = 0; i < frames.size; i++) {
            PacketTrace path = traces[i];
            path.level = (missed >>> i & 1) != 0
                    ? PacketTrace.Level.SLOW
                    : (foundInL1 >>> i & 1) != 0 ? PacketTrace.Level.L1 : PacketTrace.Level.L2;
            path.burstSize = frames.size;
            path.parseNanos = laps[1] - laps[0];
            path.lookupNanos = laps[2] - laps[1];
            path.actionNanos = laps[3] - laps[2];
            Descriptor.load(frames.descriptor(i), packet);
            offer(taps, path, fitted[i], Descriptor.result(frames.descriptor(i)));
        }
    }

    /** For a packet that is in no burst, as it leaves or is dropped. */
    void reportLate(Packet late, int port, int result) {
        Tap[] open = captures.current();
        if (open.length == 0) {
            return;
        }
        PacketTrace path = traces()[Burst.MAX_CAPACITY];
        packet.wrap(late.address, late.length, 0, late.ethernet);
        packet.missing = late.missing;
        path.level = PacketTrace.Level.POLLED;
        offer(open, path, arrive(open, path, port, clock.now), result);
    }

    private void noteArrivals(Frames frames) {
        long time = clock.now;
        for (int i = 0; i < frames.size; i++) {
            time = Math.max(time, frames.time(i));
            Descriptor.load(frames.descriptor(i), packet);
            fitted[i] = arrive(taps, traces()[i], Descriptor.port(frames.descriptor(i)), time);
        }
        lap = 0;
        lap();
    }

    private int arrive(Tap[] open, PacketTrace path, int port, long time) {
        int fits = fits(open);
        path.trace.clear();
        path.arrived.take(packet, fits != 0);
        path.ingress = ports.find(port);
        path.time = time;
        return fits;
    }

    private void offer(Tap[] open, PacketTrace path, int fittedOnArrival, int result) {
        boolean forwarded = Descriptor.isForwarded(result);
        int fittedOnLeaving = forwarded ? fits(open) : 0;
        path.result = result;
        path.egress = forwarded ? ports.find(Descriptor.egressOf(result)) : null;
        path.left.take(packet, fittedOnLeaving != 0);
        for (int i = 0; i < open.length; i++) {
            boolean fittedThen = (fittedOnArrival >>> i & 1) != 0;
            if (fittedThen && path.level != PacketTrace.Level.POLLED) {
                open[i].offer(worker, Point.INGRESS, path.ingress, path);
            }
            if (fittedThen && Descriptor.verdictOf(result) == Verdict.DROP) {
                open[i].offer(worker, Point.DROP, path.ingress, path);
            }
            if ((fittedOnLeaving >>> i & 1) != 0) {
                open[i].offer(worker, Point.EGRESS, path.egress, path);
            }
        }
    }

    private int fits(Tap[] open) {
        packet.parse();
        int fits = 0;
        for (int i = 0; i < open.length; i++) {
            fits |= open[i].selection.fits(packet) ? 1 << i : 0;
        }
        return fits;
    }

    private PacketTrace[] traces() {
        if (traces.length == 0) {
            traces = Stream.generate(PacketTrace::whole)
                    .limit(Burst.MAX_CAPACITY + 1)
                    .toArray(PacketTrace[]::new);
        }
        return traces;
    }
}
