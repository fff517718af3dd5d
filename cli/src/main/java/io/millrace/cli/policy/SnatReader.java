package io.millrace.cli.policy;

import io.millrace.policy.Snat;
import java.util.List;

final class SnatReader {
    static final List<String> KEYS = List.of("match", "pool", "ports", "ports_per_source");

    private SnatReader() {}

    static Snat read(Settings settings, Context context) {
        Snat snat = settings.required("pool").asAll(Snat::to).match(Matches.ofLayer(settings, context));
        snat = settings.apply(snat, "ports", (layer, value) -> {
            Units.Range ports = Units.range(value);
            return layer.ports(ports.first(), ports.last());
        });
        return settings.apply(
                snat, "ports_per_source", (layer, value) -> layer.portsPerSource(value.integer(1, Integer.MAX_VALUE)));
    }
}
