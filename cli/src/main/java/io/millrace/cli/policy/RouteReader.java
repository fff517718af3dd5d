package io.millrace.cli.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import io.millrace.parser.Addresses;
import io.millrace.policy.Route;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

final class RouteReader {
    static final List<String> KEYS =
            List.of("mac", "gateway", "gateway_mac", "port_mac", "address", "routes", "mtu", "clamp_mss");

    private RouteReader() {}

    static Route read(Settings settings, Context context) {
        Route route = outward(settings);
        route = settings.apply(route, "port_mac", (layer, value) -> layer.portMac(value.text()));
        route = settings.apply(route, "address", (layer, value) -> value.asAll(layer::address));
        route = settings.apply(route, "mtu", (layer, value) -> layer.mtu(value.integer(68, 0xffff)));
        route = settings.apply(route, "clamp_mss", (layer, value) -> layer.clampMss(value.bool()));
        return settings.apply(route, "routes", (layer, value) -> routes(layer, value, context));
    }

    /** Checked here, because a builder that takes several cannot say which line is wrong. */
    static String mac(Settings settings, String key) {
        return Addresses.formatMac(settings.required(key).as(Addresses::parseMac));
    }

    private static Route outward(Settings settings) {
        String mac = mac(settings, "mac");
        Optional<Value> fixed = settings.optional("gateway_mac");
        if (fixed.isEmpty()) {
            return settings.required("gateway", "'gateway', the next router's address, or else its 'gateway_mac'")
                    .asAll(addresses -> Route.via(mac, addresses));
        }
        if (settings.optional("gateway").isPresent()) {
            throw fixed.get().error("gateway_mac is found from 'gateway'; remove one of the two");
        }
        return Route.of(mac, mac(settings, "gateway_mac"));
    }

    private static Route routes(Route layer, Value routes, Context context) {
        Map<Prefix, Value> byPrefix = new LinkedHashMap<>();
        Map<String, String> nextHops = new HashMap<>();
        for (Value route : routes.entries()) {
            Prefix prefix = route.key("routes").as(Prefix::of);
            Value earlier = byPrefix.putIfAbsent(prefix, route);
            if (earlier != null) {
                throw route.error(prefix + " has a route already, on line " + earlier.line() + "; keep one");
            }
            route.build(() -> layer.routes(Map.of(prefix.toString(), route.text()))); // for a mistake's own line
            nextHops.put(prefix.toString(), route.text());
        }
        context.check(() -> takingTheLink(byPrefix));
        return layer.routes(nextHops);
    }

    /** A prefix that holds its own next hop holds the other hosts on that link too, unless some prefix is direct. */
    private static Stream<Context.Warning> takingTheLink(Map<Prefix, Value> routes) {
        if (routes.values().stream().anyMatch(route -> route.text().equalsIgnoreCase(Route.DIRECT))) {
            return Stream.empty();
        }
        return routes.entrySet().stream()
                .filter(route ->
                        route.getKey().contains(Address.of(route.getValue().text())))
                .map(route -> new Context.Warning(
                        route.getValue().line(),
                        "hosts beside %s are reached through it too; add the link's own prefix, as 'PREFIX: direct'"
                                .formatted(route.getValue().text())));
    }
}
