package io.millrace.fuzz;

import io.millrace.engine.Engine;
import io.millrace.fuzz.PolicyRig.Arrival;
import io.millrace.fuzz.PolicyRig.Fate;
import io.millrace.fuzz.campaign.Dice;
import io.millrace.fuzz.campaign.Totals;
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

/** Random engines, and traffic that meets its own connections again. */
final class PolicyTraffic {
    private static final long SECOND = 1_000_000_000L;
    private static final int[] PAUSES = {0, 0, 0, 0, 0, 0, 0, 1, 1, 6, 61, 121, 241, 7441};

    private PolicyTraffic() {}

    /** Mostly none, and else just past one of the timeouts. */
    static long pause(Random random) {
        int seconds = PAUSES[random.nextInt(PAUSES.length)];
        if (seconds > 0) {
            Dice.note(() -> "wait " + seconds + " s");
        }
        return seconds * SECOND;
    }

    static Engine.Builder builder(Random random, PolicySamples samples) {
        Engine.Builder builder = Engine.builder()
                .uplink("wan")
                .seed(random.nextLong())
                .maxWorkers(1)
                .exceptionQueueBytes(1 << 17)
                .maxConnections(samples.chance(3) ? 12 : 500)
                .keyProfile(samples.chance(2) ? KeyProfile.FULL : KeyProfile.FIVE_TUPLE);
        IntStream.range(0, 3).forEach(port -> builder.port(samples.policy(port)));
        Dice.tell(() -> "start");
        return builder;
    }

    /** For a loop's last clause. */
    static int nextStep(int step) {
        Dice.tell(() -> "end of burst");
        return step + 1;
    }

    /** New packets, and repeats of and answers to recent ones. */
    static List<Arrival> traffic(Random random, PolicySamples samples, List<Arrival> recent) {
        List<Arrival> burst = new ArrayList<>();
        for (int size = 1 + random.nextInt(40); burst.size() < size; ) {
            if (recent.isEmpty() || samples.chance(4)) {
                List<Arrival> fresh = fresh(random, samples);
                burst.addAll(fresh);
                recent.addAll(fresh);
            } else {
                burst.add(recent.get(recent.size() - 1 - random.nextInt(Math.min(recent.size(), 50))));
            }
            Arrival last = burst.get(burst.size() - 1);
            Dice.note(last::toString);
        }
        Totals.countPackets(burst.size());
        return burst;
    }

    static List<Arrival> fresh(Random random, PolicySamples samples) {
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
    static Stream<Arrival> answer(Fate fate, PolicySamples samples) {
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

    static byte[] spoiled(byte[] frame, Random random) {
        if (random.nextInt(20) == 0) {
            byte[] noise = new byte[random.nextInt(100)];
            random.nextBytes(noise);
            return noise;
        }
        return KeyFrames.damaged(
                random.nextInt(5) == 0 ? KeyFrames.exchange(random).request().bytes() : frame, random);
    }

    static boolean isPlainUdp(Dissection frame) {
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
