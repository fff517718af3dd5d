package io.millrace.policy;

import static io.millrace.parser.TunnelType.GENEVE;
import static io.millrace.parser.TunnelType.NVGRE;
import static io.millrace.parser.TunnelType.VXLAN;
import static io.millrace.policy.Overlay.GATEWAY_MAC;
import static io.millrace.policy.Overlay.HOST;
import static io.millrace.policy.Overlay.HOST6;
import static io.millrace.policy.Overlay.LOCAL;
import static io.millrace.policy.Overlay.OWN_MAC;
import static io.millrace.policy.Overlay.PEER;
import static io.millrace.policy.Overlay.SERVER;
import static io.millrace.policy.Overlay.SERVER6;
import static io.millrace.policy.Overlay.VNI;
import static io.millrace.policy.Overlay.address;
import static io.millrace.policy.Overlay.fromPeer;
import static io.millrace.policy.Overlay.port;
import static io.millrace.policy.Overlay.tunnel;
import static io.millrace.policy.Overlay.vxlan;
import static io.millrace.policy.Overlay.withoutPeers;
import static io.millrace.policy.Overlay.wrapped;
import static io.millrace.testkit.Frame.tcp;
import static io.millrace.testkit.Frame.udp;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.parser.TunnelType;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TunnelTest {
    private static final Frame REQUEST = udp(HOST, SERVER).payload("request");
    private static final Frame REPLY = udp(SERVER, HOST).payload("reply");
    /** Where VXLAN's or Geneve's header starts, over IPv4. */
    private static final int TUNNEL_HEADER = 42;

    @RegisterExtension
    final Border border = new Border();

    @ParameterizedTest
    @CsvSource({
        "VXLAN, 192.0.2.1, 192.0.2.2, 50", "VXLAN, 2001:db8::1, 2001:db8::2, 70",
        "GENEVE, 192.0.2.1, 192.0.2.2, 50", "GENEVE, 2001:db8::1, 2001:db8::2, 70",
        "NVGRE, 192.0.2.1, 192.0.2.2, 42", "NVGRE, 2001:db8::1, 2001:db8::2, 62"
    })
    void carriesBothFamiliesUnchangedWhateverThePeersEntropy(TunnelType type, String local, String peer, int added) {
        border.start(Acl.denyIn(), tunnel(type, local, peer).build());
        for (String[] ends : new String[][] {{HOST, SERVER}, {HOST6, SERVER6}}) {
            Frame request = udp(ends[0], ends[1]).payload(30).tos(0xb8);
            Border.Outcome sent = border.out(request);
            Dissection outer = sent.only("wan");
            assertThat(sent.bytesOn("wan").get(0))
                    .hasSize(added + request.bytes().length)
                    .endsWith(request.bytes());
            assertThat(List.of(outer.srcMac(), outer.dstMac(), address(outer.source()), address(outer.destination())))
                    .containsExactly(OWN_MAC, GATEWAY_MAC, local, peer);
            assertThat(outer.tunnelId()).isEqualTo(VNI);
            for (int entropy : new int[] {1, 200}) {
                Frame reply = udp(ends[1], ends[0]);
                border.in(wrapped(type, peer, local, reply)
                                .entropy(entropy)
                                .ttl(entropy)
                                .id(entropy))
                        .is("lan", reply);
            }
        }
        assertThat(border.counters().connectionsCreated()).isEqualTo(2);
        assertThat(border.counters().slowPath()).isEqualTo(4);
    }

    @Test
    void vxlanHasItsPortFlagAndDfAndNoChecksum() {
        border.start(vxlan().build());
        Border.Outcome sent = border.out(REQUEST);
        assertThat(sent.only("wan").destination()).isEqualTo(PEER + ":4789");
        assertThat(sent.only("wan").df()).isTrue();
        assertThat(hex(sent, TUNNEL_HEADER - 2, 10)).isEqualTo("0000" + "0800000000006400");
    }

    @Test
    void theSourcePortIsADynamicOneThatFollowsTheInnerFlow() {
        border.start(vxlan().build());
        int[] ports = IntStream.range(0, 20)
                .map(n -> port(border.out(udp("10.0.0.5:" + (40000 + n), SERVER))
                        .only("wan")
                        .source()))
                .toArray();
        assertThat(Arrays.stream(ports).boxed()).allMatch(port -> port >= 49152).doesNotHaveDuplicates();
        assertThat(port(border.out(REQUEST.ttl(9).id(77)).only("wan").source())).isEqualTo(ports[0]);
    }

    @Test
    void vxlansReservedBitsAreIgnoredButItsFlagIsNeeded() {
        border.start(vxlan().build());
        byte[] frame = fromPeer(REPLY).noChecksum().bytes();
        Arrays.fill(frame, TUNNEL_HEADER, TUNNEL_HEADER + 4, (byte) 0xff);
        frame[TUNNEL_HEADER + 7] = (byte) 0xff;
        border.from("wan", frame).is("lan", REPLY);
        frame[TUNNEL_HEADER] = 0;
        border.from("wan", frame).isDropped(DropReason.WRONG_TUNNEL);
    }

    @Test
    void theLongestPrefixPicksThePeerAmongAHundredThousand() {
        Tunnel.Builder tunnel =
                withoutPeers(VXLAN, LOCAL).peer("10.0.0.0/8", "192.0.2.8").peer("10.1.0.0/16", PEER);
        for (int n = 0; n < 100_000; n++) {
            String tail = (n >> 15) + "." + (n >> 7 & 0xff) + "." + 2 * (n & 0x7f);
            tunnel.peer("10." + tail, "172." + tail);
        }
        border.start(tunnel.build());
        assertThat(peerFor("10.1.2.4")).isEqualTo("172.1.2.4");
        assertThat(peerFor("10.3.13.62")).isEqualTo("172.3.13.62");
        assertThat(peerFor("10.1.2.5")).isEqualTo(PEER);
        assertThat(peerFor("10.2.2.5")).isEqualTo("192.0.2.8");
        border.out(udp(HOST, "11.0.0.0:1")).isDropped(DropReason.NO_PEER);
        border.out(udp(HOST6, SERVER6)).isDropped(DropReason.NO_PEER);
    }

    @Test
    void whatIsNotInTheTunnelIsDroppedEvenForALiveConnection() {
        border.start(vxlan().build());
        for (boolean live : new boolean[] {false, true}) {
            if (live) {
                border.out(REQUEST);
                border.in(fromPeer(REPLY)).is("lan", REPLY);
            }
            for (Frame stray : List.of(
                    REPLY,
                    Frame.arp(),
                    REPLY.inVxlan(PEER, LOCAL, VNI + 1),
                    REPLY.inVxlan(PEER, "192.0.2.9", VNI),
                    REPLY.inVxlan("::c000:202", "::c000:201", VNI),
                    REPLY.inGeneve(PEER, LOCAL, VNI))) {
                border.in(stray).isDropped(DropReason.WRONG_TUNNEL);
            }
        }
    }

    @Test
    void repliesToAnInboundConnectionGoToTheListedPeerNotTheSender() {
        border.start(vxlan().accept("192.0.2.64/26").build());
        border.in(REPLY.inVxlan("192.0.2.77", LOCAL, VNI)).is("lan", REPLY);
        assertThat(border.out(REQUEST).only("wan").destination()).isEqualTo(PEER + ":4789");
        assertThat(border.counters().connectionsCreated()).isEqualTo(1);
    }

    @Test
    void anAcceptedSenderWithoutAPeerIsHeardButNeverAnswered() {
        Acl noTelnet =
                Acl.builder().in(Acl.Action.REJECT, Match.any().dstPort(23)).build();
        border.start(noTelnet, withoutPeers(VXLAN, LOCAL).accept(PEER).build());
        border.in(fromPeer(REPLY)).is("lan", REPLY);
        border.out(REQUEST).isDropped(DropReason.NO_PEER);
        border.in(fromPeer(tcp(SERVER, "10.0.0.5:23").flags("S"))).isDropped(DropReason.REJECTED);
    }

    @Test
    void aStrangerCanNeitherOpenAConnectionNorJoinOne() {
        border.start(vxlan().flood("192.0.2.9").build());
        Frame stranger = REPLY.inVxlan("192.0.2.77", LOCAL, VNI);
        border.in(stranger).isDropped(DropReason.UNKNOWN_PEER);
        border.out(REQUEST);
        border.in(fromPeer(REPLY)).is("lan", REPLY);
        border.in(stranger).isDropped(DropReason.UNKNOWN_PEER);
        border.in(REPLY.inVxlan("192.0.2.9", LOCAL, VNI)).is("lan", REPLY);
    }

    @Test
    void aRejectionGoesBackThroughTheTunnel() {
        border.start(Acl.builder().in(Acl.Action.REJECT, Match.any()).build(), vxlan().build());
        Dissection answer = border.in(fromPeer(tcp(SERVER, HOST).flags("S"))).only("wan");
        assertThat(answer.destination()).isEqualTo(PEER + ":4789");
        assertThat(answer.inner().flags()).isEqualTo("RA");
    }

    @Test
    void aConnectionFollowsItsPeerToANewEndpoint() {
        border.start(Acl.denyIn(), vxlan().build());
        border.out(REQUEST);
        border.change(engine -> engine.port("lan")
                .replace(Acl.denyIn(), tunnel(VXLAN, LOCAL, "192.0.2.3").build()));
        border.in(REPLY.inVxlan("192.0.2.3", LOCAL, VNI)).is("lan", REPLY);
        assertThat(border.out(REQUEST).only("wan").destination()).isEqualTo("192.0.2.3:4789");
    }

    @Test
    void ecnIsCopiedOutAndMergedInForEachPacket() {
        border.start(vxlan().build());
        int[][] merged = {{0, 0, 0, -1}, {1, 1, 1, 3}, {2, 1, 2, 3}, {3, 3, 3, 3}}; // RFC 6040, figure 4
        for (int inner = 0; inner < 4; inner++) {
            assertThat(border.out(REQUEST.tos(inner)).only("wan").tos()).isEqualTo(inner);
            for (int outer = 0; outer < 4; outer++) {
                Border.Outcome outcome = border.in(fromPeer(REPLY.tos(inner)).tos(outer));
                if (merged[inner][outer] < 0) {
                    outcome.isDropped(DropReason.ECN_NOT_CAPABLE);
                } else {
                    outcome.is("lan", REPLY.tos(merged[inner][outer]));
                }
            }
        }
    }

    @Test
    void vxlanCarriesTagsAndNvgreStripsAndRefusesThem() {
        border.start(Acl.denyIn(), vxlan().build());
        assertThat(border.out(REQUEST.vlans(7, 8)).only("wan").inner().vlans()).containsExactly(7, 8);
        border.in(fromPeer(REPLY.vlans(7, 8))).is("lan", REPLY.vlans(7, 8));

        border.start(Acl.denyIn(), tunnel(NVGRE).build());
        Border.Outcome sent = border.out(REQUEST.vlans(7, 8));
        assertThat(sent.bytesOn("wan").get(0)).endsWith(REQUEST.bytes());
        assertThat(hex(sent, 34, 7)).isEqualTo("20006558000064");
        border.in(REPLY.inNvgre(PEER, LOCAL, VNI)).is("lan", REPLY);
        border.in(REPLY.vlans(7, 8).inNvgre(PEER, LOCAL, VNI)).isDropped(DropReason.WRONG_TUNNEL);
    }

    @Test
    void geneveSendsItsOptionsAndJudgesThoseThatArriveForEachPacket() {
        border.start(tunnel(GENEVE).option(0x0102, 1, new byte[] {1, 2, 3, 4}).build());
        Border.Outcome sent = border.out(REQUEST);
        assertThat(sent.only("wan").destination()).isEqualTo(PEER + ":6081");
        assertThat(hex(sent, TUNNEL_HEADER, 16)).isEqualTo("0200655800006400" + "0102010101020304");

        border.in(geneve("0200655800006400" + "ffff010100000000")).is("lan", REPLY);
        border.in(geneve("0240655800006400" + "ffff810100000000")).isDropped(DropReason.TUNNEL_OPTION);
        border.in(geneve("0080655800006400")).isDropped(DropReason.TUNNEL_OPTION);
        border.in(geneve("4000655800006400")).isDropped(DropReason.TUNNEL_OPTION);
        border.in(geneve("0000655800006400")).is("lan", REPLY);
    }

    @Test
    void bareIpInGeneveReachesAnEthernetPortInAFrame() {
        border.start(tunnel(GENEVE).build());
        border.in(geneve("0000080000006400", REPLY.ipBytes()))
                .is("lan", REPLY.macs("00:00:00:00:00:00", "00:00:00:00:00:00"));
    }

    @Test
    void paddingStaysOutOfTheTunnelAndTheTunnelsOutOfTheFrame() {
        border.start(vxlan().build());
        assertThat(border.out(REQUEST.padTo(80)).bytesOn("wan").get(0)).endsWith(REQUEST.bytes());
        border.in(fromPeer(REPLY).padTo(200)).is("lan", REPLY);
    }

    @Test
    void eachListedEndpointGetsACopyWhicheverSideBegan() {
        List<String> endpoints = List.of("2001:db8::2", "2001:db8::3", "2001:db8:9::4");
        border.start(withoutPeers(VXLAN, "2001:db8::1")
                .peer("224.0.0.0/4", endpoints.toArray(String[]::new))
                .peer("198.51.100.7", endpoints.toArray(String[]::new))
                .build());
        border.in(REPLY.inVxlan("2001:db8::2", "2001:db8::1", VNI)).is("lan", REPLY);
        for (Frame frame : List.of(udp(HOST, "239.1.1.1:5000").payload(9), REQUEST)) {
            Border.Outcome sent = border.out(frame);
            assertThat(sent.on("wan")).map(copy -> address(copy.destination())).isEqualTo(endpoints);
            assertThat(sent.bytesOn("wan")).allSatisfy(copy -> assertThat(copy).endsWith(frame.bytes()));
        }
    }

    @Test
    void copiesThatTheBufferCannotHoldAreDroppedAndTheRestAreWhole() {
        String[] endpoints =
                IntStream.range(0, 200).mapToObj(n -> "172.16.0." + n).toArray(String[]::new);
        border.start(withoutPeers(VXLAN, LOCAL)
                .peer("0.0.0.0/0", endpoints)
                .mtu(9000)
                .build());
        Frame jumbo = REQUEST.payload(8000);
        List<byte[]> copies = border.once("lan", jumbo.bytes()).bytesOn("wan");
        assertThat(copies).hasSizeBetween(100, 199);
        assertThat(copies.get(copies.size() - 1)).endsWith(jumbo.bytes());
        assertThat(border.counters().drops(DropReason.BUFFER_FULL)).isEqualTo(200 - copies.size());
    }

    @Test
    void framesThatAreNotIpGoOutOnlyByTheFloodListAndComeInAlways() {
        border.start(vxlan().build());
        border.out(Frame.arp()).isDropped(DropReason.NO_PEER);
        border.in(fromPeer(Frame.arp())).is("lan", Frame.arp());

        border.start(vxlan().flood(PEER, "192.0.2.3").build());
        Border.Outcome sent = border.out(Frame.arp());
        assertThat(sent.on("wan")).map(Dissection::destination).containsExactly(PEER + ":4789", "192.0.2.3:4789");
        assertThat(sent.bytesOn("wan").get(1)).endsWith(Frame.arp().bytes());
        assertThat(border.out(Frame.arp().padTo(1464)).on("wan")).hasSize(2);
        border.out(Frame.arp().padTo(1465)).isDropped(DropReason.TOO_BIG);
        assertThat(border.counters().connectionsCreated()).isZero();
    }

    @Test
    void tunnelsNestToThreeGroupsAndNoFurther() {
        Tunnel outer = tunnel(GENEVE, "2001:db8::1", "2001:db8::2").build();
        border.start(vxlan().build(), outer);
        Dissection sent = border.out(REQUEST).only("wan");
        assertThat(List.of(sent, sent.inner(), sent.inner().inner()))
                .map(Dissection::destination)
                .containsExactly("[2001:db8::2]:6081", PEER + ":4789", SERVER);
        for (Frame inner : List.of(REPLY, udp(SERVER6, HOST6))) {
            border.in(fromPeer(inner).inGeneve("2001:db8::2", "2001:db8::1", VNI))
                    .is("lan", inner);
            border.in(inner.inVxlan(PEER, "192.0.2.9", VNI).inGeneve("2001:db8::2", "2001:db8::1", VNI))
                    .isDropped(DropReason.WRONG_TUNNEL);
        }
        assertThat(border.out(udp(HOST6, SERVER6)).only("wan").inner().inner().source())
                .isEqualTo(HOST6);
        assertThat(border.counters().connectionsCreated()).isEqualTo(2);
        border.out(REQUEST.inVxlan("10.0.0.5", "10.0.0.6", 1)).isDropped(DropReason.TOO_DEEP);
    }

    @Test
    void aHostsOwnTunnelIsRoutedByItsOuterDestination() {
        border.start(withoutPeers(VXLAN, LOCAL)
                .peer("10.0.1.1", PEER)
                .peer("10.0.1.2", "192.0.2.3")
                .build());
        for (String[] route : new String[][] {{"10.0.1.1", PEER}, {"10.0.1.2", "192.0.2.3"}, {"10.0.1.1", PEER}}) {
            Dissection sent =
                    border.out(REQUEST.inGeneve("10.0.0.9", route[0], 1)).only("wan");
            assertThat(address(sent.destination())).isEqualTo(route[1]);
        }
    }

    @Test
    void natWorksInsideTheTunnelAndOutsideIt() {
        border.start(Snat.to("203.0.113.1"), vxlan().build());
        assertThat(border.out(REQUEST).only("wan").inner().source()).isEqualTo("203.0.113.1:40000");
        border.in(fromPeer(udp(SERVER, "203.0.113.1:40000").payload("reply"))).is("lan", REPLY);
        Frame error = Frame.icmpError(
                "198.51.100.254",
                "203.0.113.1",
                11,
                0,
                0,
                udp("203.0.113.1:40000", SERVER).ipBytes());
        assertThat(border.in(fromPeer(error)).only("lan").quote().source()).isEqualTo(HOST);

        border.start(vxlan().build(), Snat.to("203.0.113.1"));
        assertThat(address(border.out(REQUEST).only("wan").source())).isEqualTo("203.0.113.1");
        border.in(REPLY.inVxlan(PEER, "203.0.113.1", VNI)).is("lan", REPLY);
    }

    @Test
    void tenantsWithTheSameAddressesAreKeptApartAndNeighboursNeedNoTunnel() {
        Tunnel blue = Tunnel.builder(VXLAN, 200, LOCAL)
                .macs(OWN_MAC, GATEWAY_MAC)
                .peer("0.0.0.0/0", PEER)
                .build();
        border.startWith(engine -> engine.uplink("wan")
                .port(tenant("lan", "10.0.0.5", VNI).layers(vxlan().build()))
                .port(tenant("next-door", "10.0.0.6", VNI).layers(vxlan().build()))
                .port(tenant("blue", "10.0.0.5", 200).layers(blue)));
        border.in(fromPeer(REPLY)).is("lan", REPLY);
        border.in(REPLY.inVxlan(PEER, LOCAL, 200)).is("blue", REPLY);
        assertThat(border.from("blue", REQUEST.bytes()).only("wan").tunnelId()).isEqualTo(200);
        border.out(udp(HOST, "10.0.0.6:80")).is("next-door", udp(HOST, "10.0.0.6:80"));
    }

    @Test
    void bareIpOnBothSidesGetsAnInnerFrameAndNoOuterOne() {
        border.startWith(engine -> engine.uplink("wan", Link.IP)
                .port(PortPolicy.named("lan").link(Link.IP).layers(vxlan().build())));
        for (int policy = 0; policy < 2; policy++) {
            Dissection sent = Dissection.ofIp(
                    border.from("lan", REQUEST.ipBytes()).bytesOn("wan").get(0));
            assertThat(sent.destination()).isEqualTo(PEER + ":4789");
            assertThat(sent.inner().destination()).isEqualTo(SERVER);
            border.from("wan", fromPeer(REPLY).ipBytes()).is("lan", REPLY.ipBytes());
            border.change(engine -> engine.port("lan").replace(vxlan().build()));
        }
    }

    @Test
    void tooLittleHeadroomIsANamedDrop() {
        border.start(vxlan().build());
        border.headroom(49);
        border.out(REQUEST).isDropped(DropReason.NO_HEADROOM);
        border.headroom(50);
        assertThat(border.out(REQUEST).only("wan").inner().payload()).asString().isEqualTo("request");
        border.headroom(0);
        border.in(fromPeer(REPLY)).is("lan", REPLY);
    }

    @Test
    void theBuilderNamesWhatIsWrong() {
        refuses(() -> Tunnel.builder(TunnelType.GRE, 1, LOCAL), "for GRE, use microcode");
        refuses(() -> Tunnel.builder(VXLAN, 1 << 24, LOCAL), "vni must be 0 to 16777215");
        refuses(() -> Tunnel.builder(VXLAN, 1, LOCAL).build(), "call macs()");
        refuses(() -> vxlan().peer("10.0.0.0/8", "2001:db8::2"), "must be IPv4");
        refuses(() -> vxlan().peer("0.0.0.0/0", PEER), "has a peer already");
        refuses(() -> vxlan().peer("10.0.0.0/8"), "1 to 1024 endpoints");
        refuses(() -> vxlan().flood(PEER, PEER), "listed twice");
        refuses(() -> vxlan().mtu(117).build(), "at least 118");
        refuses(() -> vxlan().option(1, 1, new byte[4]), "only geneve has options");
        refuses(() -> tunnel(GENEVE).option(1, 1, new byte[3]), "multiple of 4");
        refuses(() -> tunnel(GENEVE).option(1, 1, new byte[124]).option(1, 2, new byte[124]), "252 bytes");
    }

    private static void refuses(Runnable call, String message) {
        assertThatIllegalArgumentException().isThrownBy(call::run).withMessageContaining(message);
    }

    private static PortPolicy tenant(String name, String host, int vni) {
        return PortPolicy.named(name)
                .network("net" + vni)
                .owns(Match.any().vni(vni).dst(host));
    }

    private String peerFor(String destination) {
        return address(border.out(udp(HOST, destination + ":1")).only("wan").destination());
    }

    private static String hex(Border.Outcome sent, int from, int bytes) {
        return HexFormat.of().formatHex(sent.bytesOn("wan").get(0), from, from + bytes);
    }

    private static Frame geneve(String header) {
        return geneve(header, REPLY.bytes());
    }

    private static Frame geneve(String header, byte[] inner) {
        HexFormat hex = HexFormat.of();
        return udp(PEER + ":50000", LOCAL + ":6081").payload(hex.parseHex(header + hex.formatHex(inner)));
    }
}
