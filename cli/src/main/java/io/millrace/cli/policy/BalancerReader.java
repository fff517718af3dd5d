package io.millrace.cli.policy;

import io.millrace.engine.Endpoint;
import io.millrace.policy.Balancer;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

final class BalancerReader {
    static final List<String> KEYS = List.of("proto", "vip", "backends");

    private BalancerReader() {}

    static Balancer read(Settings settings) {
        int protocol = protocol(settings.required("proto"));
        Endpoint vip = settings.required("vip").as(Endpoint::of);
        Value backends = settings.required("backends");
        if (backends.isEmpty()) {
            return Balancer.of(protocol, vip, List.of());
        }
        return backends.asAll(texts -> Balancer.of(
                protocol, vip, Arrays.stream(texts).map(Endpoint::of).toList()));
    }

    private static int protocol(Value value) {
        return switch (value.text().toLowerCase(Locale.ROOT)) {
            case "tcp", "6" -> 6;
            case "udp", "17" -> 17;
            case "sctp", "132" -> 132;
            default -> throw value.expected("tcp, udp or sctp");
        };
    }
}
