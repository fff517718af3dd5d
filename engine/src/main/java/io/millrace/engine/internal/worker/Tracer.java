package io.millrace.engine.internal.worker;

import io.millrace.engine.CapturedPacket.Point;
import io.millrace.engine.internal.trace.Journey;
import io.millrace.engine.internal.trace.Tap;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Packet;
import java.util.stream.Stream;

/** Follows one worker's packets for the open captures. It makes its memory at the first, and allocates no more. */
final class Tracer {
    private static final Tap[] NO_TAPS = {};

    private final Lane lane;
    private final Packet packet = new Packet();
    /** For each packet of the burst, the taps whose match it fitted on arrival, a bit each. */
    private final int[] fitted = new int[Burst.MAX_CAPACITY];

    private final long[] laps = new long[4];
    /** One for each packet of a burst, and the last for a packet that is in none. */
    private Journey[] journeys = {};
    /** Those of the burst in hand. */
    private Tap[] taps = NO_TAPS;

    private int lap;

    Tracer(Lane lane) {
        this.lane = lane;
    }

    /** Notes a burst as it arrives. False if no capture is open. */
    boolean begin(Frames frames) {
        Tap[] open = lane.core.taps.current();
        if (open.length > 0) {
            taps = open;
            noteArrivals(frames);
        }
        return open.length > 0;
    }

    /** Ends a stage: parsing, lookup, or the rest. */
    void lap() {
        try {
            laps[lap] = taps[0].stopwatch.getAsLong();
        } catch (RuntimeException e) {
            lane.report(e);
        }
        lap++;
    }

    /** Says that the judge's next rulings are about this packet of the burst. */
    void follow(int index) {
        if (taps.length > 0) {
            lane.judge.trace = journeys[index].trace;
        }
    }

    /** The last two have a bit for each packet. */
    void report(Frames frames, long missed, long foundInL1) {
        for (int i = 0; i < frames.size; i++) {
            Journey journey = journeys[i];
            journey.path = (missed >>> i & 1) != 0
                    ? Journey.Path.SLOW
                    : (foundInL1 >>> i & 1) != 0 ? Journey.Path.L1 : Journey.Path.L2;
            journey.burstSize = frames.size;
            journey.parseNanos = laps[1] - laps[0];
            journey.lookupNanos = laps[2] - laps[1];
            journey.actionNanos = laps[3] - laps[2];
            Descriptor.load(frames.descriptor(i), packet);
            offer(taps, journey, fitted[i], Descriptor.result(frames.descriptor(i)));
        }
    }

    void end() {
        taps = NO_TAPS;
        lane.judge.trace = null;
    }

    /** For a packet that is in no burst, as it leaves or is dropped. */
    void reportLate(Packet late, int port, int result) {
        Tap[] open = lane.core.taps.current();
        if (open.length == 0) {
            return;
        }
        Journey journey = journeys()[Burst.MAX_CAPACITY];
        packet.wrap(late.address, late.length, 0, late.ethernet);
        packet.missing = late.missing;
        journey.path = Journey.Path.POLLED;
        offer(open, journey, arrive(open, journey, port, lane.now), result);
    }

    private void noteArrivals(Frames frames) {
        long time = lane.now;
        for (int i = 0; i < frames.size; i++) {
            time = Math.max(time, frames.time(i));
            Descriptor.load(frames.descriptor(i), packet);
            fitted[i] = arrive(taps, journeys()[i], Descriptor.port(frames.descriptor(i)), time);
        }
        lap = 0;
        lap();
    }

    private int arrive(Tap[] open, Journey journey, int port, long time) {
        int fits = fits(open);
        journey.trace.clear();
        journey.arrived.take(packet, fits != 0);
        journey.ingress = lane.core.ports.find(port);
        journey.time = time;
        return fits;
    }

    private void offer(Tap[] open, Journey journey, int fittedOnArrival, int result) {
        boolean forwarded = Descriptor.isForwarded(result);
        int fittedOnLeaving = forwarded ? fits(open) : 0;
        journey.result = result;
        journey.egress = forwarded ? lane.core.ports.find(Descriptor.egressOf(result)) : null;
        journey.left.take(packet, fittedOnLeaving != 0);
        for (int i = 0; i < open.length; i++) {
            boolean fittedThen = (fittedOnArrival >>> i & 1) != 0;
            if (fittedThen && journey.path != Journey.Path.POLLED) {
                open[i].offer(lane.thread, Point.INGRESS, journey.ingress, journey);
            }
            if (fittedThen && Descriptor.verdictOf(result) == Verdict.DROP) {
                open[i].offer(lane.thread, Point.DROP, journey.ingress, journey);
            }
            if ((fittedOnLeaving >>> i & 1) != 0) {
                open[i].offer(lane.thread, Point.EGRESS, journey.egress, journey);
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

    private Journey[] journeys() {
        if (journeys.length == 0) {
            journeys = Stream.generate(Journey::whole)
                    .limit(Burst.MAX_CAPACITY + 1)
                    .toArray(Journey[]::new);
        }
        return journeys;
    }
}
