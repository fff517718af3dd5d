package io.millrace.qos;

import static io.millrace.qos.Admission.BUFFER_FULL;
import static io.millrace.qos.Admission.HELD;
import static io.millrace.qos.Admission.OVER_BURST;
import static io.millrace.qos.Admission.PASS;
import static io.millrace.qos.Admission.QUEUE_FULL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** 80,000 bit/s is 500 bytes in 50 ms. */
class PacketShaperTest {
    private static final long MS = 1_000_000;
    private static final ShapingProfile SLOW = ShapingProfile.of(80_000, 1000);
    private static final ShapingProfile FAST = ShapingProfile.of(1_000_000_000, 100_000);

    private record Left(long millis, int flow, int number, int bytes, boolean congested) {}

    private final UnsafeBuffer packet = new UnsafeBuffer(new byte[PacketShaper.MAX_HELD_BYTES + 1]);
    private PacketShaper shaper;
    private int offered;

    @AfterEach
    void close() {
        shaper.close();
    }

    @Test
    void aBurstPassesAndTheQueueLeavesInOrderAtTheRate() {
        shaper = PacketShaper.builder(1, SLOW.queueBytes(1500)).build();

        assertThat(offer(0, 6, 500, 0)).containsExactly(PASS, PASS, HELD, HELD, HELD, QUEUE_FULL);
        assertThat(shaper.queuedBytes(0)).isEqualTo(1500);
        assertThat(shaper.poll(50 * MS - 1)).isNull();
        assertThat(drain())
                .containsExactly(
                        new Left(50, 0, 2, 500, false),
                        new Left(100, 0, 3, 500, false),
                        new Left(150, 0, 4, 500, false));
        assertThat(shaper.nextDeadline()).isEqualTo(Long.MAX_VALUE);
    }

    @Test
    void aPacketThatHasTokensStillWaitsBehindItsFlow() {
        shaper = PacketShaper.builder(2, SLOW).build();
        offer(0, 3, 500, 0);

        assertThat(offer(0, 1, 20, 1000 * MS)).containsExactly(HELD);
        assertThat(offer(1, 1, 20, 1000 * MS)).containsExactly(PASS);
        assertThat(drain()).extracting(Left::number).containsExactly(2, 3);
    }

    @Test
    void aPacketOfAnyLengthComesBackWhole() {
        shaper = PacketShaper.builder(1, SLOW).bufferBytes(256 << 10).build();
        new SplittableRandom(1).nextBytes(packet.byteArray());
        shaper.offer(0, packet, 0, 0, 1000, 0);

        for (int length : IntStream.concat(IntStream.range(0, 400), IntStream.of(9000, PacketShaper.MAX_HELD_BYTES))
                .toArray()) {
            assertThat(shaper.offer(0, packet, 1, length, 1000, 0)).isEqualTo(HELD);
            UnsafeBuffer expected = new UnsafeBuffer(packet, 1, length);
            assertThat(shaper.poll(shaper.nextDeadline()).packet().compareTo(expected))
                    .isZero();
        }
        assertThat(shaper.offer(0, packet, 0, packet.capacity(), 1000, 0)).isEqualTo(BUFFER_FULL);
    }

    @Test
    void aFullBufferRefusesAndThenRecoversAllItsRoom() {
        shaper = PacketShaper.builder(1, SLOW).bufferBytes(4096).build();
        for (long now = 0; now < 3000 * MS; now += 1000 * MS) {
            assertThat(offer(0, 9, 500, now))
                    .containsExactly(PASS, PASS, HELD, HELD, HELD, HELD, HELD, HELD, BUFFER_FULL);
            assertThat(drain()).hasSize(6);
        }
    }

    @Test
    void aPacketLargerThanABurstIsRefusedAndBlocksNothing() {
        shaper = PacketShaper.builder(2, SLOW).portRate(80_000, 2000).build();
        shaper.setProfile(1, FAST);

        assertThat(offer(0, 1, 1001, 0)).containsExactly(OVER_BURST);
        assertThat(offer(1, 1, 2001, 0)).containsExactly(OVER_BURST);
        assertThat(offer(0, 1, 1000, 0)).containsExactly(PASS);
    }

