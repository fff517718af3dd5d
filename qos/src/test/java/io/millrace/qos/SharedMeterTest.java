package io.millrace.qos;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class SharedMeterTest {
    private static final int PACKETS = 400_000;
    private static final int SIZE = 100;

    private record Passed(long green, long yellow) {}

    @Test
    void racingThreadsGetExactlyTheTokensThatThereAre() throws Exception {
        long burst = (long) PACKETS / 2 * SIZE;
        for (MeterProfile profile : new MeterProfile[] {
            MeterProfile.singleRate(8, burst, burst), MeterProfile.twoRate(8, burst, 8, 2 * burst)
        }) {
            ColourMeter meter = profile.newMeter();

            assertThat(race(() -> meter.colour(SIZE, 12_345))).isEqualTo(new Passed(burst, burst));
        }
    }

    /** At this rate the meter's clock wraps every 18 microseconds, and the threads' times differ by what they overlap. */
    @Test
    void racingThreadsShareTheRateWhileTheClockWraps() throws Exception {
        long rate = 999_999_999_999_999L;
        int size = 500_000;
        long burst = 128L << 20;
        ColourMeter meter = MeterProfile.singleRate(rate, burst, 0).newMeter();
        AtomicLong clock = new AtomicLong();

        long passed = race(() -> meter.colour(size, clock.getAndIncrement())).green() / SIZE * size;

        long allowed = burst + (long) (rate / 8e9 * (clock.get() - 1));
        assertThat(passed).isBetween(allowed - allowed / 100, allowed);
    }

    private static Passed race(Supplier<Colour> packet) throws Exception {
        CyclicBarrier start = new CyclicBarrier(2);
        Callable<Passed> sender = () -> {
            start.await(30, SECONDS);
            long green = 0;
            long yellow = 0;
            for (int i = 0; i < PACKETS; i++) {
                Colour colour = packet.get();
                green += colour == Colour.GREEN ? SIZE : 0;
                yellow += colour == Colour.YELLOW ? SIZE : 0;
            }
            return new Passed(green, yellow);
        };
        FutureTask<Passed> other = new FutureTask<>(sender);
        new Thread(other).start();
        Passed mine = sender.call();
        Passed theirs = other.get(30, SECONDS);
        return new Passed(mine.green() + theirs.green(), mine.yellow() + theirs.yellow());
    }
}
