package io.millrace.policy;

import static io.millrace.parser.TunnelType.GENEVE;
import static io.millrace.parser.TunnelType.VXLAN;
import static io.millrace.policy.Overlay.LOCAL;
import static io.millrace.policy.Overlay.PEER;
import static io.millrace.policy.Overlay.VNI;
import static io.millrace.policy.Overlay.fromPeer;
import static io.millrace.policy.Overlay.tunnel;
import static io.millrace.policy.Overlay.vxlan;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a tunnel learns from the underlay's "too big". */
class PathMtuTest extends Gateway {
    private static final String ROUTER = "192.0.2.254";
    private static final int WHOLE = 520;

    @ParameterizedTest
    @CsvSource({
        "VXLAN, 192.0.2.1, 520, 1350",
        "VXLAN, 192.0.2.1, 28, 1350",
        "VXLAN, 2001:db8::1, 520, 1330",
        "GENEVE, 192.0.2.1, 36, 1350",
        "GENEVE, 2001:db8::1, 48, 1330",
        "NVGRE, 192.0.2.1, 28, 1358",
        "NVGRE, 2001:db8::1, 520, 1338"
    })
    void openAndNewConnectionsHearWhatNowFits(TunnelType type, String local, int quotedBytes, int room) {
        start(tunnel(type, local, local + "1").build());
        byte[] outer = sent(REQUEST);
        in(tooBig(local, 1400, outer, quotedBytes)).isDropped(DropReason.TOO_BIG);
        assertThat(room(REQUEST)).isEqualTo(room);
        assertThat(room(Frame.udp(client(1), SERVER))).isEqualTo(room);
        assertThat(engine.counters().connectionsCreated()).isEqualTo(2);
    }

    @Test
    void onlyThatPathShrinksForEveryPortThoughNoneOwnsTheError() {
        start(builder()
                .port(PortPolicy.named("lan")
                        .owns(Match.any().vni(VNI))
                        .layers(vxlan().peer("10.9.0.0/16", "192.0.2.9").build()))
                .port(PortPolicy.named("other")
                        .owns(Match.any().vni(7))
                        .layers(Tunnel.builder(VXLAN, 7, LOCAL)
                                .macs(Overlay.OWN_MAC, Overlay.GATEWAY_MAC)
                                .peer("0.0.0.0/0", PEER)
                                .build())));
        in(fromPeer(REPLY)).leaves("lan");
        in(tooBig(LOCAL, 1400, REQUEST.inVxlan(LOCAL, PEER, 7).ipBytes(), WHOLE));
        assertThat(room(REQUEST)).isEqualTo(1350);
        assertThat(room(Frame.udp(CLIENT, "10.9.0.1:80"))).isEqualTo(1450);
    }

    @Test
    void whatIsOutOfBoundsOrWasNeverSentTeachesNothing() {
        start(vxlan().build());
        byte[] outer = sent(REQUEST);
        List.of(
                        tooBig(LOCAL, 575, outer, WHOLE),
                        tooBig(LOCAL, 0, outer, WHOLE),
                        tooBig(LOCAL, 9000, outer, WHOLE),
                        Frame.icmpError(ROUTER, LOCAL, 3, 1, 1400, outer),
                        tooBig(
                                LOCAL,
                                1400,
                                REQUEST.inVxlan(LOCAL, PEER, VNI + 1).ipBytes(),
                                WHOLE),
                        tooBig(LOCAL, 1400, REQUEST.inGeneve(LOCAL, PEER, VNI).ipBytes(), WHOLE),
                        tooBig(
                                LOCAL,
                                1400,
                                Frame.udp(LOCAL + ":5", PEER + ":53").ipBytes(),
                                WHOLE),
                        tooBig(
                                LOCAL,
                                1400,
                                REQUEST.inVxlan(LOCAL, "192.0.2.66", VNI).ipBytes(),
                                WHOLE),
                        tooBig("192.0.2.66", 1400, outer, WHOLE))
                .forEach(error -> in(error).isDropped(DropReason.WRONG_TUNNEL));
        worker.explain(engine.port("wan"), tooBig(LOCAL, 1400, outer, WHOLE).buffer(), now);
        assertThat(room(REQUEST)).isEqualTo(1450);
        assertThat(engine.metrics()).noneMatch(metric -> metric.name().equals("path_mtus_learnt"));
    }

