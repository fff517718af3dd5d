package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.engine.PortPolicy;
import io.millrace.fuzz.PolicyRig.Arrival;
import io.millrace.fuzz.PolicyRig.Fate;
import io.millrace.parser.KeyProfile;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class PolicyPropertiesTest {
    private static final long SECOND = 1_000_000_000L;
    private static final int[] PAUSES = {0, 0, 0, 0, 0, 0, 0, 1, 1, 6, 61, 121, 241, 7441};

    @Property(tries = 12, seed = "1")
    void burstsOnTheFastPathGiveWhatSinglePacketsOnTheSlowPathDo(@ForAll Random random)
            throws ReflectiveOperationException {
        var samples = new PolicySamples(random);
        Engine.Builder builder = builder(random, samples);
        try (var fast = new PolicyRig(builder);
                var slow = new PolicyRig(builder.fastPath(false))) {
            List<Arrival> recent = new ArrayList<>();
            long now = 0;
            for (int step = 0; step < 40; step++) {
                long time = now += PAUSES[random.nextInt(PAUSES.length)] * SECOND;
                if (samples.chance(5)) {
                    PortPolicy policy = samples.policy(random.nextInt(3));
                    Stream.of(fast, slow)
                            .forEach(rig -> rig.engine.port(policy.name()).replace(policy));
                }
                // Which of many due connections ends first follows from where their records lie, and so from the
                // bursts.
                if (fast.engine.counters().connectionsOpen() > 20 || samples.chance(2)) {
                    assertThat(fast.poll(time)).isEqualTo(slow.poll(time));
                }
                List<Arrival> burst = traffic(random, samples, recent);
                List<Fate> fates = new ArrayList<>(fast.process(burst, time));
                assertThat(fates)
                        .isEqualTo(burst.stream()
                                .map(one -> slow.process(List.of(one), time).get(0))
                                .toList());
                List<Fate> polled = fast.poll(time);
                assertThat(polled).isEqualTo(slow.poll(time));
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

    @Property(tries = 12, seed = "2")
    void theAnswerToADeliveredDatagramReturnsToItsSenderFromTheEndpointItCalled(@ForAll Random random) {
        var samples = new PolicySamples(random);
        try (var rig = new PolicyRig(builder(random, samples))) {
            long now = 0;
            for (int step = 0; step < 400; step++) {
                if (samples.chance(20)) {
                    PortPolicy policy = samples.policy(random.nextInt(3));
                    rig.engine.port(policy.name()).replace(policy);
                    now += PAUSES[random.nextInt(PAUSES.length)] * SECOND;
                }
                Arrival call = fresh(random, samples).get(0);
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

    @Property(tries = 12, seed = "3")
    void anyBytesGetTheSameVerdictOnBothPathsAndLeaveNothing(@ForAll Random random)
            throws ReflectiveOperationException {
        var samples = new PolicySamples(random);
        Engine.Builder builder = builder(random, samples);
        try (var fast = new PolicyRig(builder);
                var slow = new PolicyRig(builder.fastPath(false))) {
            List<Arrival> recent = new ArrayList<>();
            for (int step = 0; step < 20; step++) {
                List<Arrival> burst = traffic(random, samples, recent).stream()
                        .map(sound -> new Arrival(sound.port(), spoiled(sound.bytes(), random)))
                        .toList();
                List<Fate> fates = fast.process(burst, step);
                assertThat(fates)
                        .isEqualTo(slow.process(burst, step))
                        .extracting(Fate::outcome)
                        .doesNotContain("NONE");
                assertThat(fast.poll(step)).isEqualTo(slow.poll(step));
                PortPolicy policy = samples.policy(random.nextInt(3));
                Stream.of(fast, slow)
                        .forEach(rig -> rig.engine.port(policy.name()).replace(policy));
            }
            fast.assertNothingIsLeftAfter(0);
        }
    }

    private static Engine.Builder builder(Random random, PolicySamples samples) {
        Engine.Builder builder = Engine.builder()
                .uplink("wan")
                .seed(random.nextLong())
                .maxWorkers(1)
                .exceptionQueueBytes(1 << 17)
                .maxConnections(samples.chance(3) ? 12 : 500)
                .keyProfile(samples.chance(2) ? KeyProfile.FULL : KeyProfile.FIVE_TUPLE);
        IntStream.range(0, 3).forEach(port -> builder.port(samples.policy(port)));
        return builder;
    }

    /** New packets, and repeats of and answers to recent ones. */
    private static List<Arrival> traffic(Random random, PolicySamples samples, List<Arrival> recent) {
        List<Arrival> burst = new ArrayList<>();
        for (int size = 1 + random.nextInt(40); burst.size() < size; ) {
            if (recent.isEmpty() || samples.chance(4)) {
                List<Arrival> fresh = fresh(random, samples);
                burst.addAll(fresh);
                recent.addAll(fresh);
            } else {
                burst.add(recent.get(recent.size() - 1 - random.nextInt(Math.min(recent.size(), 50))));
            }
        }
        return burst;
    }

    private static List<Arrival> fresh(Random random, PolicySamples samples) {
        int port = random.nextInt(3);
        boolean outbound = !samples.chance(3);
        Frame frame = samples.packet(port, outbound);
        List<byte[]> frames = new ArrayList<>(List.of(frame.bytes()));
        if (samples.chance(5) && isPlainUdp(Dissection.of(frames.get(0)))) {
            frames = new ArrayList<>(frame.payload(200).fragments(160));
            Collections.shuffle(frames, random);
        }
        return frames.stream()
                .map(bytes -> new Arrival(outbound ? PolicySamples.PORTS.get(port) : "wan", bytes))
                .toList();
    }

    /** A reply or an ICMP error from where a packet went, if it is of a simple kind. */
    private static Stream<Arrival> answer(Fate fate, PolicySamples samples) {
        byte[] bytes = fate.bytes();
        Dissection seen = Dissection.of(bytes);
        if (!isWhole(seen) || !seen.source().matches("([\\d.]+|\\[.*]):\\d+")) {
            return Stream.of();
        }
        String from = seen.destination();
        String to = seen.source();
        Frame answer;
        if (samples.chance(8)) {
            answer = Frame.icmpError(
                    from, to, to.startsWith("[") ? 1 : 3, 3, 0, Arrays.copyOfRange(bytes, 14, bytes.length));
        } else {
            answer = seen.proto() == 1 || seen.proto() == 58
                    ? Frame.pong(from, to)
                    : samples.between(from, to, seen.proto());
        }
        return Stream.of(new Arrival(fate.outcome(), answer.bytes()));
    }

    private static byte[] spoiled(byte[] frame, Random random) {
        if (random.nextInt(20) == 0) {
            byte[] noise = new byte[random.nextInt(100)];
            random.nextBytes(noise);
            return noise;
        }
        return KeyFrames.damaged(
                random.nextInt(5) == 0 ? KeyFrames.exchange(random).request().bytes() : frame, random);
    }

    private static boolean isPlainUdp(Dissection frame) {
        return isWhole(frame) && frame.proto() == 17;
    }

    /** Untagged, unfragmented, and neither a tunnel nor RoCE. */
    private static boolean isWhole(Dissection frame) {
        return frame.isIp()
                && frame.vlans().isEmpty()
                && frame.fragmentOffset() == 0
                && !frame.moreFragments()
                && !frame.destination().matches(".*:47(89|91)");
    }
}
