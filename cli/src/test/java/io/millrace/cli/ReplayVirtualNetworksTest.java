package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Each setting in a file reaches its layer. */
class ReplayVirtualNetworksTest extends ReplayRig {
    @Test
    void tunnel() throws IOException {
        String tunnel = """
                tunnel: {type: Geneve, vni: 0x64, local: 192.0.2.1, mac: "02:00:00:00:01:01", mtu: 1400,
                    gateway_mac: "02:00:00:00:01:fe", peers: {0.0.0.0/0: [192.0.2.2, 192.0.2.3]}, flood: 192.0.2.4,
                    clamp_mss: true, options: [{class: 0x0102, type: 3, data: 0000002a}]}""";
        Frame syn = Frame.tcp(HOST, SERVER).flags("S").tcpOptions(new byte[] {2, 4, 5, (byte) 0xb4});
        replayUnder(lan(tunnel), in("lan", new Pcap().at(0, syn).at(1, Frame.arp())));

        assertThat(packets("wan"))
                .map(Dissection::destination)
                .containsExactlyInAnyOrder("192.0.2.2:6081", "192.0.2.3:6081", "192.0.2.4:6081");
        Dissection first = packets("wan").get(0);
        assertThat(first.srcMac() + " " + first.dstMac()).isEqualTo("02:00:00:00:01:01 02:00:00:00:01:fe");
        assertThat(HexFormat.of().formatHex(first.payload())).startsWith("0200655800006400" + "010203010000002a");
        assertThat(first.inner().tcpOptions()).containsExactly(2, 4, 1302 >> 8, 1302 & 0xff);
    }

    @Test
    void nat64() throws IOException {
        String nat = "nat64: {prefix: '2001:db8:64::/96', pool: 203.0.113.1, ports: 5000-5009, ports_per_source: 1,"
                + " mtu: 1400, address: 'fd00::1'}";
        String server = "[2001:db8:64::c633:6407]:53";
        Frame request = Frame.udp("[fd00::5]:5003", server);
        replayUnder(
                lan(nat),
                in("lan", new Pcap().at(0, request, request.ttl(1)).at(1, Frame.udp("[fd00::5]:5004", server))),
                in(
                        "wan",
                        new Pcap()
                                .at(
                                        2,
                                        Frame.udp(SERVER, "203.0.113.1:5003")
                                                .payload(1400)
                                                .df())));

        assertThat(packets("lan")).map(Dissection::icmpType).containsExactly(3, 1);
        assertThat(packets("wan").get(0).source()).isEqualTo("203.0.113.1:5003");
        assertThat(packets("wan").get(1).restOfHeader()).isEqualTo(1380);
    }

    @Test
    void nat46AndMirror() throws IOException {
        String nat =
                "nat46: {prefix: '2001:db8:64::/96', map: {10.0.0.5: '2001:db8:46::5'}, mtu: 1400, address: 10.0.0.1}";
        replayUnder(
                lan(nat, "mirror: {match: {dst_port: 53}, to: tap}") + "  tap: {owns: {vni: 9}}\n",
                in(
                        "lan",
                        new Pcap()
                                .at(0, REQUEST, Frame.udp(HOST, "198.51.100.7:54"))
                                .at(1, REQUEST.ttl(1))
                                .at(2, REQUEST.payload(1400).df())));

        assertThat(packets("wan")).hasSize(2);
        assertThat(packets("tap")).map(Dissection::source).containsExactly("[2001:db8:46::5]:40000");
        assertThat(packets("lan")).map(Dissection::restOfHeader).containsExactly(0, 1380);
    }

    private List<Dissection> packets(String port) throws IOException {
        return left(port).stream().map(Pcap.Sent::packet).toList();
    }
}
