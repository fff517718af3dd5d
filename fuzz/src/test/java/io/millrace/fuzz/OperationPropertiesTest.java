package io.millrace.fuzz;

import static io.millrace.fuzz.PolicyTraffic.answer;
import static io.millrace.fuzz.PolicyTraffic.nextStep;
import static io.millrace.fuzz.PolicyTraffic.pause;
import static io.millrace.fuzz.PolicyTraffic.spoiled;
import static io.millrace.fuzz.PolicyTraffic.traffic;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.CaptureFilter;
import io.millrace.engine.CapturedPacket;
import io.millrace.engine.CapturedPacket.Point;
import io.millrace.engine.Counters;
import io.millrace.engine.Engine;
import io.millrace.engine.Explanation;
import io.millrace.engine.Explanation.Lookup;
import io.millrace.engine.Metric;
import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Preview;
import io.millrace.fuzz.PolicyRig.Arrival;
import io.millrace.fuzz.PolicyRig.Fate;
import io.millrace.fuzz.campaign.Dice;
import io.millrace.parser.DropReason;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** What an operator does to an engine changes nothing for its packets, and what it is told is true. */
class OperationPropertiesTest {
    private static final int TRIES = 12;

    @Property(tries = TRIES)
    void anExplanationForetellsThePacketsFate(@ForAll Dice dice) {
        var samples = new PolicySamples(dice);
        try (var rig = new PolicyRig(PolicyTraffic.builder(dice, samples))) {
            List<Arrival> recent = new ArrayList<>();
            long now = 0;
            for (int step = 0; step < 20 && dice.hasSteps(); step = nextStep(step)) {
                now += pause(dice);
                if (samples.chance(4)) {
                    PortPolicy policy = samples.policy(dice.nextInt(3));
                    rig.engine.port(policy.name()).replace(policy);
                }
                for (Arrival sound : traffic(dice, samples, recent)) {
                    Arrival arrival =
                            samples.chance(10) ? new Arrival(sound.port(), spoiled(sound.bytes(), dice)) : sound;
                    rig.poll(now);
                    Explanation told = rig.explain(arrival, now);
                    Fate fate = rig.process(List.of(arrival), now).get(0);

                    // A segment sent to its own sender is tracked twice, and explained without the first leg's effect.
                    boolean trackedTwice = fate.outcome().equals("out-of-window")
                            && told.notes().toString().contains("hairpins");
                    if (isCertain(told) && !trackedTwice) {
                        assertThat(outcome(told)).as("%s", told).isEqualTo(fate.outcome());
                    }
                    // Only its arrival chooses a datagram's id behind a NAT.
                    if (isCertain(told)
                            && fate.isForwarded()
                            && !told.groups().toString().contains("fragment at 0")) {
                        assertThat(told.result()).as("%s", told).isEqualTo(fate.bytes());
                    }
                    if (fate.isForwarded() && arrival.equals(sound)) {
                        answer(fate, samples).forEach(recent::add);
                    }
                }
            }
        }
    }

    @Property(tries = TRIES)
    void explainingPreviewingCapturingAndServicingChangeNoPacket(@ForAll Dice dice)
            throws ReflectiveOperationException {
        var samples = new PolicySamples(dice);
        Engine.Builder builder =
                PolicyTraffic.builder(dice, samples).maxWorkers(2).maxConnections(2000);
        try (var watched = new PolicyRig(builder);
                var alone = new PolicyRig(builder);
                var capture = watched.engine.capture(CaptureFilter.at(Point.EGRESS), () -> 0)) {
            List<Arrival> recent = new ArrayList<>();
            for (int step = 0; step < 20 && dice.hasSteps(); step = nextStep(step)) {
                // With no port limits: which closed connection makes room follows from where its record lies.
                for (int port = step == 0 ? 0 : dice.nextInt(8); port < 3; port++) {
                    PortPolicy policy = samples.policy(port).maxConnections(Integer.MAX_VALUE);
                    preview(watched, policy, step);
                    Stream.of(watched, alone)
                            .forEach(rig -> rig.engine.port(policy.name()).replace(policy));
                }
                preview(watched, samples.policy(dice.nextInt(3)), step);
                watched.engine.setFastPath(!samples.chance(4));
                if (samples.chance(6)) {
                    watched.engine.grow(watched.engine.maxConnections() + 100);
                }
                List<Arrival> burst = traffic(dice, samples, recent);
                List<Metric> before = watched.engine.metrics();
                burst.forEach(arrival -> watched.explain(arrival, Long.MAX_VALUE / 2 * dice.nextInt(2)));
                assertThat(watched.engine.metrics()).isEqualTo(before);

                List<Fate> fates = new ArrayList<>(watched.process(burst, step));
                assertThat(fates).isEqualTo(alone.process(burst, step));
                List<Fate> polled = watched.poll(step);
                assertThat(polled).isEqualTo(alone.poll(step));
                fates.addAll(polled);
                for (Fate fate : fates.stream().filter(Fate::isForwarded).toList()) {
                    CapturedPacket seen = capture.poll();
                    assertThat(new Fate(seen.port().name(), HexFormat.of().formatHex(seen.bytes())))
                            .isEqualTo(fate);
                    answer(fate, samples).forEach(recent::add);
                }
                assertThat(capture.poll()).isNull();
            }
            Counters totals = watched.engine.counters();
            assertThat(sum(watched, "packets_received")).isEqualTo(totals.received());
            assertThat(sum(watched, "packets_sent")).isEqualTo(totals.sent());
            assertThat(sum(watched, "port_drops")).isEqualTo(totals.dropped());
            assertThat(sum(watched, "bytes_sent")).isEqualTo(sum(alone, "bytes_sent"));
            assertThat(sum(watched, "bytes_received")).isEqualTo(sum(alone, "bytes_received"));
            watched.assertNothingIsLeftAfter(0);
        }
    }

    private static void preview(PolicyRig rig, PortPolicy policy, long now) {
        List<PortPolicy> policies = rig.engine.ports().stream()
                .filter(port -> !port.name().equals("wan"))
                .map(port -> port.name().equals(policy.name()) ? policy : port.policy())
                .toList();
        Preview preview = rig.engine.preview(policies);
        long affected = 0;
        while (!preview.isDone()) {
            affected += rig.worker.preview(
                    preview, now, 7, effect -> assertThat(effect.why()).isNotEmpty());
        }
        assertThat(affected + preview.kept()).isEqualTo(rig.engine.counters().connectionsOpen());
    }

    /** Leaves out two of the limits in docs/embedding.md: a clash with a stale or evictable connection, and a second NAT layer. */
    private static boolean isCertain(Explanation told) {
        if (told.notes().toString().contains("it clashes with a connection")) {
            return false;
        }
        long translations = told.rulings().stream()
                .filter(ruling ->
                        ruling.name().equals("snat") && !ruling.outcome().equals("passes it"))
                .count();
        return translations < 2 || told.lookup() == Lookup.L1 || told.lookup() == Lookup.L2;
    }

    private static String outcome(Explanation told) {
        return told.egress()
                .map(Port::name)
                .or(() -> told.dropReason().map(DropReason::label))
                .orElse(told.verdict().name());
    }

    private static long sum(PolicyRig rig, String name) {
        return rig.engine.metrics().stream()
                .filter(metric -> metric.name().equals(name))
                .mapToLong(Metric::value)
                .sum();
    }
}