    @Test
    void aPathOnlyShrinksOutlivesAReloadAndIsForgottenAfterTenMinutes() {
        start(vxlan().build());
        byte[] outer = sent(REQUEST);
        List.of(1400, 1300, 1450).forEach(mtu -> in(tooBig(LOCAL, mtu, outer, WHOLE)));
        replace(vxlan().build());
        for (int minute = 0; minute < 10; minute++) {
            assertThat(room(REQUEST)).isEqualTo(1250);
            pass(61);
        }
        out(REQUEST);
        assertThat(room(REQUEST)).isEqualTo(1450);
        assertThat(engine.counters().connectionsCreated()).isOne();
    }

    @Test
    void aStreamOfErrorsRevalidatesAtALimitedRateAndLosesNoLesson() {
        start(vxlan().build());
        byte[] outer = sent(REQUEST);
        for (int mtu = 1499; mtu >= 1400; mtu--) {
            in(tooBig(LOCAL, mtu, outer, WHOLE));
            out(REQUEST);
        }
        assertThat(engine.counters().slowPath()).isEqualTo(1 + 100 + 8);
        pass(5);
        in(tooBig(LOCAL, 1400, outer, WHOLE));
        assertThat(room(REQUEST)).isEqualTo(1350);
    }

    @Test
    void synsAreClampedToThePath() {
        start(vxlan().clampMss(true).build());
        in(tooBig(LOCAL, 1400, sent(REQUEST), WHOLE));
        Frame syn = Frame.tcp(CLIENT, SERVER).flags("S").tcpOptions(new byte[] {2, 4, 0x23, 0});
        assertThat(out(syn).leaves("wan").inner().tcpOptions()).containsExactly(2, 4, 1310 >> 8, 1310 & 0xff);
    }

    @Test
    void anInnerTunnelFitsWhatEitherLearns() {
        start(tunnel(GENEVE, "172.16.0.1", "172.16.0.2").build(), vxlan().build());
        Frame middle = REQUEST.inGeneve("172.16.0.1", "172.16.0.2", VNI);
        in(tooBig(LOCAL, 1400, middle.inVxlan(LOCAL, PEER, VNI).ipBytes(), WHOLE));
        assertThat(room(REQUEST)).isEqualTo(1300);
        in(fromPeer(tooBig("172.16.0.1", 1200, middle.ipBytes(), WHOLE))).isDropped(DropReason.TOO_BIG);
        assertThat(room(REQUEST)).isEqualTo(1150);
    }

    /** The outer IP packet. */
    private byte[] sent(Frame inner) {
        byte[] frame = out(inner.df().payload(1000)).bytes();
        return Arrays.copyOfRange(frame, 14, frame.length);
    }

    /** The size that the sender is told of, which must then pass. */
    private int room(Frame udp) {
        out(udp.df().payload(1472)).isDropped(DropReason.TOO_BIG);
        int room = poll().get(0).leaves("lan").restOfHeader();
        out(udp.df().payload(room - 28)).leaves("wan");
        return room;
    }

    private static Frame tooBig(String to, int mtu, byte[] packet, int quotedBytes) {
        byte[] quote = Arrays.copyOf(packet, Math.min(packet.length, quotedBytes));
        return to.contains(":")
                ? Frame.icmpError("2001:db8::fe", to, 2, 0, mtu, quote)
                : Frame.icmpError(ROUTER, to, 3, 4, mtu, quote);
    }
}
