package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.qos.Colour;
import io.millrace.qos.ColourMeter;
import io.millrace.qos.MeterProfile;
import java.math.BigInteger;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class MeterPropertiesTest {
    private static final long MAX_RATE = 1_000_000_000_000_000L;

    @Property(tries = 1000)
    void everyPacketGetsTheColourThatTheRfcGivesIt(@ForAll Random random, @ForAll boolean twoRate) {
        long rate = anyRate(random);
        long peakRate =
                twoRate ? Math.max(rate, random.nextBoolean() ? anyRate(random) : Math.min(MAX_RATE, 2 * rate)) : 0;
        long burst = anyBurst(random, rate);
        long second = twoRate ? anyBurst(random, peakRate) : random.nextInt(3) * burst / 2;
        MeterModel model = new MeterModel(rate, burst, peakRate, second);
        ColourMeter meter = (twoRate
                        ? MeterProfile.twoRate(rate, burst, peakRate, second)
                        : MeterProfile.singleRate(rate, burst, second))
                .newMeter();

        long now = random.nextLong();
        for (int i = 0; i < 300; i++) {
            int bytes = anySize(random, burst);
            now = later(random, now, rate, bytes);
            long time = random.nextInt(20) == 0 ? Math.min(now, now - anyScale(random, 62)) : now;
            if (random.nextInt(4) == 0) {
                boolean green =
                        model.wouldBeGreen(bytes, time) && model.colour(bytes, Colour.GREEN, time) == Colour.GREEN;
                assertThat(meter.tryGreen(bytes, time)).isEqualTo(green);
            } else {
                Colour arriving =
                        random.nextInt(4) > 0 ? Colour.GREEN : random.nextBoolean() ? Colour.YELLOW : Colour.RED;
                assertThat(meter.colour(bytes, arriving, time)).isEqualTo(model.colour(bytes, arriving, time));
            }
        }
    }

    /** With no model: the most that any window ending now has had beyond its rate is kept as a running excess. */
    @Property(tries = 300)
    void aPacketIsGreenExactlyIfNoWindowThenExceedsBurstPlusRateTimesTime(@ForAll Random random) {
        long rate = anyRate(random);
        long burst = anyBurst(random, rate);
        ColourMeter meter = MeterProfile.singleRate(rate, burst, 0).newMeter();
        long now = random.nextLong();
        BigInteger excess = BigInteger.ZERO;

        for (int i = 0; i < 300; i++) {
            int bytes = anySize(random, burst);
            long before = now;
            now = later(random, now, rate, bytes);
            excess = excess.subtract(MeterModel.earned(rate, before, now)).max(BigInteger.ZERO);
            BigInteger withPacket = excess.add(MeterModel.nanobits(bytes));
            boolean fits = withPacket.compareTo(MeterModel.nanobits(burst)) <= 0;
            assertThat(meter.colour(bytes, now)).isEqualTo(fits ? Colour.GREEN : Colour.RED);
            excess = fits ? withPacket : excess;
        }
    }

    private static long anyRate(Random random) {
        long rate = Math.min(MAX_RATE, anyScale(random, 51));
        return random.nextBoolean() ? rate : Math.max(1000, rate / 1000 * 1000);
    }

    private static long anyBurst(Random random, long rate) {
        int bits = rate % 1000 == 0 ? 37 : 27;
        return random.nextInt(5) == 0 ? 1L << bits : anyScale(random, bits);
    }

    private static int anySize(Random random, long burst) {
        return (int)
                Math.min(Integer.MAX_VALUE, random.nextLong(random.nextInt(10) == 0 ? 2 * burst + 1 : burst / 2 + 2));
    }

    /** Mostly about the time that the packet's tokens take, so that the buckets are neither always full nor empty. */
    private static long later(Random random, long now, long rate, int bytes) {
        long gap = switch (random.nextInt(40)) {
            case 0 -> anyScale(random, 62);
            case 1, 2, 3, 4, 5, 6, 7, 8 -> 0;
            default -> (long) Math.min(1e17, bytes * 8e9 / rate * random.nextInt(4) / 2) + random.nextInt(2);
        };
        return now + gap < now ? Long.MAX_VALUE : now + gap;
    }

    /** From 1 to 2^bits, with each order of magnitude as likely. */
    private static long anyScale(Random random, int bits) {
        return 1 + random.nextLong(1L << random.nextInt(bits + 1));
    }
}