    @Test
    void flowsShareThePortEquallyInBytesAndASlowOneKeepsItsOwnRate() {
        shaper = PacketShaper.builder(4, FAST.queueBytes(1 << 20))
                .portRate(800_000, 9000)
                .build();
        shaper.setProfile(3, ShapingProfile.of(80_000, 2000).queueBytes(1 << 20));
        int[] sizes = {64, 1500, 9000, 500};
        for (int flow = 0; flow < sizes.length; flow++) {
            offer(flow, 1_000_000 / sizes[flow], sizes[flow], 0);
        }

        long[] bytes = new long[sizes.length];
        drain().stream().filter(left -> left.millis() <= 30_000).forEach(left -> bytes[left.flow()] += left.bytes());

        for (int flow = 0; flow < 3; flow++) {
            assertThat(bytes[flow]).isCloseTo(900_000, withinPercentage(2));
        }
        assertThat(bytes[3]).isCloseTo(300_000, withinPercentage(2));
    }

    @Test
    void aHigherPriorityTakesThePortsNextTurn() {
        shaper = PacketShaper.builder(3, FAST).portRate(80_000, 500).build();
        shaper.setProfile(1, FAST.priority(3));
        shaper.setProfile(2, FAST.priority(0));
        offer(0, 3, 500, 0);
        offer(1, 2, 500, MS);
        offer(2, 2, 500, 2 * MS);

        List<Left> left = drain();

        assertThat(left).extracting(Left::flow).containsExactly(2, 2, 1, 1, 0, 0);
        assertThat(left).extracting(Left::millis).containsExactly(50L, 100L, 150L, 200L, 250L, 300L);
    }

    @Test
    void congestionIsMarkedAlongTheRedCurveAndAlikeForOneSeed() {
        List<Left> left = congest(7);

        assertThat(left.subList(0, 1001)).noneMatch(Left::congested);
        assertThat(left.subList(1001, 3001).stream().filter(Left::congested).count())
                .isBetween(70L, 130L);
        assertThat(left.subList(3001, 5001).stream().filter(Left::congested).count())
                .isBetween(250L, 350L);
        assertThat(left.subList(5001, left.size())).isNotEmpty().allMatch(Left::congested);
        assertThat(congest(7)).isEqualTo(left);
        assertThat(congest(8)).isNotEqualTo(left);
    }

    @Test
    void aNewProfileKeepsTheTokensAndThePackets() {
        shaper = PacketShaper.builder(1, SLOW).build();
        offer(0, 5, 500, 0);
        shaper.setProfile(0, ShapingProfile.of(160_000, 400));

        assertThat(drain()).extracting(Left::millis).containsExactly(50L, 55L, 80L);
    }

    @Test
    void aPollThatIsLessThanAPacketLateLosesNoRate() {
        shaper = PacketShaper.builder(1, ShapingProfile.of(80_000, 500)).build();
        offer(0, 101, 500, 0);

        long now = 0;
        while (shaper.heldPackets() > 0) {
            now += 7 * MS;
            shaper.poll(now);
        }

        assertThat(now).isBetween(5000 * MS, 5007 * MS);
    }

    @Test
    void aHundredThousandFlowsEachStayWithinOnePercentOfTheirRates() {
        int flows = 100_000;
        int size = 500;
        long second = 1000 * MS;
        ShapingProfile[] profiles = IntStream.range(0, 1000)
                .mapToObj(i -> ShapingProfile.of(rateOf(i), size))
                .toArray(ShapingProfile[]::new);
        shaper = PacketShaper.builder(flows, SLOW)
                .portRate(100_000_000_000L, 1 << 20)
                .build();
        for (int flow = 0; flow < flows; flow++) {
            shaper.setProfile(flow, profiles[flow % profiles.length]);
            for (int i = 0; i < 3; i++) {
                shaper.offer(flow, packet, 0, 64, size, 0);
            }
        }

        int[] sent = new int[flows];
        long[] firstSent = new long[flows];
        long[] lastSent = new long[flows];
        for (long now = 0; now <= second; now += MS / 10) {
            for (Departure due = shaper.poll(now); due != null; due = shaper.poll(now)) {
                if (sent[due.flow()]++ == 0) {
                    firstSent[due.flow()] = now;
                }
                lastSent[due.flow()] = now;
                shaper.offer(due.flow(), packet, 0, 64, size, now);
            }
        }

        assertThat(IntStream.range(0, flows).filter(flow -> {
                    double rate = 8.0 * size * (sent[flow] - 1) * second / (lastSent[flow] - firstSent[flow]);
                    long interval = 8L * size * second / rateOf(flow);
                    return !(Math.abs(rate / rateOf(flow) - 1) < 0.01) || lastSent[flow] + 2 * interval < second;
                }))
                .isEmpty();
    }

