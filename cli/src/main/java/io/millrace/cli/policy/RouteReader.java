package io.millrace.cli.policy;

import io.millrace.parser.Addresses;
import io.millrace.policy.Route;
import java.util.List;

final class RouteReader {
    static final List<String> KEYS = List.of("mac", "gateway_mac", "port_mac", "address");

    private RouteReader() {}

    static Route read(Settings settings) {
        String mac = mac(settings, "mac");
        String gateway = mac(settings, "gateway_mac");
        Route route = settings.apply(
                Route.of(mac, gateway),
                "port_mac",
                (layer, value) -> Route.of(mac, gateway, mac(settings, "port_mac")));
        return settings.apply(route, "address", (layer, value) -> value.asAll(layer::address));
    }

    /** Checked here, because a builder that takes several cannot say which line is wrong. */
    static String mac(Settings settings, String key) {
        return Addresses.formatMac(settings.required(key).as(Addresses::parseMac));
    }
}
