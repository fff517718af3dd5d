package io.millrace.cli.policy;

import io.millrace.qos.MeterProfile;
import java.util.List;
import java.util.function.BiFunction;

/** Reads the settings that meters and shapers have in common. */
final class Rates {
    private Rates() {}

    static boolean isOutbound(Settings settings) {
        return settings.required("direction").oneOf(List.of("in", "out")).equals("out");
    }

    static boolean hasEither(Settings settings, String one, String other) {
        return settings.optional(one).isPresent() || settings.optional(other).isPresent();
    }

    /** Gives a builder a rate and its burst. Each is first tried alone, so that a refusal gets the right line. */
    static <T> T read(Settings settings, String rateKey, String burstKey, BiFunction<Long, Long, T> builder) {
        Value rateValue = settings.required(rateKey);
        long rate = Units.bitsPerSecond(rateValue);
        rateValue.build(() -> MeterProfile.singleRate(rate, 1, 0));
        Value burstValue = settings.required(burstKey);
        long burst = Units.bytes(burstValue);
        burstValue.build(() -> MeterProfile.singleRate(rate, burst, 0));
        return rateValue.build(() -> builder.apply(rate, burst));
    }
}