    @Test
    void shapingAllocatesNothing() {
        shaper = PacketShaper.builder(100, SLOW.ecn(0, 5000, 0.5))
                .portRate(800_000, 1000)
                .build();
        long[] now = {0};

        assertThat(Allocation.bytesOf(() -> {
                    for (int i = 0; i < 2000; i++) {
                        shaper.offer(i % 100, packet, 0, 500, 500, now[0]);
                    }
                    while (shaper.heldPackets() > 0) {
                        now[0] = shaper.nextDeadline();
                        shaper.poll(now[0]);
                    }
                }))
                .isZero();
    }

    @Test
    void misuseIsAnExceptionAndNeverACrash() {
        shaper = PacketShaper.builder(1, SLOW).build();

        assertThatIndexOutOfBoundsException().isThrownBy(() -> offer(1, 1, 500, 0));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> shaper.offer(0, packet, 2, packet.capacity(), 1, 0));
        assertThatIllegalArgumentException().isThrownBy(() -> shaper.offer(0, packet, 0, 1, -1, 0));
        assertThatIllegalArgumentException().isThrownBy(() -> SLOW.priority(8));
        assertThatIllegalArgumentException().isThrownBy(() -> SLOW.ecn(2, 1, 0.5));
        assertThatIllegalArgumentException().isThrownBy(() -> SLOW.ecn(1, 2, Double.NaN));
        shaper.close();
        assertThatIllegalStateException().isThrownBy(() -> shaper.poll(0)).withMessage("the shaper is closed");
        assertThatIllegalStateException().isThrownBy(() -> offer(0, 1, 500, 0));
    }

    @Test
    void aNewProfileGrantsNoFreshBurst() {
        shaper = PacketShaper.builder(1, SLOW).build();
        offer(0, 1, 500, 1000 * MS);
        shaper.setProfile(0, ShapingProfile.of(1_000_003, 5000));
        assertThat(offer(0, 2, 500, 1000 * MS)).containsExactly(PASS, HELD);
    }

    @Test
    void byDefaultAQueueHoldsFiftyMillisecondsOfItsRate() {
        shaper = PacketShaper.builder(1, ShapingProfile.of(16_000_000, 10_000)).build();
        assertThat(offer(0, 12, 10_000, 0)).endsWith(HELD, QUEUE_FULL);
    }

    @Test
    void aClosedShaperRefusesEveryCallThatWouldTouchItsMemory() {
        shaper = PacketShaper.builder(1, SLOW).build();
        offer(0, 3, 500, 0);
        shaper.close();
        assertThatIllegalStateException().isThrownBy(() -> shaper.setProfile(0, FAST));
        assertThatIllegalStateException().isThrownBy(() -> shaper.queuedBytes(0));
        assertThatIllegalStateException().isThrownBy(shaper::nextDeadline);
    }

    private static long rateOf(int flow) {
        return 20_000 + 37L * (flow % 1000);
    }

    private List<Left> congest(long seed) {
        ShapingProfile profile =
                ShapingProfile.of(80_000, 100).queueBytes(1 << 20).ecn(100_000, 500_000, 0.2);
        try (PacketShaper congested =
                PacketShaper.builder(1, profile).seed(seed).build()) {
            shaper = congested;
            offered = 0;
            offer(0, 5100, 100, 0);
            return drain();
        }
    }

    private List<Admission> offer(int flow, int packets, int bytes, long now) {
        List<Admission> admissions = new ArrayList<>();
        for (int i = 0; i < packets; i++) {
            packet.putInt(0, offered++);
            admissions.add(shaper.offer(flow, packet, 0, bytes, bytes, now));
        }
        return admissions;
    }

    private List<Left> drain() {
        List<Left> left = new ArrayList<>();
        while (shaper.heldPackets() > 0) {
            long now = shaper.nextDeadline();
            Departure due = shaper.poll(now);
            if (due != null) {
                left.add(new Left(
                        now / MS,
                        due.flow(),
                        due.packet().getInt(0),
                        due.packet().capacity(),
                        due.congested()));
            }
        }
        return left;
    }
}
