package io.millrace.qos.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;

class BucketTest {
    private final Bucket odd = Bucket.of(1_000_003, 1500);
    private final Bucket round = Bucket.of(8_000_000, 1500);

    @Test
    void theDeepestBurstDependsOnWhetherTheRateIsWholeKilobits() {
        assertThat(Bucket.of(1000, 128L << 30).depth).isBetween(1L, Bucket.MAX_UNITS);
        assertThat(Bucket.of(1001, 128L << 20).depth).isBetween(1L, Bucket.MAX_UNITS);
        assertThatIllegalArgumentException().isThrownBy(() -> Bucket.of(1000, (128L << 30) + 1));
        assertThatIllegalArgumentException().isThrownBy(() -> Bucket.of(1001, (128L << 20) + 1));
    }

    @Test
    void tokensAndDebtsKeepTheirWorthAtAnotherRateToAFractionOfAByte() {
        for (long quarters : new long[] {401, -401}) {
            assertThat(odd.convert(quarters * round.unitsPerByte / 4, round, odd.depth))
                    .isEqualTo(quarters * odd.unitsPerByte / 4);
        }
        assertThat(odd.convert(round.depth, round, 7)).isEqualTo(7);
    }

    @Test
    void aDebtTooDeepForTheNewUnitsStopsAtTheLimit() {
        assertThat(odd.convert(-Bucket.MAX_UNITS, round, odd.depth))
                .isBetween(-Bucket.MAX_UNITS, -Bucket.MAX_UNITS + 2 * odd.unitsPerByte);
    }

    @Test
    void theRoughWaitIsNeverShortAndBarelyLong() {
        for (long units = 1; units < 1L << 58; units = 3 * units + 1) {
            long exact = odd.nanosFor(units);
            assertThat(odd.roughNanosFor(units)).isBetween(exact, exact + 2);
        }
    }

    @Test
    void bucketsAreEqualByRateAndBurst() {
        assertThat(round)
                .isEqualTo(Bucket.of(8_000_000, 1500))
                .hasSameHashCodeAs(Bucket.of(8_000_000, 1500))
                .isNotIn(odd, Bucket.of(8_000_000, 1501));
    }

    @Test
    void aWaitIsRoundedUpToAWholeNanosecondAndNoFurther() {
        assertThat(odd.nanosFor(5 * odd.unitsPerNano)).isEqualTo(5);
        assertThat(odd.nanosFor(5 * odd.unitsPerNano + 1)).isEqualTo(6);
    }
}
