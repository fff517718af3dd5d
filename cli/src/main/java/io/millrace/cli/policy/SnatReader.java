package io.millrace.cli.policy;

import io.millrace.engine.NatPool;
import io.millrace.policy.Snat;
import java.util.List;
import java.util.Locale;

final class SnatReader {
    static final List<String> KEYS = List.of("match", "pool", "ports", "ports_per_source", "filtering", "block");
    private static final List<String> FILTERINGS = List.of("address-and-port-dependent", "endpoint-independent");

    private SnatReader() {}

    static Snat read(Settings settings, Context context) {
        Snat snat = settings.required("pool").asAll(Snat::to).match(Matches.ofLayer(settings, context));
        snat = settings.apply(snat, "ports", (layer, value) -> {
            Units.Range ports = Units.range(value);
            return layer.ports(ports.first(), ports.last());
        });
        snat = settings.apply(
                snat,
                "filtering",
                (layer, value) -> layer.filtering(NatPool.Filtering.valueOf(
                        value.oneOf(FILTERINGS).toUpperCase(Locale.ROOT).replace('-', '_'))));
        snat = settings.apply(snat, "block", (layer, value) -> layer.block(value.integer(1, 0x8000)));
        return settings.apply(
                snat, "ports_per_source", (layer, value) -> layer.portsPerSource(value.integer(1, Integer.MAX_VALUE)));
    }
}
