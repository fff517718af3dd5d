package io.millrace.policy;

import static io.millrace.parser.TunnelType.GENEVE;
import static io.millrace.parser.TunnelType.VXLAN;
import static io.millrace.policy.Overlay.HOST;
import static io.millrace.policy.Overlay.HOST6;
import static io.millrace.policy.Overlay.LOCAL;
import static io.millrace.policy.Overlay.PEER;
import static io.millrace.policy.Overlay.SERVER;
import static io.millrace.policy.Overlay.SERVER6;
import static io.millrace.policy.Overlay.address;
import static io.millrace.policy.Overlay.fromPeer;
import static io.millrace.policy.Overlay.tunnel;
import static io.millrace.policy.Overlay.vxlan;
import static io.millrace.policy.Overlay.withoutPeers;
import static io.millrace.testkit.Frame.tcp;
import static io.millrace.testkit.Frame.udp;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Match;
import io.millrace.parser.TunnelType;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TunnelMtuTest {
    @RegisterExtension
    final Border border = new Border();

    @ParameterizedTest
    @CsvSource({
        "VXLAN, 192.0.2.1, 0, 1450",
        "VXLAN, 192.0.2.1, 2, 1442",
        "VXLAN, 2001:db8::1, 0, 1430",
        "GENEVE, 192.0.2.1, 1, 1446",
        "NVGRE, 192.0.2.1, 2, 1458"
    })
    void whatFillsTheMtuPassesAndOneByteMoreIsReported(TunnelType type, String local, int tags, int room) {
        border.start(tunnel(type, local, local + "1").build());
        assertFits(Arrays.copyOf(new int[] {7, 8}, tags), room, 1500);
    }

    @Test
    void geneveOptionsTakeRoom() {
        border.start(tunnel(GENEVE).option(1, 1, new byte[8]).mtu(1400).build());
        assertFits(new int[0], 1338, 1400);
    }

    @ParameterizedTest
    @CsvSource({"1500, 1500, 1380, 1500", "9000, 1500, 1380, 1500", "1400, 9000, 1350, 1470"})
    void stackedTunnelsReportWhatFitsThemAll(int innerMtu, int outerMtu, int room, int wireBytes) {
        border.start(
                vxlan().mtu(innerMtu).build(),
                tunnel(GENEVE, "2001:db8::1", "2001:db8::2").mtu(outerMtu).build());
        assertFits(new int[0], room, wireBytes);
    }

    @Test
    void stackedTunnelsSplitAndClampTheInnermostPacket() {
        border.start(
                vxlan().build(),
                tunnel(GENEVE, "172.16.0.1", "172.16.0.2").clampMss(true).build());
        Frame large = udp(HOST, SERVER).payload(1400);
        List<Dissection> pieces = border.out(large).on("wan");
        assertThat(pieces).hasSize(2);
        assertThat(joined(pieces.stream().map(piece -> piece.inner().inner()).toList()))
                .isEqualTo(payloadOf(large));
        assertThat(mss(border.out(syn(HOST, SERVER, "S", 1460))
                        .only("wan")
                        .inner()
                        .inner()))
                .isEqualTo(1360);
    }

    @Test
    void theErrorQuotesThePacketAsItWasBeforeNat() {
        border.start(Snat.to("203.0.113.1").ports(61000, 61000), vxlan().build());
        Frame large = udp(HOST, SERVER).payload(1472).df();
        Dissection error = border.out(large).only("lan");
        assertThat(error.destination()).isEqualTo("10.0.0.5");
        assertThat(error.payload()).isEqualTo(Arrays.copyOf(large.ipBytes(), 576 - 28));
    }

    @Test
    void aReplyToAnInboundConnectionIsReportedToo() {
        border.start(vxlan().build());
        border.in(fromPeer(udp(SERVER, HOST)));
        assertThat(border.out(udp(HOST, SERVER).payload(1472).df()).only("lan").restOfHeader())
                .isEqualTo(1450);
    }

    @Test
    void withoutDfThePacketIsSplitBeforeItIsWrappedOrCopied() {
        border.start(withoutPeers(VXLAN, LOCAL)
                .peer("0.0.0.0/0", PEER, "192.0.2.3")
                .mtu(600)
                .build());
        Frame large = udp(HOST, SERVER).payload(1400);
        Border.Outcome sent = border.out(large);
        assertThat(sent.bytesOn("wan")).hasSize(6).allMatch(frame -> frame.length <= 14 + 600);
        for (String peer : List.of(PEER, "192.0.2.3")) {
            List<Dissection> pieces = sent.on("wan").stream()
                    .filter(outer -> address(outer.destination()).equals(peer))
                    .toList();
            assertThat(pieces)
                    .allMatch(Dissection::df)
                    .map(Dissection::source)
                    .containsOnly(pieces.get(0).source());
            assertThat(joined(pieces.stream().map(Dissection::inner).toList())).isEqualTo(payloadOf(large));
        }
    }

    @Test
    void aNarrowTunnelAsksNoLessThan1280OfIpv6AndSplitsThatMuch() {
        border.start(Snat.to("2001:db8:1::1"), vxlan().mtu(1050).build());
        Frame over = udp(HOST6, SERVER6).payload(1233);
        assertThat(border.out(over).answer("lan", over)).endsWith(" 2/0 1280");

        List<byte[]> pieces = border.out(over.payload(1232)).bytesOn("wan").stream()
                .map(frame -> Arrays.copyOfRange(frame, 50, frame.length))
                .toList();
        int id = ByteBuffer.wrap(pieces.get(0)).getInt(14 + 40 + 4);
        assertThat(pieces)
                .containsExactlyElementsOf(udp("[2001:db8:1::1]:40000", SERVER6)
                        .payload(1232)
                        .id(id)
                        .fragments(1000));
    }

    @Test
    void theEnginesOwnErrorIsShortenedToFitATunnel() {
        border.start(
                Acl.builder().in(Acl.Action.REJECT, Match.any()).build(),
                vxlan().mtu(500).build());
        for (Frame frame : List.of(udp(SERVER, HOST), udp(SERVER6, HOST6))) {
            Border.Outcome outcome = border.in(fromPeer(frame.payload(1300)));
            assertThat(outcome.bytesOn("wan").get(0)).hasSize(14 + 500);
            assertThat(frame.payload(1300).ipBytes())
                    .startsWith(outcome.only("wan").inner().payload());
        }
    }

    @Test
    void fragmentsCrossInAnyOrder() {
        border.start(vxlan().build());
        List<byte[]> pieces = udp(HOST6, SERVER6).payload(2000).fragments(1280);
        assertThat(border.once("lan", pieces.get(1)).sent()).isEmpty();
        List<byte[]> sent = border.once("lan", pieces.get(0)).bytesOn("wan");
        assertThat(sent)
                .map(frame -> Arrays.copyOfRange(frame, 50, frame.length))
                .containsExactlyElementsOf(pieces);
    }

    @Test
    void errorsAreRateLimited() {
        border.start(vxlan().build());
        byte[][] burst = new byte[64][];
        Arrays.fill(burst, udp(HOST, SERVER).payload(1472).df().bytes());
        assertThat(border.once("lan", burst).on("lan")).hasSize(50);
        assertThat(border.counters().rateLimited()).isEqualTo(14);
    }

    @Test
    void synsAreClampedBothWaysWhicheverSideBegins() {
        border.start(vxlan().clampMss(true).build());
        assertThat(mss(border.out(syn(HOST, SERVER, "S", 1460)).only("wan").inner()))
                .isEqualTo(1410);
        assertThat(mss(border.in(fromPeer(syn(SERVER, HOST, "SA", 8960))).only("lan")))
                .isEqualTo(1410);
        assertThat(mss(border.in(fromPeer(syn(SERVER6, HOST6, "S", 1440))).only("lan")))
                .isEqualTo(1390);
        assertThat(mss(border.out(syn(HOST6, SERVER6, "SA", 1440)).only("wan").inner()))
                .isEqualTo(1390);
        assertThat(mss(border.out(syn("10.0.0.6:1", SERVER, "S", 1200))
                        .only("wan")
                        .inner()))
                .isEqualTo(1200);

        border.start(vxlan().build());
        assertThat(mss(border.out(syn(HOST, SERVER, "S", 1460)).only("wan").inner()))
                .isEqualTo(1460);
    }

    private void assertFits(int[] tags, int room, int wireBytes) {
        for (boolean v4 : new boolean[] {true, false}) {
            Frame frame = (v4 ? udp(HOST, SERVER) : udp(HOST6, SERVER6)).df().vlans(tags);
            int data = room - (v4 ? 28 : 48);
            assertThat(border.out(frame.payload(data)).bytesOn("wan").get(0)).hasSize(14 + wireBytes);

            Border.Outcome outcome = border.out(frame.payload(data + 1));
            Dissection error = outcome.only("lan");
            assertThat(outcome.drop()).isEqualTo("too-big");
            assertThat(List.of(error.icmpType(), error.icmpCode(), error.restOfHeader()))
                    .isEqualTo(v4 ? List.of(3, 4, room) : List.of(2, 0, room));
            assertThat(error.vlans()).hasSize(tags.length);
            assertThat(frame.payload(data + 1).ipBytes()).startsWith(error.payload());
        }
    }

    private static Frame syn(String source, String destination, String flags, int mss) {
        return tcp(source, destination).flags(flags).ack(1).tcpOptions(new byte[] {2, 4, (byte) (mss >> 8), (byte) mss
        });
    }

    private static int mss(Dissection segment) {
        return ByteBuffer.wrap(segment.tcpOptions()).getChar(2);
    }

    private static byte[] payloadOf(Frame frame) {
        return Dissection.of(frame.bytes()).payload();
    }

    private static byte[] joined(List<Dissection> pieces) {
        var whole = new ByteArrayOutputStream();
        pieces.forEach(piece -> whole.writeBytes(piece.payload()));
        return whole.toByteArray();
    }
}
