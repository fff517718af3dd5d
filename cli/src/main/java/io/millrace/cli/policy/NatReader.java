package io.millrace.cli.policy;

import io.millrace.policy.Nat;
import java.util.List;

final class NatReader {
    static final List<String> KEYS = List.of("map");

    private NatReader() {}

    static Nat read(Settings settings) {
        Nat.Builder nat = Nat.builder();
        Value map = settings.required("map");
        for (Value inside : map.entries()) {
            inside.as(outside -> nat.map(inside.name().strip(), outside));
        }
        return map.build(nat::build);
    }
}
