package io.millrace.fuzz;

import static io.millrace.fuzz.PolicyTraffic.answer;
import static io.millrace.fuzz.PolicyTraffic.fresh;
import static io.millrace.fuzz.PolicyTraffic.isPlainUdp;
import static io.millrace.fuzz.PolicyTraffic.nextStep;
import static io.millrace.fuzz.PolicyTraffic.pause;
import static io.millrace.fuzz.PolicyTraffic.spoiled;
import static io.millrace.fuzz.PolicyTraffic.traffic;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.engine.PortPolicy;
import io.millrace.fuzz.PolicyRig.Arrival;
import io.millrace.fuzz.PolicyRig.Fate;
import io.millrace.fuzz.campaign.Dice;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class PolicyPropertiesTest {

    @Property(tries = 12)
    void burstsOnTheFastPathGiveWhatSinglePacketsOnTheSlowPathDo(@ForAll Dice dice)
            throws ReflectiveOperationException {
        var samples = new PolicySamples(dice);
        Engine.Builder builder = PolicyTraffic.builder(dice, samples);
        try (var fast = new PolicyRig(builder);
                var slow = new PolicyRig(builder.fastPath(false))) {
            List<Arrival> recent = new ArrayList<>();
            long now = 0;
            for (int step = 0; step < 40 && dice.hasSteps(); step = nextStep(step)) {
                long time = now += pause(dice);
                if (samples.chance(5)) {
                    PortPolicy policy = samples.policy(dice.nextInt(3));
                    Stream.of(fast, slow)
                            .forEach(rig -> rig.engine.port(policy.name()).replace(policy));
                }
                // Which of many due connections ends first follows from where their records lie, and so from the
                // bursts.
                if (fast.engine.counters().connectionsOpen() > 20 || samples.chance(2)) {
                    assertThat(resetsLast(fast.poll(time))).isEqualTo(resetsLast(slow.poll(time)));
                }
                List<Arrival> burst = traffic(dice, samples, recent);
                List<Fate> fates = new ArrayList<>(fast.process(burst, time));
                assertThat(fates)
                        .isEqualTo(burst.stream()
                                .map(one -> slow.process(List.of(one), time).get(0))
                                .toList());
                List<Fate> polled = fast.poll(time);
                assertThat(resetsLast(polled)).isEqualTo(resetsLast(slow.poll(time)));
                fates.addAll(polled);
                for (Fate fate : fates.stream().filter(Fate::isForwarded).toList()) {
                    assertThat(Dissection.of(fate.bytes()).badChecksums())
                            .as("%s", fate)
                            .isEmpty();
                    answer(fate, samples).forEach(recent::add);
                }
            }
            fast.assertNothingIsLeftAfter(now);
            slow.assertNothingIsLeftAfter(now);
        }
    }

    @Property(tries = 12)
    void theAnswerToADeliveredDatagramReturnsToItsSenderFromTheEndpointItCalled(@ForAll Dice dice) {
        var samples = new PolicySamples(dice);
        try (var rig = new PolicyRig(PolicyTraffic.builder(dice, samples))) {
            long now = 0;
            for (int step = 0; step < 400 && dice.hasSteps(); step = nextStep(step)) {
                if (samples.chance(20)) {
                    PortPolicy policy = samples.policy(dice.nextInt(3));
                    rig.engine.port(policy.name()).replace(policy);
                    now += pause(dice);
                }
                Arrival call = fresh(dice, samples).get(0);
                Dissection sent = Dissection.of(call.bytes());
                Fate delivered = rig.process(List.of(call), now).get(0);
                if (delivered.isForwarded() && isPlainUdp(sent)) {
                    Dissection seen = Dissection.of(delivered.bytes());
                    byte[] answer = Frame.udp(seen.destination(), seen.source()).bytes();
                    Fate back = rig.process(List.of(new Arrival(delivered.outcome(), answer)), now)
                            .get(0);

                    assertThat(back.outcome()).as("%s as %s", sent, seen).isEqualTo(call.port());
                    Dissection returned = Dissection.of(back.bytes());
                    assertThat(List.of(returned.source(), returned.destination()))
                            .containsExactly(sent.destination(), sent.source());
                }
            }
        }
    }

    @Property(tries = 12)
    void anyBytesGetTheSameVerdictOnBothPathsAndLeaveNothing(@ForAll Dice dice) throws ReflectiveOperationException {
        var samples = new PolicySamples(dice);
        Engine.Builder builder = PolicyTraffic.builder(dice, samples);
        try (var fast = new PolicyRig(builder);
                var slow = new PolicyRig(builder.fastPath(false))) {
            List<Arrival> recent = new ArrayList<>();
            for (int step = 0; step < 20 && dice.hasSteps(); step = nextStep(step)) {
                List<Arrival> burst = traffic(dice, samples, recent).stream()
                        .map(sound -> new Arrival(sound.port(), spoiled(sound.bytes(), dice)))
                        .toList();
                List<Fate> fates = fast.process(burst, step);
                assertThat(fates)
                        .isEqualTo(slow.process(burst, step))
                        .extracting(Fate::outcome)
                        .doesNotContain("NONE");
                assertThat(fast.poll(step)).isEqualTo(slow.poll(step));
                PortPolicy policy = samples.policy(dice.nextInt(3));
                Stream.of(fast, slow)
                        .forEach(rig -> rig.engine.port(policy.name()).replace(policy));
            }
            fast.assertNothingIsLeftAfter(0);
        }
    }

    /** Connections that are due together end in the order of their records, so their RSTs are sorted, and only those. */
    private static List<Fate> resetsLast(List<Fate> fates) {
        return fates.stream()
                .sorted(Comparator.comparing(fate -> isReset(Dissection.of(fate.bytes())) ? fate.hex() : ""))
                .toList();
    }

    private static boolean isReset(Dissection packet) {
        return packet.proto() == 6
                && packet.fragmentOffset() == 0
                && packet.flags().contains("R");
    }
}
