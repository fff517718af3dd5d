package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.CapturedPacket.Point;
import io.millrace.testkit.Frame;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CaptureTest extends Rig {
    private static final Layer NAT = decision -> decision.setSource(Address.of("203.0.113.1"));

    private long stopwatch;

    @Test
    void aPacketIsSeenAsItArrivesAndAsItLeavesWithItsTrace() {
        start(NAT);
        Capture capture = open(CaptureFilter.at(Point.values()));
        Fate first = out(REQUEST);
        out(REQUEST);

        List<CapturedPacket> seen = drain(capture);

        assertThat(seen)
                .extracting(packet -> packet.point() + " " + packet.port())
                .containsExactly("INGRESS lan", "EGRESS wan", "INGRESS lan", "EGRESS wan");
        assertThat(seen.get(0).bytes()).isEqualTo(REQUEST.bytes());
        assertThat(seen.get(1).bytes()).isEqualTo(first.bytes());
        assertThat(seen.get(1).timeNanos()).isEqualTo(now);
        assertThat(seen.get(1).trace().lines())
                .containsExactly(
                        "from lan, forwarded to wan; slow path",
                        "lan out, layer 1 (custom): makes it udp 203.0.113.1:40000 > 198.51.100.7:80",
                        "ipv4.src 10.0.0.5 -> 203.0.113.1",
                        "burst of 1: parse 10 ns, look up 10 ns, track and act 10 ns");
        assertThat(seen.get(3).trace()).contains("L2 hit", "ipv4.src").doesNotContain("layer");
    }

    @Test
    void aPortsDropsIncludeWhatItsLayersRefusedComingIn() {
        start(DENY_IN);
        Capture capture = open(CaptureFilter.at(Point.DROP).port("lan"));
        in(REPLY);
        send("wan", new byte[3]);
        out(REQUEST);

        assertThat(drain(capture)).singleElement().satisfies(packet -> {
            assertThat(packet.bytes()).isEqualTo(REPLY.bytes());
            assertThat(packet.trace()).startsWith("from wan, dropped: denied");
        });
    }

    @Test
    void whatTheEngineMakesIsSeenAsItLeaves() {
        start(Decision::reject);
        Capture capture = open(CaptureFilter.at(Point.EGRESS));
        out(Frame.tcp(CLIENT, SERVER).flags("S"));
        byte[] reset = poll().get(0).bytes();

        assertThat(drain(capture))
                .singleElement()
                .extracting(CapturedPacket::bytes)
                .isEqualTo(reset);
    }

    @Test
    void aMatchAndASampleSelect() {
        start();
        Capture capture = open(
                CaptureFilter.at(Point.INGRESS).match(Match.any().srcPort(80)).oneIn(3));
        for (int i = 0; i < 7; i++) {
            out(REQUEST);
            in(REPLY.payload(i));
        }

        assertThat(drain(capture))
                .extracting(packet -> packet.wireLength() - 42)
                .containsExactly(0, 3, 6);
    }

    @Test
    void aReaderThatFallsBehindMissesPacketsAndHoldsUpNone() {
        start();
        Capture capture = open(CaptureFilter.at(Point.INGRESS));
        IntStream.range(0, 1030).forEach(i -> out(REQUEST).leaves("wan"));
        capture.close();
        out(REQUEST);

        assertThat(capture.missed()).isEqualTo(6);
        assertThat(drain(capture)).hasSize(1024);
    }

    @Test
    void aLongPacketIsCutAndKeepsItsLength() {
        start();
        Capture capture = open(CaptureFilter.at(Point.EGRESS));
        out(REQUEST.payload(20_000));

        CapturedPacket packet = capture.poll();
        assertThat(packet.bytes()).hasSize(CapturedPacket.MAX_BYTES);
        assertThat(packet.wireLength()).isEqualTo(20_042);
    }

    @Test
    void aFifthCaptureAndAnUnknownPortAreRefused() {
        start();
        CaptureFilter drops = CaptureFilter.at(Point.DROP);
        assertThatThrownBy(() -> open(drops.port("dmz"))).hasMessageContaining("no port is named");
        List<Capture> four = Stream.generate(() -> open(drops)).limit(4).toList();
        assertThatThrownBy(() -> open(drops)).hasMessageContaining("4 captures");
        four.get(0).close();
        open(drops).close();
    }

    private Capture open(CaptureFilter filter) {
        return engine.capture(filter, () -> stopwatch += 10);
    }

    private static List<CapturedPacket> drain(Capture capture) {
        return Stream.generate(capture::poll).takeWhile(Objects::nonNull).toList();
    }
}
