package io.millrace.qos.internal;

import static io.millrace.qos.Colour.GREEN;
import static io.millrace.qos.Colour.YELLOW;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Arena;
import io.millrace.qos.Colour;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What the layers rely on, beyond the public meters. 80,000 bit/s is 100 bytes in 10 ms. */
class MarkerTest {
    private static final long MS = 1_000_000;
    private static final long NOW = 5000 * MS;
    private static final Marker PLAIN = Marker.plain(80_000, 1000);
    private static final Marker SINGLE = Marker.singleRate(Bucket.of(80_000, 1000), 500);
    private static final Marker DUAL = Marker.twoRate(Bucket.of(80_000, 1000), Bucket.of(160_000, 3000));

    private final Arena arena = new Arena("test meters");
    private final long state = arena.reserveZeroed(Marker.STATE_BYTES);

    @AfterEach
    void close() {
        arena.close();
    }

    @Test
    void askingWhetherTokensAreThereIsExactAndTakesNone() {
        PLAIN.tryGreen(state, 700, NOW);
        assertThat(PLAIN.holds(state, 401, NOW + 10 * MS)).isFalse();
        assertThat(PLAIN.holds(state, 400, NOW + 10 * MS)).isTrue();
        assertThat(PLAIN.tryGreen(state, 400, NOW + 10 * MS)).isTrue();
    }

    @Test
    void chargingAgainIsExactAndOnlyForOneBucketAtItsLastTime() {
        assertThat(PLAIN.tryGreenAgain(state, 1, NOW)).isFalse();
        PLAIN.tryGreen(state, 700, NOW);
        assertThat(PLAIN.tryGreenAgain(state, 1, NOW + MS)).isFalse();
        assertThat(SINGLE.tryGreenAgain(state, 1, NOW)).isFalse();
        assertThat(DUAL.tryGreenAgain(state, 1, NOW)).isFalse();
        assertThat(PLAIN.tryGreenAgain(state, 301, NOW)).isFalse();
        assertThat(PLAIN.tryGreenAgain(state, 300, NOW)).isTrue();
        assertThat(PLAIN.holds(state, 1, NOW)).isFalse();
    }

    @Test
    void aSingleRateStateIsFullWhenBothItsBucketsAreAndThePacketInHandIsPaid() {
        spend(SINGLE, state, 12, NOW);
        assertThat(SINGLE.fullAt(state, 100, NOW + 10 * MS)).isBetween(NOW + 130 * MS, NOW + 130 * MS + 2);
    }

    @Test
    void aTwoRateStateIsFullWhenItsSlowerBucketIs() {
        spend(DUAL, state, 10, NOW);
        assertThat(DUAL.fullAt(state, 100, NOW)).isBetween(NOW + 110 * MS, NOW + 110 * MS + 2);
        spend(DUAL, state, 19, NOW);
        assertThat(DUAL.fullAt(state, 100, NOW)).isBetween(NOW + 150 * MS, NOW + 150 * MS + 2);
    }

    @Test
    void anHeirHasTheTokensThatWereLeftInEachBucketAndFillsAtItsOwnRate() {
        spend(SINGLE, state, 12, NOW);
        Marker single = Marker.singleRate(Bucket.of(160_000, 2000), 900);
        assertThat(spend(single, heir(single, SINGLE), 50, NOW + 10 * MS)).containsExactly(2, 3);
    }

    @Test
    void aTwoRateHeirHasWhatWasLeftOfThePeak() {
        spend(DUAL, state, 12, NOW);
        Marker dual = Marker.twoRate(Bucket.of(160_000, 2000), Bucket.of(320_000, 4000));
        assertThat(spend(dual, heir(dual, DUAL), 50, NOW + 10 * MS)).containsExactly(2, 20);
    }

    @Test
    void aBucketThatWasFullOrDidNotExistIsFullInTheHeir() {
        spend(PLAIN, state, 4, NOW);
        assertThat(spend(DUAL, heir(DUAL, PLAIN), 50, NOW)).containsExactly(6, 24);
        assertThat(spend(SINGLE, heir(SINGLE, PLAIN), 50, NOW)).containsExactly(6, 5);

        PLAIN.holds(state, 0, NOW + 1000 * MS);
        Marker deeper = Marker.plain(80_000, 2000);
        assertThat(spend(deeper, heir(deeper, PLAIN), 50, NOW)).containsExactly(20, 0);
    }

    @Test
    void aDebtTooLargeToCountIsWaitedOutAndNotAddedTo() {
        Marker slowest = Marker.plain(1, 128 << 20);
        long[] due = IntStream.range(0, 4)
                .mapToLong(i -> slowest.reserve(state, 128 << 20, NOW))
                .toArray();
        assertThat(due[0]).isEqualTo(NOW);
        assertThat(due[2]).isGreaterThan(due[1]).isEqualTo(due[3]);
    }

    @Test
    void markersAreEqualOnlyWithTheSameBuckets() {
        Marker same = Marker.twoRate(Bucket.of(80_000, 1000), Bucket.of(160_000, 3000));
        assertThat(DUAL).isEqualTo(same).hasSameHashCodeAs(same).isNotIn(PLAIN, SINGLE);
        assertThat(PLAIN).isNotIn(SINGLE, Marker.plain(80_000, 1001));
        assertThat(List.of(PLAIN, SINGLE, DUAL)).filteredOn(Marker::isTwoRate).containsExactly(DUAL);
        assertThat(List.of(PLAIN, SINGLE, DUAL)).filteredOn(Marker::hasExcess).containsExactly(SINGLE);
    }

    @Test
    void aYellowPacketFindsWhatOverflowedThoughNoGreenOneHasCollectedIt() {
        spend(SINGLE, state, 15, NOW);
        assertThat(SINGLE.colour(state, 200, YELLOW, NOW + 120 * MS)).isEqualTo(YELLOW);
        assertThat(SINGLE.colour(state, 1, YELLOW, NOW + 120 * MS)).isEqualTo(Colour.RED);
    }

    @Test
    void aBucketThatIsOnlyLookedAtStaysFullAsItsClockWraps() {
        Marker fast = Marker.plain(400_000_000_001L, 1000);
        assertThat(IntStream.range(0, 40))
                .allMatch(look -> fast.holds(state, 1000, look * 2 * fast.committed.spanNanos));
    }

    private long heir(Marker next, Marker old) {
        long at = arena.reserveZeroed(Marker.STATE_BYTES);
        next.inherit(at, old, state);
        return at;
    }

    /** Offers packets of 100 bytes, and returns how many were green and how many yellow. */
    private static List<Integer> spend(Marker marker, long at, int packets, long now) {
        List<Colour> colours = IntStream.range(0, packets)
                .mapToObj(i -> marker.colour(at, 100, GREEN, now))
                .toList();
        return List.of(Collections.frequency(colours, GREEN), Collections.frequency(colours, YELLOW));
    }
}
