package io.millrace.policy;

import static io.millrace.policy.Overlay.HOST;
import static io.millrace.policy.Overlay.PEER;
import static io.millrace.policy.Overlay.SERVER;
import static io.millrace.policy.Overlay.fromPeer;
import static io.millrace.policy.Overlay.vxlan;
import static io.millrace.testkit.Frame.udp;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class MirrorTest {
    private static final Mirror TO_TAP = Mirror.to("tap");
    private static final PortPolicy TAP =
            PortPolicy.named("tap").owns(Match.any().dst("192.0.2.99"));
    private static final Snat SNAT = Snat.to("203.0.113.1");
    private static final String OUTSIDE = "203.0.113.1:40000";
    private static final Frame REQUEST = udp(HOST, SERVER).payload("request");
    private static final Frame REPLY = udp(SERVER, HOST).payload("reply");

    @RegisterExtension
    final Border border = new Border();

    @Test
    void bothDirectionsAreCopiedAsTheyAreOnTheLayersPortSide() {
        start(TAP, TO_TAP, SNAT, TO_TAP, vxlan().build());
        Frame translated = udp(OUTSIDE, SERVER).payload("request");
        Frame reply = udp(SERVER, OUTSIDE).payload("reply");
        assertThat(border.out(REQUEST).bytesOn("tap")).containsExactly(REQUEST.bytes(), translated.bytes());
        assertThat(border.in(fromPeer(reply)).bytesOn("tap")).containsExactly(reply.bytes(), REPLY.bytes());
        assertThat(border.counters().connectionsCreated()).isEqualTo(1);
    }

    @Test
    void theFirstPacketIsMatchedWhicheverSideSendsIt() {
        start(TAP, TO_TAP.match(Match.any().dstPort(40000)));
        assertThat(border.in(REPLY).bytesOn("tap")).containsExactly(REPLY.bytes());
        assertThat(border.out(REQUEST).bytesOn("tap")).containsExactly(REQUEST.bytes());
        border.out(udp(HOST, "198.51.100.8:5000")).is("wan", udp(HOST, "198.51.100.8:5000"));
    }

    @Test
    void errorsFragmentsAndFramesThatAreNotIpAreCopiedToo() {
        start(TAP, TO_TAP);
        List<byte[]> pieces = REQUEST.payload(2000).fragments(1500);
        assertThat(border.once("lan", pieces.get(0), pieces.get(1)).bytesOn("tap"))
                .containsExactlyElementsOf(pieces);
        for (Frame frame : List.of(Frame.arp(), Frame.icmpError(SERVER, HOST, 3, 3, 0, REQUEST.ipBytes()))) {
            assertThat(border.in(frame).bytesOn("tap")).containsExactly(frame.bytes());
        }
    }

    @Test
    void aCopyCrossesTheTapsOwnLayersOutward() {
        Acl onlyRequests =
                Acl.builder().out(Acl.Action.DENY, Match.any().srcPort(5000)).build();
        start(TAP.layers(onlyRequests, vxlan().build()), TO_TAP);
        Border.Outcome outcome = border.out(REQUEST);
        assertThat(outcome.bytesOn("wan")).containsExactly(REQUEST.bytes());
        assertThat(outcome.on("tap")).map(Dissection::destination).containsExactly(PEER + ":4789");
        assertThat(outcome.bytesOn("tap").get(0)).endsWith(REQUEST.bytes());
        border.in(REPLY).is("lan", REPLY);
    }

    @Test
    void aCopyDrawsNoAnswer() {
        Acl rejecting =
                Acl.builder().out(Acl.Action.REJECT, Match.any().srcPort(5000)).build();
        start(TAP.layers(rejecting, vxlan().build()), TO_TAP);
        border.out(REQUEST.payload(1472).df()).is("wan", REQUEST.payload(1472).df());
        border.in(REPLY).is("lan", REPLY);
        assertThat(border.counters().generated()).isZero();
        assertThat(border.counters().drops(DropReason.TOO_BIG)).isEqualTo(2);
        assertThat(border.out(REQUEST.payload(1472)).on("tap")).hasSize(2);
    }

    @Test
    void aCopyIsNeverCopied() {
        start(TAP.layers(Mirror.to("lan")), TO_TAP, Mirror.to("lan"));
        assertThat(border.out(REQUEST).sent()).map(Border.Sent::port).containsExactly("wan", "tap", "lan");
    }

    @Test
    void aCopyTakesTheLinkOfItsPortWhichMayBeTheUplink() {
        start(TAP.link(Link.IP), TO_TAP, Mirror.to("wan"));
        Border.Outcome outcome = border.in(REPLY);
        assertThat(outcome.bytesOn("tap")).containsExactly(REPLY.ipBytes());
        assertThat(outcome.bytesOn("wan")).containsExactly(REPLY.bytes());
    }

    @Test
    void withoutItsPortTheCopyIsANamedDropAndTheOriginalGoesOn() {
        start(TAP, TO_TAP);
        border.out(REQUEST);
        border.change(engine -> engine.port("tap").remove());
        border.out(REQUEST).is("wan", REQUEST);
        border.out(udp("10.0.0.6:1", SERVER)).is("wan", udp("10.0.0.6:1", SERVER));
        assertThat(border.counters().drops(DropReason.UNKNOWN_PORT)).isEqualTo(4);
    }

    @Test
    void aFullBufferDropsOnlyCopies() {
        start(TAP, TO_TAP);
        byte[][] burst = new byte[20][];
        Arrays.fill(burst, REQUEST.payload(60_000).bytes());
        Border.Outcome outcome = border.once("lan", burst);
        assertThat(outcome.bytesOn("wan")).hasSize(20);
        assertThat(border.counters().drops(DropReason.BUFFER_FULL))
                .isPositive()
                .isEqualTo(20 - outcome.bytesOn("tap").size());
    }

    private void start(PortPolicy tap, Layer... layers) {
        border.startWith(engine -> engine.uplink("wan").port("lan", layers).port(tap));
    }
}
