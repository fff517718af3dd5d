package io.millrace.bench.race;

import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.TunnelType;
import io.millrace.policy.Acl;
import io.millrace.policy.Route;
import io.millrace.policy.Snat;
import io.millrace.policy.Tunnel;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** The policies that the reference has built in. The constants' order and every address are those of race.h. */
enum Workload {
    NAT,
    NAT6,
    MIXED,
    OVERLAY,
    CONNECTIONS;

    private static final String OWN_MAC = "02:00:00:00:00:01";
    private static final String PORT_MAC = "02:00:00:00:00:02";
    private static final String GATEWAY_MAC = "02:00:00:00:00:fe";
    private static final int OVERLAY_PORTS = 32;
    private static final int FIRST_VNI = 1000;
    private static final int PEERS = 256;

    String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    List<PortPolicy> policies() {
        Layer nat = Snat.to("203.0.113.0/26");
        Layer nat6 = Snat.to("2001:db8::cb00:7100/122");
        Layer route = Route.of(OWN_MAC, GATEWAY_MAC, PORT_MAC);
        PortPolicy lan = PortPolicy.named("lan");
        return switch (this) {
            case NAT, CONNECTIONS -> List.of(lan.layers(Acl.denyIn(), nat, route));
            case NAT6 -> List.of(lan.layers(Acl.denyIn(), nat6, route));
            case MIXED -> List.of(lan.layers(Acl.denyIn(), nat, nat6, route));
            case OVERLAY ->
                IntStream.range(0, OVERLAY_PORTS).mapToObj(Workload::machine).toList();
        };
    }

    private static PortPolicy machine(int number) {
        var tunnel = Tunnel.builder(TunnelType.VXLAN, FIRST_VNI + number, "198.51.100.1")
                .macs(OWN_MAC, GATEWAY_MAC);
        for (int peer = 0; peer < PEERS; peer++) {
            tunnel.peer("198.18." + peer + ".0/24", "192.0.2." + peer);
        }
        return PortPolicy.named("vm" + number)
                .owns(Match.any().vni(FIRST_VNI + number))
                .layers(Acl.denyIn(), tunnel.build());
    }
}
