package io.millrace.cli.live;

import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Namespace;

/**
 * What lies beyond a gateway's {@code wan0}: a switch, a router and a server. The router finds the gateway's addresses by
 * ARP and neighbour discovery.
 *
 * <pre>
 * gateway wan0 ── 203.0.113.0/24 ── router ── 198.51.100.0/24 ── server
 *                 2001:db8:1::/64             2001:db8:7::/64
 * </pre>
 */
record Internet(Namespace router, Namespace server) {
    static final String ROUTER_MAC = "02:00:00:00:00:fe";
    static final String ROUTER_V4 = "203.0.113.254";
    static final String ROUTER_V6 = "2001:db8:1::fe";
    static final String SERVER_V4 = "198.51.100.10";
    static final String SERVER_V6 = "2001:db8:7::10";

    static Internet beyond(Namespace gateway, Lab lab) {
        Namespace router = talkative(lab.namespace("router"));
        Namespace server = talkative(lab.namespace("server"));
        router.set("ipv4/ip_forward", 1).set("ipv6/conf/all/forwarding", 1);
        router.cable("far", server, "eth0").ip("""
                link add near address %s up type bridge mcast_snooping 0
                address add %s/24 dev near
                address add %s/64 dev near
                address add 198.51.100.1/24 dev far
                address add 2001:db8:7::1/64 dev far
                """.formatted(ROUTER_MAC, ROUTER_V4, ROUTER_V6));
        server.ip("""
                address add %s/24 dev eth0
                address add %s/64 dev eth0
                route add default via 198.51.100.1
                route add default via 2001:db8:7::1
                """.formatted(SERVER_V4, SERVER_V6));
        var internet = new Internet(router, server);
        internet.plug(gateway, "wan0");
        return internet;
    }

    /** Cables a new interface of the gateway to a port of the switch, which has the same name. */
    void plug(Namespace gateway, String device) {
        router.cable(device, gateway, device).ip("link set " + device + " master near");
    }

    /** What the switch has sent to one of the gateway's interfaces. */
    long bytesSentTo(String device) {
        return Long.parseLong(router.run("cat /sys/class/net/" + device + "/statistics/tx_bytes")
                .strip());
    }

    /** Lifts the limit on ICMP errors, which traceroutes in quick succession would meet. */
    private static Namespace talkative(Namespace host) {
        return host.set("ipv4/icmp_ratelimit", 0)
                .set("ipv6/icmp/ratelimit", 0)
                .set("ipv4/conf/all/rp_filter", 0)
                .set("ipv4/conf/default/rp_filter", 0);
    }
}
