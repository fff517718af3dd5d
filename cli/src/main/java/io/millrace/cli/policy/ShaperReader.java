package io.millrace.cli.policy;

import io.millrace.engine.Match;
import io.millrace.policy.Per;
import io.millrace.policy.Shaper;
import java.util.List;

final class ShaperReader {
    static final List<String> KEYS = List.of(
            "match", "direction", "rate", "burst", "per", "queue", "port_rate", "port_burst", "priorities", "ecn");

    private static final List<String> ECN_KEYS = List.of("min", "max", "probability");

    private ShaperReader() {}

    static Shaper read(Settings settings, Context context) {
        boolean outbound = Rates.isOutbound(settings);
        Shaper shaper = Rates.<Shaper>read(settings, "rate", "burst", outbound ? Shaper::out : Shaper::in)
                .match(Matches.ofLayer(settings, context));
        shaper = settings.apply(shaper, "per", (layer, value) -> layer.per(value.oneOf(Per.class)));
        shaper = settings.apply(shaper, "queue", (layer, value) -> layer.queue(Units.bytes(value)));
        if (Rates.hasEither(settings, "port_rate", "port_burst")) {
            shaper = Rates.read(settings, "port_rate", "port_burst", shaper::portRate);
        }
        shaper = settings.apply(
                shaper,
                "priorities",
                (layer, value) -> layer.priorities(value.list().stream()
                        .map(rule -> Matches.ofRule(rule, context))
                        .toArray(Match[]::new)));
        return settings.apply(shaper, "ecn", (layer, value) -> withEcn(layer, value.settings(ECN_KEYS)));
    }

    /** With only {@code min} it is a step, as DCTCP wants. */
    private static Shaper withEcn(Shaper shaper, Settings ecn) {
        long min = Units.bytes(ecn.required("min"));
        return shaper.ecn(
                min,
                ecn.optional("max").map(Units::bytes).orElse(min),
                ecn.optional("probability").map(ShaperReader::probability).orElse(1.0));
    }

    private static double probability(Value value) {
        if (!value.text().matches("0(\\.[0-9]{1,20})?|1(\\.0{1,20})?")) {
            throw value.expected("a number from 0 to 1, such as 0.01");
        }
        return Double.parseDouble(value.text());
    }
}
