package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One two-way capture, tried under a policy. */
class ReplayInsideTest extends ReplayRig {
    /** No host keeps its port. */
    private static final String NAT = lan(
            NO_WAY_IN,
            "snat: {pool: 203.0.113.1, ports: 1024-30000}",
            "snat: {pool: '2001:db8:1::1', ports: 1024-30000}");

    @Test
    void theSampleCrossesItsPolicyWithNoDrop() throws IOException {
        Run run = replay(
                "--policy=../samples/office.yaml",
                "--inside=10.0.0.0/24",
                "--inside=fd00::/64",
                "../samples/office.pcap",
                "--json",
                "--out=" + folder.resolve("out"));

        assertThat(run.out()).contains("'dropped':0,");
        assertThat(left("wan"))
                .filteredOn(sent -> sent.packet().isIp())
                .anyMatch(sent -> sent.packet().source().startsWith("203.0.113.1:"));
    }

    @ParameterizedTest
    @CsvSource({"10.0.0.5, 198.51.100.7", "[fd00::5], [2001:db8::7]"})
    void repliesOfEachProtocolComeBackThroughTheNat(String inside, String outside) throws IOException {
        String host = inside + ":40000";
        String server = outside + ":53";
        String bareServer = outside.replaceAll("[\\[\\]]", "");
        Pcap capture = new Pcap()
                .at(0, Frame.udp(host, server), Frame.udp(server, host))
                .at(
                        1,
                        Frame.tcp(host, server).flags("S"),
                        Frame.tcp(server, host).flags("SA").ack(1))
                .at(2, Frame.sctp(host, server), Frame.sctp(server, host))
                .at(3, Frame.ping(host, bareServer), Frame.pong(bareServer, host));

        assertThat(tryOn(NAT, capture).out()).contains("'received':8,'sent':8,", "'connections_created':4,");
        assertThat(left("wan")).noneMatch(sent -> sent.packet().source().endsWith(":40000"));
        assertThat(left("lan")).extracting(sent -> sent.packet().destination()).containsOnly(host);
    }

    @Test
    void errorsAboutATranslatedPacketComeBackToo() throws IOException {
        Frame syn = Frame.tcp(HOST, SERVER).flags("S");
        Frame ping = Frame.ping(HOST, "198.51.100.7");
        Frame request6 = Frame.udp("[fd00::5]:40000", "[2001:db8::7]:53").extension(60, new byte[6]);
        Pcap capture = new Pcap()
                .at(0, syn, Frame.icmpError("192.0.2.9", "10.0.0.5", 3, 4, 1400, Arrays.copyOf(syn.ipBytes(), 28)))
                .at(1, ping, Frame.icmpError("192.0.2.9", "10.0.0.5", 11, 0, 0, ping.ipBytes()))
                .at(2, request6, Frame.icmpError("2001:db8::9", "fd00::5", 2, 0, 1280, request6.ipBytes()))
                .at(3, Frame.icmpError("192.0.2.9", "10.0.0.5", 3, 1, 0, new byte[] {0x45, 0}));

        assertThat(tryOn(NAT, capture).out()).contains("'drops':{'bad-icmp-error':1}");
        assertThat(left("lan"))
                .extracting(sent ->
                        sent.packet().source() + " " + sent.packet().quote().source())
                .containsExactly("192.0.2.9 " + HOST, "192.0.2.9 " + HOST, "2001:db8::9 [fd00::5]:40000");
    }

    @Test
    void theFragmentsOfAReplyComeBackInAnyOrder() throws IOException {
        List<byte[]> pieces = REPLY.payload(3500).fragments(1500);
        Pcap capture = new Pcap()
                .at(0, REQUEST)
                .at(1, pieces.get(2))
                .at(1, pieces.get(0))
                .at(1, pieces.get(1));

        assertThat(tryOn(NAT, capture).out()).contains("'received':4,'sent':4,");
    }

    @Test
    void repliesComeBackWhileAShaperHoldsTheirRequests() throws IOException {
        String policy = lan(
                "shaper: {direction: out, rate: 8kbit, burst: 100}",
                "shaper: {direction: in, rate: 8kbit, burst: 100}",
                "balancer: {proto: udp, vip: '10.0.0.80:80', backends: ['10.0.9.9:8080']}",
                "snat: {pool: 203.0.113.1, ports: 1024-30000}");
        Pcap capture = new Pcap();
        for (String host : List.of(HOST, "10.0.0.6:40000", "10.0.0.7:40000")) {
            capture.at(
                    0,
                    Frame.udp(host, SERVER).payload(70),
                    Frame.udp(SERVER, host).payload(70));
        }
        capture.at(0, Frame.ping(HOST, "198.51.100.7"), Frame.pong("198.51.100.7", HOST));
        capture.at(0, Frame.udp(SERVER, "10.0.0.80:80"), Frame.udp("10.0.0.80:80", SERVER));

        assertThat(tryOn(policy, capture).out()).contains("'received':10,'sent':10,", "'connections_created':5,");
    }

    @Test
    void aTunnelsRepliesKeepTheirOwnPorts() throws IOException {
        Pcap capture = new Pcap()
                .at(0, REQUEST.inVxlan("10.0.0.1", "192.0.2.2", 7).entropy(50001))
                .at(1, REPLY.inVxlan("192.0.2.2", "10.0.0.1", 7).entropy(50002));

        assertThat(tryOn(NAT, capture).out()).contains("'received':2,'sent':2,", "'connections_created':1,");
    }

    @Test
    void aReplyThatComesTooLateStillGoesToThePool() throws IOException {
        assertThat(tryOn(
                                lan("snat: {pool: 203.0.113.1}"),
                                new Pcap().at(0, REQUEST).at(500, REPLY))
                        .out())
                .contains("'drops':{'no-connection':1}");
    }

    @Test
    void aBalancedServersRepliesComeFromItsBackend() throws IOException {
        String policy = lan("balancer: {proto: udp, vip: '" + HOST + "', backends: ['10.0.9.9:8080']}");

        Run run = tryOn(policy, new Pcap().at(0, Frame.udp(SERVER, HOST), Frame.udp(HOST, SERVER)));

        assertThat(run.out()).contains("'client_packets':1,'server_packets':1,", "'connections_created':1,");
        assertThat(left("wan")).extracting(sent -> sent.packet().source()).containsExactly(HOST);
    }

    @Test
    void arpFromInsideEntersThePort() throws IOException {
        tryOn(lan(), new Pcap().at(0, Frame.arp(), Frame.arp().vlans(7)));

        assertThat(left("wan")).hasSize(2);
    }

    @Test
    void withSeveralPortsTheLongestPrefixChooses() throws IOException {
        String policy = "uplink: wan\nports: {a: {owns: {dst: 10.0.0.0/24}}, b: {}}";
        String capture = file("capture", new Pcap().at(0, REQUEST));

        assertThat(replayUnder(policy, "--inside=b=10.0.0.0/8", "--inside=a=10.0.0.0/24", capture)
                        .out())
                .contains("'port':'a'");
        assertThat(replayUnder(policy, "--inside=10.0.0.0/8", capture).err()).contains("--inside PORT=PREFIX");
    }

    private Run tryOn(String policy, Pcap capture) throws IOException {
        return replayUnder(policy, "--inside=10.0.0.0/8", "--inside=fd00::/8", file("capture", capture));
    }
}
