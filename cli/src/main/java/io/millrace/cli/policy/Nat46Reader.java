package io.millrace.cli.policy;

import io.millrace.policy.Nat46;
import java.util.List;

final class Nat46Reader {
    static final List<String> KEYS = List.of("prefix", "map", "mtu", "address");

    private Nat46Reader() {}

    static Nat46 read(Settings settings) {
        Nat46.Builder nat = settings.required("prefix").as(Nat46::builder);
        for (Value host : settings.required("map").entries()) {
            host.as(ipv6 -> nat.map(host.name().strip(), ipv6));
        }
        settings.apply(nat, "mtu", (builder, value) -> builder.mtu(mtu(value)));
        settings.apply(nat, "address", (builder, value) -> value.asAll(builder::address));
        return nat.build();
    }

    static int mtu(Value value) {
        return value.integer(1280, 0xffff);
    }
}
