package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Explanation;
import io.millrace.engine.Explanation.Change;
import io.millrace.engine.Explanation.Lookup;
import io.millrace.engine.Explanation.Ruling;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import io.millrace.tcp.TcpState;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class ExplainTest extends Gateway {
    private static final Acl FILTER = Acl.builder()
            .out(Acl.Action.ALLOW, Match.any().dstPort(80))
            .out(Acl.Action.REJECT, Match.any())
            .build();

    @Test
    void aFirstPacketShowsEachLayersAnswerAndTakesNoNatPort() {
        start(FILTER, Snat.to(POOL));

        Explanation told = explain("lan", REQUEST);

        assertThat(told.lookup()).isEqualTo(Lookup.MISS);
        assertThat(told.rulings())
                .containsExactly(
                        new Ruling("lan", true, 1, "acl", 1, "passes it"),
                        new Ruling("lan", true, 2, "snat", 0, "makes it udp 203.0.113.1:40000 > 198.51.100.7:80"));
        assertThat(told.changes()).containsExactly(new Change("ipv4.src", "10.0.0.5", POOL));
        assertThat(told.program()).contains("operands cb0071019c40", "set ipv4.src $0");
        assertThat(told.egress()).contains(engine.port("wan"));
        assertThat(open()).isZero();
        assertThat(out(Frame.udp(client(1), SERVER)).leaves("wan").source()).isEqualTo(POOL + ":40000");
    }

    @Test
    void aRefusalNamesItsRuleAndSendsNothing() {
        start(FILTER);

        Explanation told = explain("lan", Frame.tcp(CLIENT, "198.51.100.7:25").flags("S"));

        assertThat(told.dropReason()).contains(DropReason.REJECTED);
        assertThat(told.toString()).contains("flags S", "lan out, layer 1 (acl), rule 2: drops it, as rejected");
        assertThat(poll()).isEmpty();
    }

    @Test
    void theLookupFollowsAConnectionThroughItsLife() {
        start(FILTER);
        out(REQUEST);
        assertThat(explain("lan", REQUEST).lookup()).isEqualTo(Lookup.L2);
        assertThat(explain("wan", REPLY).lookup()).isEqualTo(Lookup.NEW_FLOW);
        out(REQUEST);
        assertThat(explain("lan", REQUEST).lookup()).isEqualTo(Lookup.L1);
        assertThat(explain("lan", REQUEST).connection().orElseThrow().clientPackets())
                .isEqualTo(2);

        replace(Acl.denyAll());
        assertThat(explain("wan", REPLY).lookup()).isEqualTo(Lookup.STALE);
        assertThat(explain("wan", REPLY).dropReason()).contains(DropReason.DENIED);
        assertThat(open()).isOne();

        pass(121);
        assertThat(explain("lan", REQUEST).toString()).contains("miss", "idle past its timeout");
    }

    @Test
    void aSegmentOutsideTheWindowIsToldWhatWasExpected() {
        start(builder().port(PortPolicy.named("lan").strictTcp(true)));
        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(100));
        in(Frame.tcp(SERVER, CLIENT).flags("SA").seq(500).ack(101));
        out(Frame.tcp(CLIENT, SERVER).seq(101).ack(501));
        Frame wild = Frame.tcp(CLIENT, SERVER).seq(900_000_000).ack(501);
        out(wild).isDropped(DropReason.OUT_OF_WINDOW);

        assertThat(explain("lan", wild).toString())
                .contains("seq 101 and ack 501 come next", "last drop: out-of-window", "dropped: out-of-window");
        assertThat(explain("lan", Frame.tcp(CLIENT, SERVER).flags("R").seq(101)).notes())
                .contains("its connection becomes reset");
        assertThat(worker.next(new ConnectionCursor()).tcpState()).isEqualTo(TcpState.ESTABLISHED);
    }

    @Test
    void aMeterIsNamedAndNotCharged() {
        start(Meter.out(8, 28));
        assertThat(explain("lan", REQUEST).notes()).anyMatch(note -> note.contains("meters"));
        out(REQUEST).leaves("wan");
        out(REQUEST).isDropped(DropReason.METERED);
    }

    @Test
    void aLayerKnowsADryRunAndItsFailureIsToldAndNotCounted() {
        start(decision -> {
            throw new IllegalStateException(decision.isDryRun() ? "dry\u001b[2J" : "real");
        });

        assertThat(explain("lan", REQUEST).toString()).contains("layer 1 (custom)", "IllegalStateException: dry?[2J");
        assertThat(engine.counters().errors()).isZero();
    }

    @Test
    void aMalformedPacketSaysWhy() {
        start();

        Explanation told = worker.explain(engine.port("lan"), ByteBuffer.wrap(REQUEST.bytes(), 0, 20), now);

        assertThat(told.lookup()).isEqualTo(Lookup.NONE);
        assertThat(told.groups()).last().isEqualTo("malformed: truncated-ip");
    }

    private Explanation explain(String port, Frame frame) {
        return worker.explain(engine.port(port), ByteBuffer.wrap(frame.bytes()), now);
    }
}
