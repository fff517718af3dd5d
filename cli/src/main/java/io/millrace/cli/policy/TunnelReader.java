package io.millrace.cli.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import io.millrace.parser.TunnelType;
import io.millrace.policy.Tunnel;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;

final class TunnelReader {
    static final List<String> KEYS = List.of(
            "type", "vni", "local", "mac", "gateway_mac", "peers", "flood", "accept", "mtu", "clamp_mss", "options");
    static final List<String> OPTION_KEYS = List.of("class", "type", "data");

    private static final List<String> TYPES = List.of("vxlan", "geneve", "nvgre");

    private TunnelReader() {}

    static Tunnel read(Settings settings) {
        TunnelType type =
                TunnelType.valueOf(settings.required("type").oneOf(TYPES).toUpperCase(Locale.ROOT));
        int vni = vni(settings);
        Address local = settings.required("local").as(Address::of);
        Tunnel.Builder tunnel = Tunnel.builder(type, vni, local.toString())
                .macs(RouteReader.mac(settings, "mac"), RouteReader.mac(settings, "gateway_mac"));
        for (Value peer : settings.required("peers").entries()) {
            String prefix = peer.key("peers").as(Prefix::of).toString();
            String[] endpoints = endpoints(peer);
            peer.build(() -> tunnel.peer(prefix, endpoints));
        }
        settings.apply(tunnel, "flood", (builder, flood) -> builder.flood(endpoints(flood)));
        settings.optional("accept")
                .ifPresent(accept -> accept.oneOrList().forEach(item -> {
                    String prefix = item.as(Prefix::of).toString();
                    item.build(() -> tunnel.accept(prefix));
                }));
        settings.apply(tunnel, "clamp_mss", (builder, clamp) -> builder.clampMss(clamp.bool()));
        settings.list("options").forEach(option -> addOption(tunnel, option));
        // Last, since how small it may be depends on the rest.
        return settings.optional("mtu")
                .map(mtu -> mtu.build(() -> tunnel.mtu(mtu.integer(1, 0xffff)).build()))
                .orElseGet(tunnel::build);
    }

    static int vni(Settings settings) {
        return number(settings.required("vni"), 0xff_ffff);
    }

    private static String[] endpoints(Value value) {
        return value.oneOrList().stream()
                .map(endpoint -> endpoint.as(Address::of).toString())
                .toArray(String[]::new);
    }

    private static void addOption(Tunnel.Builder tunnel, Value option) {
        Settings settings = option.settings(OPTION_KEYS);
        int optionClass = number(settings.required("class"), 0xffff);
        int type = number(settings.required("type"), 0xff);
        byte[] data = settings.optional("data").map(TunnelReader::hex).orElse(new byte[0]);
        option.build(() -> tunnel.option(optionClass, type, data));
    }

    /** Decimal, or hex as registries give these. */
    private static int number(Value value, int max) {
        String text = value.text();
        boolean hex = text.matches("0x\\p{XDigit}{1,6}") && Integer.decode(text) <= max;
        return hex ? Integer.decode(text) : value.integer(0, max);
    }

    private static byte[] hex(Value value) {
        String digits = value.text();
        if (digits.length() % 2 != 0 || !digits.chars().allMatch(HexFormat::isHexDigit)) {
            throw value.expected("pairs of hex digits, such as \"0000002a\"");
        }
        return HexFormat.of().parseHex(digits);
    }
}
