package io.millrace.cli.policy;

import static io.millrace.cli.policy.Policies.withLayers;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The keys of a route and of a port's link, and the policies that can deliver no reply. A semicolon ends a line. */
class GatewayKeysTest {
    private static final String MAC = "mac: 02:00:00:00:00:01";
    private static final String TUNNEL = "tunnel: {type: vxlan, vni: 100, local: 192.0.2.1, MAC,"
            + " gateway_mac: 02:00:00:00:00:02, peers: {10.0.0.0/8: 192.0.2.2}}";

    private Policies files;

    @BeforeEach
    void useFolder(@TempDir Path folder) {
        files = new Policies(folder);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            address: 10.0.0.1                                           => 5 => route needs 'gateway'
            gateway: 10.0.0.9;gateway_mac: 02:00:00:00:00:02            => 8 => remove one of the two
            gateway: 02:00:00:00:00:02                                  => 7 => 02:00:00:00:00:02
            gateway:;- 10.0.0.9;- 10.0.0.8                              => 9 => one gateway of each family
            gateway: 0.0.0.0                                            => 7 => give its unicast address
            gateway: 10.0.0.9;address: 10.0.0.9                         => 8 => name the other router
            gateway: 10.0.0.9;port_mac: 5                               => 8 => a MAC address
            gateway: 10.0.0.9;mtu: 20                                   => 8 => from 68 to 65535
            gateway: 10.0.0.9;clamp_mss: 1452                           => 8 => true or false
            gateway: 10.0.0.9;routes: [10.9.0.0/24]                     => 8 => a mapping
            gateway: 10.0.0.9;routes:;  10.9.0.1/24: 10.0.0.2           => 9 => host bits
            gateway: 10.0.0.9;routes:;  10.8.0.0/24: direct;  10.9.0.0/24: fd00::2 => 10 => must be IPv4
            gateway: 10.0.0.9;routes:;  10.9.0.1: direct;  10.9.0.1/32: direct     => 10 => already, on line 9
            """)
    void aBadRouteIsRefusedAtItsLine(String keys, int line, String cause) {
        assertThat(files.refusal(withLayers("- route:\n" + expand("MAC;" + keys).indent(4))))
                .startsWith("p.yaml:" + line + ": ")
                .contains(cause);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", textBlock = """
            uplink: wan;ports:;  lan:;    vlan: 4095              => 4 => from 1 to 4094
            uplink: wan;ports:;  lan:;    link: ip;    vlan: 30   => 5 => vlan needs Ethernet
            uplink: {name: wan, vlan: 0};ports: {}                => 1 => from 1 to 4094
            """)
    void aBadVlanIsRefusedAtItsLine(String text, int line, String cause) {
        assertThat(files.refusal(expand(text)))
                .startsWith("p.yaml:" + line + ": ")
                .contains(cause);
    }

    @Test
    void aRouteThatHoldsItsOwnNextHopDrawsAWarningUnlessTheLinkIsDirect() throws IOException {
        String route = expand("- route: {MAC, gateway: 192.0.2.1, routes: {10.0.0.0/8: 10.0.0.2%s}}");

        assertThat(files.warnings(withLayers(route.formatted(""))))
                .singleElement()
                .asString()
                .contains("p.yaml:5: warning: ", "direct");
        assertThat(files.warnings(withLayers(route.formatted(", 10.0.0.0/24: direct"))))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            a: {owns: {vni: 101}, layers: [TUNNEL]};b: {}                         => 3 => they go to 'b' on line 4
            a: {owns: {dst: 10.0.0.5}, layers: [TUNNEL]};b: {owns: {vni: 100}}    => 3 => let it own {vni: 100}
            b: {owns: {dst: 192.0.2.0/24}};a: {layers: [TUNNEL]}                  => 4 => they go to 'b' on line 3
            a:;  sources: 10.1.0.0/24;  owns: {dst: 10.2.0.0/24};b: {}            => 5 => let it own its sources
            a: {sources: 10.1.0.0/24};b: {owns: {dst: 10.0.0.0/8}}                => 3 => they go to 'b'
            a:;  layers:;  - snat: {pool: 224.0.0.5}                              => 5 => routable unicast
            a: {layers: [dnat: {match: {dst: 1.1.1.1}, to: 0.0.0.0}]}             => 3 => forward to a routable
            a: {layers: [snat: {pool: 127.0.0.1}, route: {MAC, gateway: 1.1.1.1}]} => 3 => routable unicast
            a:;  layers:;  - snat: {pool: 1.1.1.0/24};  - route: {MAC, gateway: 1.1.1.1} => 6 => name the next router
            a: {layers: [route: {mac: 01:00:00:00:00:01, gateway: 1.1.1.1}]}      => 3 => set mac to a unicast
            a: {layers: [route: {MAC, gateway: 1.1.1.1}, TUNNEL]}                 => 3 => give this route a gateway_mac
            a: {layers: [TUNNEL, route: {MAC, gateway: 1.1.1.1, mtu: 1400}]}      => 3 => lower its mtu to 1400
            a: {layers: [TUNNEL, route: {MAC, gateway: 1.1.1.1, routes: {10.9.0.0/24: 10.0.0.2}}]} => 3 => a route above it
            a:;  layers:;  - branch:;      NEAR: [];      FAR: [snat: {pool: 224.0.0.5}]        => 7 => routable unicast
            a: {layers: [branch: {NEAR: [branch: {NEAR: [dnat: {match: {dst: 1.1.1.1}, to: 0.0.0.0}]}]}]} => 3 => forward to a
            a: {layers: [branch: {NEAR: [route: {mac: 01:00:00:00:00:01, gateway: 1.1.1.1}]}]} => 3 => set mac to a unicast
            a: {layers: [branch: {NEAR: [snat: {pool: 127.0.0.1}]}, ROUTE]}       => 3 => routable unicast
            a: {layers: [branch: {NEAR: [ROUTE, TUNNEL], FAR: []}]}               => 3 => give this route a gateway_mac
            a: {layers: [branch: {NEAR: [ROUTE], FAR: []}, TUNNEL]}               => 3 => give this route a gateway_mac
            a: {layers: [ROUTE, branch: {NEAR: [TUNNEL], FAR: [branch: {FAR: [TUNNEL]}]}]} => 3 => give this route a gateway_mac
            a: {layers: [branch: {NEAR: [TUNNEL, route: {MAC, gateway: 1.1.1.1, mtu: 1400}]}]} => 3 => lower its mtu
            a: {layers: [branch: {NEAR: [TUNNEL], FAR: [snat: {pool: 1.1.1.1}]}, ROUTE]} => 3 => name the next router
            a: {layers: [branch: {NEAR: [ROUTE], FAR: [snat: {pool: 1.1.1.1}]}]}  => 3 => name the next router
            a: {owns: {vni: 101}, layers: [branch: {NEAR: [TUNNEL]}]};b: {}       => 3 => they go to 'b' on line 4
            a: {layers: [SOME_TUNNELLED, route: {MAC, gateway: 1.1.1.1, routes: {10.9.0.0/24: 10.0.0.2}}]} => 3 => a route above it
            """)
    void checkRefusesAPolicyThatCanNeverDeliverAReply(String ports, int line, String cause) {
        assertThat(files.refusal(withPorts(ports))).isEqualTo("accepted");
        assertThatThrownBy(() -> files.warnings(withPorts(ports)))
                .hasMessageStartingWith("p.yaml:" + line + ": ")
                .hasMessageContaining(cause);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "a: {owns: {vni: 100, dst: 10.0.0.5}, layers: [TUNNEL]};b: {}",
                "a: {owns: [{vni: 101}, {dst: 192.0.2.1}], layers: [TUNNEL]};b: {}",
                "a: {owns: {vni: 101}, layers: [TUNNEL]}",
                "a: {owns: {vni: 101}, layers: [snat: {pool: 10.0.0.1}, TUNNEL]};b: {}",
                "a: {layers: [TUNNEL, route: {MAC, gateway: 192.0.2.254}]};b: {owns: {vni: 101}}",
                "a: {sources: 10.1.0.0/24, owns: {dst: 10.2.0.0/24}, layers: [snat: {pool: 1.1.1.1}]};b: {}",
                "a: {sources: [10.1.0.0/24, 10.2.0.0/16], owns: {dst: 10.2.0.0/24}};b: {}",
                "a: {owns: {dst: 1.1.1.0/24}, sources: 10.0.0.0/8, layers: [FORWARD, NAT, snat: {pool: 1.1.1.1}]}",
                "a: {layers: [FORWARD]};b: {owns: {dst: 1.1.1.1, proto: udp}}",
                "a: {owns: {dst: 192.0.2.1}, layers: [FORWARD, TUNNEL]}",
                "a: {layers: [snat: {pool: 10.0.0.5}, NAT]}",
                "a: {layers: [branch: {NEAR: [TUNNEL], FAR: [ROUTE]}]}",
                "a: {layers: [branch: {NEAR: [TUNNEL], FAR: [route: {MAC, gateway: 1.1.1.1, mtu: 1400}]}]}",
                "a: {layers: [branch: {NEAR: [snat: {pool: 127.0.0.1}], FAR: [ROUTE]}]}",
                "a: {owns: [{vni: 100}, {dst: 1.1.1.5}], layers: [branch: {NEAR: [TUNNEL], FAR: [NAT]}]};b: {}",
                "a: {owns: {dst: 192.0.2.1}, layers: [branch: {NEAR: [NAT]}, TUNNEL]}",
                "tap: {};b: {owns: {}}"
            })
    void checkAcceptsOneThatCanDeliverSome(String ports) throws IOException {
        assertThat(files.warnings(withPorts(ports))).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            a: {owns: {dst: 10.0.0.0/24}, layers: [FORWARD]}       => 3 => to the 'owns' of port 'a'
            a: {owns: {dst: 10.0.0.0/24}, layers: [NAT]}           => 3 => add 1.1.1.5
            b: {owns: {dst: 1.1.1.0/24}};a: {layers: [FORWARD]}    => 4 => go to port 'b' on line 3
            a: {sources: 10.1.0.0/24, layers: [FORWARD]}           => 3 => add it to the port's 'sources'
            a:;  layers:;  - snat: {pool: 1.1.1.1};  - NAT         => 6 => the snat on line 5
            a: {owns: {vni: 100, dst: 10.0.0.5}, layers: [branch: {NEAR: [TUNNEL], FAR: [NAT]}]} => 3 => add 1.1.1.5
            a: {sources: 10.1.0.0/24, layers: [branch: {FAR: [FORWARD]}]} => 3 => add it to the port's 'sources'
            a:;  layers:;  - snat: {pool: 1.1.1.1};  - branch:;      FAR: [NAT] => 7 => the snat on line 5
            """)
    void aForwardThatThePolicyDefeatsDrawsAWarning(String ports, int line, String cause) throws IOException {
        assertThat(files.warnings(withPorts(ports)))
                .singleElement()
                .asString()
                .contains("p.yaml:" + line + ": warning: ", cause);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            a: {layers: [ROUTE, SOME_TUNNELLED]}                                    => give this route a gateway_mac
            a: {layers: [SOME_TUNNELLED, route: {MAC, gateway: 1.1.1.1, mtu: 1400}]} => lower its mtu to 1400
            a: {layers: [snat: {pool: 127.0.0.1}, branch: {NEAR: [ROUTE], FAR: []}]} => routable unicast
            a: {owns: {dst: 1.1.1.5}, layers: [branch: {NEAR: [TUNNEL], FAR: [NAT]}]};b: {} => let it own {vni: 100}
            """)
    void aFaultThatOtherPrefixesEscapeIsAWarningThatNamesItsPrefix(String ports, String cause) throws IOException {
        assertThat(files.warnings(withPorts(ports)))
                .singleElement()
                .asString()
                .startsWith("p.yaml:3: warning: for 10.0.0.0/8 on line 3, ")
                .contains(cause);
    }

    @Test
    void aliasesCannotMakeTheCheckFollowEveryPathThroughNestedBranches() throws IOException {
        String layers = "- &b0 {acl: {}}\n";
        for (int depth = 1; depth <= 4; depth++) {
            String entry = "10.0.%%d.0/24: [*b%d]".formatted(depth - 1);
            String entries = IntStream.range(0, 256).mapToObj(entry::formatted).collect(joining(", "));
            layers += "- &b%d {branch: {%s}}\n".formatted(depth, entries);
        }

        assertThat(files.warnings(withLayers(layers))).isEmpty();
    }

    @Test
    void aForwardToARangeIsToldToGiveOnlyTheAddress() {
        assertThat(files.refusal(withLayers("- dnat: {match: {dst_port: 10-20}, to: '10.0.0.1:10-20'}")))
                .contains("p.yaml:5: ", "give only the address");
    }

    private static String withPorts(String ports) {
        return "uplink: wan\nports:\n" + expand(ports).indent(2);
    }

    private static String expand(String text) {
        return text.replace("SOME_TUNNELLED", "branch: {NEAR: [TUNNEL], FAR: []}")
                .replace("NEAR", "10.0.0.0/8")
                .replace("FAR", "0.0.0.0/0")
                .replace("ROUTE", "route: {MAC, gateway: 1.1.1.1}")
                .replace("FORWARD", "dnat: {match: {dst: 1.1.1.1, dst_port: 80}, to: 10.0.0.4}")
                .replace("NAT", "nat: {map: {10.0.0.5: 1.1.1.5}}")
                .replace("TUNNEL", TUNNEL)
                .replace("MAC", MAC)
                .replace(';', '\n');
    }
}
