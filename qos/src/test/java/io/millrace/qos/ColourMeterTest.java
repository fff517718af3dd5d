package io.millrace.qos;

import static io.millrace.qos.Colour.GREEN;
import static io.millrace.qos.Colour.RED;
import static io.millrace.qos.Colour.YELLOW;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** 80,000 bit/s is 10 bytes a millisecond. */
class ColourMeterTest {
    private static final long MS = 1_000_000;

    @Test
    void aSingleRateMeterSpendsItsBurstAndThenItsExcess() {
        ColourMeter meter = MeterProfile.singleRate(80_000, 1000, 500).newMeter();

        assertThat(colours(meter, 4, 0)).containsExactly(GREEN, GREEN, YELLOW, RED);
    }

    @Test
    void onlyWhatOverflowsTheBurstRefillsTheExcess() {
        ColourMeter meter = MeterProfile.singleRate(80_000, 1000, 1000).newMeter();
        colours(meter, 4, 0);

        assertThat(colours(meter, 3, 100 * MS)).containsExactly(GREEN, GREEN, RED);
        assertThat(colours(meter, 4, 250 * MS)).containsExactly(GREEN, GREEN, YELLOW, RED);
    }

    @Test
    void aTwoRateMeterFillsItsBucketsIndependently() {
        ColourMeter meter = MeterProfile.twoRate(80_000, 1000, 240_000, 1500).newMeter();

        assertThat(colours(meter, 4, 0)).containsExactly(GREEN, GREEN, YELLOW, RED);
        assertThat(colours(meter, 4, 50 * MS)).containsExactly(GREEN, YELLOW, YELLOW, RED);
    }

    @Test
    void aPacketNeverImprovesOnTheColourThatItArrivedWith() {
        for (MeterProfile profile :
                List.of(MeterProfile.singleRate(80_000, 500, 500), MeterProfile.twoRate(80_000, 500, 80_000, 1000))) {
            ColourMeter meter = profile.newMeter();

            assertThat(meter.colour(500, RED, 0)).isEqualTo(RED);
            assertThat(meter.colour(500, YELLOW, 0)).isEqualTo(YELLOW);
            assertThat(meter.colour(500, GREEN, 0)).isEqualTo(GREEN);
            assertThat(meter.colour(1, GREEN, 0)).isEqualTo(RED);
        }
    }

    @Test
    void aPacketLargerThanEveryBucketIsRedAndTakesNothing() {
        ColourMeter meter = MeterProfile.singleRate(1, 1000, 1000).newMeter();

        assertThat(meter.colour(1001, 0)).isEqualTo(RED);
        assertThat(meter.colour(Integer.MAX_VALUE, 0)).isEqualTo(RED);
        assertThat(meter.colour(1000, 0)).isEqualTo(GREEN);
    }

    @Test
    void aSumThatIsNotGreenIsChargedNothing() {
        ColourMeter meter = MeterProfile.twoRate(80_000, 1000, 80_000, 1500).newMeter();

        assertThat(meter.tryGreen(1500, 0)).isFalse();
        assertThat(meter.tryGreen(1000, 0)).isTrue();
        assertThat(colours(meter, 2, 0)).containsExactly(YELLOW, RED);
    }

