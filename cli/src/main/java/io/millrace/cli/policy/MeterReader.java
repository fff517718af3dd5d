package io.millrace.cli.policy;

import io.millrace.policy.Meter;
import io.millrace.policy.Per;
import io.millrace.qos.Colour;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

final class MeterReader {
    static final List<String> KEYS = List.of(
            "match",
            "direction",
            "rate",
            "burst",
            "per",
            "excess_burst",
            "peak_rate",
            "peak_burst",
            "green",
            "yellow",
            "red");

    private static final List<String> REMARK_KEYS = List.of("dscp");

    private MeterReader() {}

    static Meter read(Settings settings, Context context) {
        boolean outbound = Rates.isOutbound(settings);
        Meter meter = Rates.<Meter>read(settings, "rate", "burst", outbound ? Meter::out : Meter::in)
                .match(Matches.ofLayer(settings, context));
        meter = settings.apply(meter, "per", (layer, value) -> layer.per(value.oneOf(Per.class)));
        if (Rates.hasEither(settings, "peak_rate", "peak_burst")) {
            meter = Rates.read(settings, "peak_rate", "peak_burst", meter::peak);
        }
        meter = settings.apply(meter, "excess_burst", (layer, value) -> layer.excessBurst(Units.bytes(value)));
        for (Colour colour : Colour.values()) {
            meter = settings.apply(
                    meter, colour.name().toLowerCase(Locale.ROOT), (layer, value) -> treat(layer, colour, value));
        }
        if (!Rates.hasEither(settings, "excess_burst", "peak_rate")) {
            settings.optional("yellow")
                    .ifPresent(value -> context.check(() -> Stream.of(new Context.Warning(
                            value.line(), "no packet is yellow without an 'excess_burst' or a 'peak_rate'"))));
        }
        return meter;
    }

    private static Meter treat(Meter meter, Colour colour, Value value) {
        if (value.node() instanceof Node.Mapping) {
            return meter.remark(
                    colour, value.settings(REMARK_KEYS).required("dscp").integer(0, 63));
        }
        return switch (value.node() instanceof Node.Scalar ? value.text().toLowerCase(Locale.ROOT) : "") {
            case "pass" -> meter.pass(colour);
            case "drop" -> meter.drop(colour);
            default -> throw value.expected("pass, drop or a new DSCP such as {dscp: 10}");
        };
    }
}
