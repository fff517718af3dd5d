package io.millrace.cli.live;

import io.millrace.testkit.live.Namespace;
import java.util.Locale;

/** One inside network for each kind of port. Its number is in all of its addresses, so that none passes for another. */
enum Office {
    XDP(1),
    PACKET(2),
    TAP(3),
    TUN(4);

    static final String NAT64_PREFIX = "2001:db8:64::";

    private final int number;

    Office(int number) {
        this.number = number;
    }

    /** The kind of port, and also the name of the policy's port. */
    String kind() {
        return name().toLowerCase(Locale.ROOT);
    }

    String device() {
        return "lan" + number;
    }

    boolean isVeth() {
        return this == XDP || this == PACKET;
    }

    /** Replaces each {@code #} with this office's number. */
    String fill(String template) {
        return template.replace("#", Integer.toString(number));
    }

    String policy() {
        return fill("""
                  %s:
                    link: %s
                    owns: {dst: [10.0.#.0/24, "fd00:#::/64", 203.0.113.#, 203.0.113.6#, 203.0.113.10#,
                                 "2001:db8:1::#", "2001:db8:1::10#"]}
                    layers:
                      - acl:
                          out: [{deny: {proto: tcp, dst_port: 8023}}, {reject: {proto: tcp, dst_port: 8025}}]
                          in: [{allow: {proto: tcp, dst_port: [8080, 5201]}}, {deny: {}}]
                      - balancer: {proto: tcp, vip: "203.0.113.10#:80", backends: ["10.0.#.7:8080", "10.0.#.8:8080"]}
                      - balancer: {proto: tcp, vip: "203.0.113.10#:5201", backends: ["10.0.#.7:5201"]}
                      - balancer:
                          {proto: tcp, vip: "[2001:db8:1::10#]:80", backends: ["[fd00:#::7]:8080", "[fd00:#::8]:8080"]}
                      - balancer: {proto: tcp, vip: "[2001:db8:1::10#]:5201", backends: ["[fd00:#::7]:5201"]}
                      - nat64: {prefix: "%s/96", pool: 203.0.113.6#, ports: 20000-29999, mtu: 1500, address: "fd00:#::1"}
                      - snat: {match: {src: 10.0.0.0/8}, pool: 203.0.113.#, ports: 20000-29999}
                      - snat: {match: {src: "fd00::/16"}, pool: "2001:db8:1::#", ports: 20000-29999}
                      - route:
                          mac: 02:00:00:00:0#:01
                          gateway_mac: %s
                          port_mac: 02:00:00:00:0#:05
                          address: [10.0.#.1, "fd00:#::1"]
                """.formatted(kind(), this == TUN ? "ip" : "ethernet", NAT64_PREFIX, Internet.ROUTER_MAC));
    }

    /** Sets up the host that has the other end of the port: a client at 5, and backends at 7 and 8. */
    void configure(Namespace host) {
        if (this != TUN) {
            host.ip(fill("link set lan# address 02:00:00:00:0#:05"));
        }
        host.ip(fill("""
                link set lan# up
                address add 10.0.#.5/24 dev lan#
                address add 10.0.#.7/24 dev lan#
                address add 10.0.#.8/24 dev lan#
                address add fd00:#::5/64 dev lan# nodad
                address add fd00:#::7/64 dev lan# nodad preferred_lft 0
                address add fd00:#::8/64 dev lan# nodad preferred_lft 0
                route add default via 10.0.#.1
                route add default via fd00:#::1
                """));
    }
}