    @ParameterizedTest
    @CsvSource({
        "1, 999999937",
        "7, 33333333333",
        "1000003, 1009",
        "400000000000, 1",
        "400000000001, 1",
        "999999999999999, 1"
    })
    void aSaturatedMeterPassesItsRateToTheByte(long rate, long gap) {
        int size = (int) Math.max(64, 3 * (rate * (double) gap / 8e9));
        long burst = 2L * size;
        ColourMeter meter = MeterProfile.singleRate(rate, burst, 0).newMeter();
        int packets = 200_000;
        long passed = 0;
        for (int i = 0; i <= packets; i++) {
            passed += meter.colour(size, i * gap) == GREEN ? size : 0;
        }

        long earned = BigInteger.valueOf(rate)
                .multiply(BigInteger.valueOf(packets * gap))
                .divide(BigInteger.valueOf(8_000_000_000L))
                .longValueExact();
        assertThat(meter.tryGreen((int) (burst + earned - passed), packets * gap))
                .isTrue();
        assertThat(meter.tryGreen(1, packets * gap)).isFalse();
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 80_000, 400_000_000_000L, 400_000_000_001L, 1_000_000_000_000_000L})
    void anyIdlenessLeavesTheBucketsFullAndNoMore(long rate) {
        ColourMeter meter = MeterProfile.singleRate(rate, 500, 500).newMeter();
        for (long now : new long[] {Long.MIN_VALUE, -1L << 60, 0, 1L << 44, 1L << 53, 1L << 62, Long.MAX_VALUE}) {
            assertThat(colours(meter, 3, now)).as("at %d", now).containsExactly(GREEN, YELLOW, RED);
        }
    }

    @Test
    void anEarlierTimeNeitherAddsTokensNorTakesThem() {
        ColourMeter meter = MeterProfile.singleRate(80_000, 1000, 0).newMeter();
        meter.colour(500, 1000 * MS);

        assertThat(colours(meter, 2, Long.MIN_VALUE)).containsExactly(GREEN, RED);
        assertThat(colours(meter, 1, 1050 * MS - 1)).containsExactly(RED);
        assertThat(colours(meter, 2, 1050 * MS)).containsExactly(GREEN, RED);
    }

    @Test
    void metersInTheCallersMemoryAreSeparateAndStayWithinIt() {
        MeterProfile profile = MeterProfile.singleRate(80_000, 500, 0);
        UnsafeBuffer states = new UnsafeBuffer(ByteBuffer.allocateDirect(2 * MeterProfile.stateBytes()));

        assertThat(profile.colour(states, 0, 500, GREEN, -5)).isEqualTo(GREEN);
        assertThat(profile.tryGreen(states, MeterProfile.stateBytes(), 500, -5)).isTrue();
        assertThat(profile.colour(states, 0, 500, GREEN, -5)).isEqualTo(RED);
        assertThatIndexOutOfBoundsException().isThrownBy(() -> profile.tryGreen(states, 40, 1, 0));
        assertThatIllegalArgumentException().isThrownBy(() -> profile.tryGreen(states, 4, 1, 0));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> profile.tryGreen(new UnsafeBuffer(new byte[64]), 0, 1, 0))
                .withMessageContaining("off the heap");
    }

    @Test
    void settingsOutOfRangeAreRefusedWithTheirBounds() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> MeterProfile.singleRate(0, 1, 0))
                .withMessageContaining("from 1 bit/s");
        assertThatIllegalArgumentException().isThrownBy(() -> MeterProfile.singleRate(1, 0, 0));
        assertThatIllegalArgumentException().isThrownBy(() -> MeterProfile.singleRate(1, 1, -1));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> MeterProfile.singleRate(1001, 1L << 30, 0))
                .withMessageContaining("whole kbit/s");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> MeterProfile.twoRate(2, 1, 1, 1))
                .withMessageContaining("below the committed rate");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> MeterProfile.singleRate(1, 1, 0).newMeter().colour(-1, 0));
    }

    @Test
    void meteringAllocatesNothing() {
        ColourMeter single = MeterProfile.singleRate(80_000, 1000, 1000).newMeter();
        ColourMeter dual = MeterProfile.twoRate(80_000, 1000, 160_000, 1000).newMeter();
        long[] now = {0};

        assertThat(Allocation.bytesOf(() -> {
                    for (int i = 0; i < 10_000; i++) {
                        now[0] += i % 100 == 0 ? 1000 * MS : 10 * MS;
                        single.colour(500, now[0]);
                        dual.colour(500, now[0]);
                        dual.tryGreen(10, now[0]);
                    }
                }))
                .isZero();
    }

    @Test
    void aStateInTheCallersMemoryLiesAtItsOffsetAndRunsOut() {
        MeterProfile profile = MeterProfile.singleRate(80_000, 500, 0);
        int size = MeterProfile.stateBytes();
        ByteBuffer memory = ByteBuffer.allocateDirect(3 * size);
        UnsafeBuffer states = new UnsafeBuffer(memory, size, 2 * size);
        assertThat(profile.tryGreen(states, size, 500, 0)).isTrue();
        assertThat(profile.tryGreen(states, size, 1, 0)).isFalse();
        assertThat(memory.slice(0, 2 * size)).isEqualTo(ByteBuffer.allocate(2 * size));
    }

    private static List<Colour> colours(ColourMeter meter, int packets, long now) {
        return IntStream.range(0, packets).mapToObj(i -> meter.colour(500, now)).toList();
    }
}
