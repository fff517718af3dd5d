package io.millrace.cli.policy;

import io.millrace.policy.Nat46;
import io.millrace.policy.Nat64;
import java.util.List;

final class Nat64Reader {
    static final List<String> KEYS = List.of("prefix", "pool", "ports", "ports_per_source", "mtu", "address");

    private Nat64Reader() {}

    static Nat64 read(Settings settings) {
        Value prefix = settings.required("prefix");
        prefix.as(Nat46::builder); // checks the prefix alone, so that a bad one is not blamed on the pool
        Nat64 nat = settings.required("pool").asAll(pool -> Nat64.of(prefix.text(), pool));
        nat = settings.apply(nat, "ports", (layer, value) -> {
            Units.Range ports = Units.range(value);
            return layer.ports(ports.first(), ports.last());
        });
        nat = settings.apply(
                nat, "ports_per_source", (layer, value) -> layer.portsPerSource(value.integer(1, Integer.MAX_VALUE)));
        nat = settings.apply(nat, "mtu", (layer, value) -> layer.mtu(Nat46Reader.mtu(value)));
        return settings.apply(nat, "address", (layer, value) -> value.asAll(layer::address));
    }
}
