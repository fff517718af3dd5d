package io.millrace.cli.policy;

import io.millrace.engine.Endpoint;
import io.millrace.policy.Balancer;
import io.millrace.policy.DirectReturn;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

final class BalancerReader {
    static final List<String> KEYS = List.of("services", "direct_return", "proto", "vip", "backends");
    static final List<String> SERVICE_KEYS = List.of("proto", "vip", "backends");
    static final List<String> BACKEND_KEYS = List.of("at", "weight");
    static final List<String> DIRECT_RETURN_KEYS = List.of("type", "local", "mtu");

    private BalancerReader() {}

    /** A balancer of one service may have that service's keys in place of {@code services}. */
    static Balancer read(Settings settings) {
        Balancer.Builder balancer = settings.optional("direct_return")
                .map(direct -> Balancer.builder(directReturn(direct.settings(DIRECT_RETURN_KEYS))))
                .orElseGet(Balancer::builder);
        Optional<Value> own = SERVICE_KEYS.stream()
                .flatMap(key -> settings.optional(key).stream())
                .findFirst();
        if (own.isEmpty()) {
            settings.required("services").list().forEach(item -> addService(balancer, item.settings(SERVICE_KEYS)));
        } else if (settings.optional("services").isPresent()) {
            throw own.get().error("'" + own.get().name() + "' is beside 'services'; move it into an item of that list");
        } else {
            addService(balancer, settings);
        }
        return balancer.build();
    }

    static boolean isBalancer(Value layer) {
        return layer.name().equals("balancer");
    }

    /** Warns of each filter that stands above direct return. Rules written for the clients would refuse them all. */
    static Stream<Context.Warning> filtersOfWrappedPackets(List<Value> layers) {
        int direct = IntStream.range(0, layers.size())
                .filter(i -> isBalancer(layers.get(i))
                        && layers.get(i)
                                .settings(KEYS)
                                .optional("direct_return")
                                .isPresent())
                .max()
                .orElse(0);
        return layers.stream()
                .limit(direct)
                .filter(layer -> layer.name().equals("acl")
                        && !layer.settings(AclReader.KEYS).list("in").isEmpty())
                .map(acl -> new Context.Warning(
                        acl.line(),
                        "this acl sees direct_return's tunnel, not the client; move it below the balancer"));
    }

    private static void addService(Balancer.Builder balancer, Settings service) {
        int protocol = protocol(service.required("proto"));
        service.required("vip").as(vip -> balancer.service(protocol, Endpoint.of(vip)));
        Value backends = service.required("backends");
        for (Value backend : backends.isEmpty() ? List.<Value>of() : backends.oneOrList()) {
            if (backend.node() instanceof Node.Mapping) {
                Settings settings = backend.settings(BACKEND_KEYS);
                int weight = settings.optional("weight")
                        .map(value -> value.integer(0, Balancer.Builder.MAX_WEIGHT))
                        .orElse(1);
                settings.required("at").as(at -> balancer.backend(at, weight));
            } else {
                backend.as(balancer::backend);
            }
        }
    }

    private static DirectReturn directReturn(Settings settings) {
        DirectReturn.Type type = settings.required("type").oneOf(DirectReturn.Type.class);
        DirectReturn direct = settings.required("local").asAll(local -> DirectReturn.of(type, local));
        return settings.apply(direct, "mtu", (before, mtu) -> before.mtu(mtu.integer(1, 0xffff)));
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
