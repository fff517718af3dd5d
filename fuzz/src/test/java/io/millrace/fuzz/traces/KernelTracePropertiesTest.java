package io.millrace.fuzz.traces;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.fuzz.campaign.Dice;
import io.millrace.fuzz.campaign.Totals;
import io.millrace.parser.KeyProfile;
import io.millrace.tcp.TcpState;
import io.millrace.tcp.TcpTracker;
import io.millrace.tcp.TcpTracker.Outcome;
import java.io.IOException;
import java.net.URISyntaxException;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.agrona.concurrent.UnsafeBuffer;

/** Linux's own TCP, under loss, reordering and duplication on both sides of the observer. */
class KernelTracePropertiesTest {
    private final TcpTracker tracker = new TcpTracker();

    @Provide
    Arbitrary<Trace> traces() throws IOException, URISyntaxException {
        return Arbitraries.of(Trace.readAll());
    }

    @Property
    void everyRecordedSegmentIsInWindowAndTheEndIsTheKernels(@ForAll("traces") Trace trace) {
        var record = new UnsafeBuffer(new byte[TcpTracker.recordBytes()]);
        for (Segment segment : trace.segments()) {
            assertThat(track(record, segment)).as("%s", segment).isNotIn(Outcome.OUT_OF_WINDOW, Outcome.MALFORMED);
        }
        assertThat(tracker.state(record, 0)).isEqualTo(trace.end());
    }

    @Property(tries = 100)
    void aConnectionMetAtAnySegmentIsNeverOutOfWindow(@ForAll("traces") Trace trace, @ForAll Dice dice) {
        var record = new UnsafeBuffer(new byte[TcpTracker.recordBytes()]);
        List<Segment> segments = wrapped(trace, dice);
        int first = dice.nextInt(dice.oneIn(2) ? segments.size() : Math.min(segments.size(), 6));
        for (Segment segment : segments.subList(first, segments.size())) {
            Totals.countPackets(1);
            if (track(record, segment) == Outcome.OUT_OF_WINDOW) {
                throw new AssertionError("from segment " + first + " on, this is out of window: " + segment);
            }
        }
    }

    @Property(tries = 60)
    void aStrictEngineForwardsEverySegmentAndNoForgeryThroughReloadsAndRestarts(
            @ForAll("traces") Trace trace, @ForAll Dice dice) {
        try (var firewall = new Firewall(dice.pick(KeyProfile.values()))) {
            for (Segment segment : wrapped(trace, dice)) {
                Totals.countPackets(1);
                if (!firewall.forwards(segment)) {
                    throw new AssertionError("dropped: " + segment);
                }
                disturb(firewall, segment, dice);
            }
            assertThat(firewall.state()).isEqualTo(trace.end());
        }
    }

    private static void disturb(Firewall firewall, Segment last, Dice dice) {
        int choice = dice.nextInt(400);
        Dice.tell(() -> last + (choice < 360 ? "" : "; then disturbance " + choice));
        if (choice == 399) {
            firewall.restart();
        } else if (choice == 398) {
            firewall.grow();
        } else if (choice >= 390) {
            firewall.reload();
        } else if (choice >= 375) {
            assertThat(firewall.forwards(last)).as("a repeat").isTrue();
        } else if (choice >= 360 && firewall.state() == TcpState.ESTABLISHED) {
            // No window here is over 64 MiB.
            int flags = dice.pick(Segment.ACK, Segment.RST, Segment.RST | Segment.ACK, Segment.FIN | Segment.ACK);
            Segment forged = last.forged(flags, dice.pick(1, -1) * ((1 << 26) + dice.nextInt(1 << 30)));
            assertThat(firewall.forwards(forged)).as("forged %s", forged).isFalse();
            assertThat(firewall.state()).isEqualTo(TcpState.ESTABLISHED);
        }
    }

    /** Renumbered, so that each direction passes 2^32 or 2^31 at some segment. */
    private static List<Segment> wrapped(Trace trace, Dice dice) {
        int clientBy = shift(trace, true, dice);
        int serverBy = shift(trace, false, dice);
        Dice.tell(() -> "numbers shifted by " + clientBy + " and " + serverBy);
        return trace.segments().stream()
                .map(segment -> segment.shifted(clientBy, serverBy))
                .toList();
    }

    private static int shift(Trace trace, boolean client, Dice dice) {
        List<Segment> own = trace.segments().stream()
                .filter(segment -> segment.isFromClient() == client)
                .toList();
        return dice.pick(0, -1, Integer.MIN_VALUE)
                - own.get(dice.nextInt(own.size())).seq();
    }

    private Outcome track(UnsafeBuffer record, Segment segment) {
        return tracker.track(
                record,
                0,
                segment.isFromClient(),
                new UnsafeBuffer(segment.headers()),
                segment.tcpAt(),
                segment.headers().length - segment.tcpAt(),
                segment.wireLength() - segment.tcpAt());
    }
}
