package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.tcp.TcpState;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class TcpTest extends Rig {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFinAfterManyHitsIsInTheWindow(boolean fastPath) {
        start(builder().fastPath(fastPath).port(PortPolicy.named("lan").strictTcp(true)));
        establish(CLIENT);
        long seq = 101;
        for (int i = 0; i < 200; i++, seq += 1000) {
            out(data(CLIENT).seq(seq).payload(1000)).leaves("wan");
            in(Frame.tcp(SERVER, CLIENT).seq(501).ack(seq + 1000)).leaves("lan");
        }
        out(data(CLIENT).flags("FA").seq(seq)).leaves("wan");
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.HALF_CLOSED);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aSegmentOutOfTheWindowChangesNoStateAndOnlyAStrictPortDropsIt(boolean strict) {
        start(builder().port(PortPolicy.named("lan").strictTcp(strict)));
        establish(CLIENT);
        for (String flags : List.of("A", "FA", "R")) {
            out(data(CLIENT).flags(flags).seq(900_000_000)).isDropped(strict ? DropReason.OUT_OF_WINDOW : null);
        }
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.ESTABLISHED);
        out(data(CLIENT).payload(10)).leaves("wan");
    }

    @Test
    void aFragmentOutOfTheWindowOpensNoWayForABlindReset() {
        start();
        establish(CLIENT);
        send("lan", data(CLIENT).seq(900_000_000).payload(300).fragments(120).get(0))
                .leaves("wan");
        out(data(CLIENT).flags("FA").seq(900_000_000)).leaves("wan");
        out(data(CLIENT).flags("R").seq(900_000_001)).leaves("wan");
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.ESTABLISHED);
    }

    @Test
    void aConnectionMetMidStreamIsJudgedAsNewAndHasNoWindow() {
        start(builder().port(PortPolicy.named("lan").layers(DENY_IN).strictTcp(true)));
        in(Frame.tcp(SERVER, CLIENT)).isDropped(DropReason.DENIED);
        out(data(CLIENT)).leaves("wan");
        in(Frame.tcp(SERVER, CLIENT).seq(501).ack(101)).leaves("lan");
        out(data(CLIENT).seq(900_000_000)).leaves("wan");
    }

    @Test
    void aSynOnAClosedConnectionStartsTheNext() {
        start(builder().port(PortPolicy.named("lan").strictTcp(true)));
        establishAndClose(CLIENT);
        in(Frame.tcp(SERVER, CLIENT).flags("S").seq(77_000_000)).leaves("lan");

        assertThat(ends).containsExactly(EndReason.REUSED);
        assertThat(connections(c -> c.client() + " " + c.tcpState() + " " + c.isOutbound()))
                .containsExactly(SERVER + " SYN_SENT false");
    }

    @ParameterizedTest
    @ValueSource(strings = {"S", "SF"})
    void aSynTheOtherWayAfterAResetIsJudged(String flags) {
        start(builder().port(PortPolicy.named("lan").layers(DENY_IN)));
        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(100)).leaves("wan");
        in(Frame.tcp(SERVER, CLIENT).flags("RA").ack(101)).leaves("lan");
        in(Frame.tcp(SERVER, CLIENT).flags(flags).seq(77_000_000)).isDropped(DropReason.DENIED);
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.RESET);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aSynTheOtherWayOnAnOpenConnectionIsJudgedAndWipesNothing(boolean denyIn) {
        start(builder().port(PortPolicy.named("lan").layers(denyIn ? List.of(DENY_IN) : List.of())));
        establish(client(1));
        establish(client(2));
        out(data(client(2)).flags("FA"));
        out(data(client(3)));
        out(data(client(4)).flags("SA"));
        List<TcpState> states = connections(Connection::tcpState);
        for (int i = 1; i <= 4; i++) {
            in(Frame.tcp(SERVER, client(i)).flags("S").seq(77_000_000)).isDropped(denyIn ? DropReason.DENIED : null);
        }
        assertThat(connections(Connection::tcpState)).isEqualTo(states);
        assertThat(ends).isEmpty();
    }

    @Test
    void aSimultaneousOpenCrossesAFilter() {
        start(builder().port(PortPolicy.named("lan").layers(DENY_IN).strictTcp(true)));
        out(data(CLIENT).flags("S").seq(100)).leaves("wan");
        in(Frame.tcp(SERVER, CLIENT).flags("S").seq(500)).leaves("lan");
        out(data(CLIENT).flags("SA").seq(100)).leaves("wan");
        in(Frame.tcp(SERVER, CLIENT).flags("SA").seq(500).ack(101)).leaves("lan");
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.ESTABLISHED);
    }

    @Test
    void aFragmentedSegmentLeavesTheWindowEnforced() {
        start(builder().port(PortPolicy.named("lan").strictTcp(true)));
        establish(CLIENT);
        data(CLIENT)
                .payload(300)
                .fragments(120)
                .forEach(fragment -> send("lan", fragment).leaves("wan"));
        in(Frame.tcp(SERVER, CLIENT).seq(501).ack(401)).leaves("lan");
        out(data(CLIENT).seq(900_000_000)).isDropped(DropReason.OUT_OF_WINDOW);
        out(data(CLIENT).seq(401).payload(10)).leaves("wan");
    }

    @Test
    void theSenderOfAFirstSynAckIsTheServer() {
        start();
        in(Frame.tcp(SERVER, CLIENT).flags("SA"));
        assertThat(connections(c -> c.server() + " " + c.serverPackets())).containsExactly(SERVER + " 1");
    }

    @Test
    void aRejectedSegmentIsAnsweredWithTheResetThatItsSenderAccepts() {
        start(Decision::reject);
        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(100).padTo(60)).isDropped(DropReason.REJECTED);
        in(Frame.tcp(SERVER, CLIENT).seq(500).ack(77)).isDropped(DropReason.REJECTED);
        out(data(CLIENT).flags("R")).isDropped(DropReason.REJECTED);

        List<Fate> answers = poll();
        assertThat(answers).hasSize(2);
        assertThat(describe(answers.get(0).leaves("lan"))).isEqualTo(SERVER + " > " + CLIENT + " RA 0 101");
        assertThat(describe(answers.get(1).leaves("wan"))).isEqualTo(CLIENT + " > " + SERVER + " R 77 0");
    }

    @ParameterizedTest
    @EnumSource(names = {"EXPIRED", "REVOKED", "REMOVED"})
    void onRequestBothEndsAreResetAtTheirExactNumbers(EndReason reason) {
        start(builder().port(PortPolicy.named("lan").resetOnEnd(true)));
        establish(CLIENT);
        out(data(CLIENT).payload(20));
        switch (reason) {
            case EXPIRED -> pass(7441);
            case REMOVED -> worker.remove(connections(Connection::handle).get(0), now);
            default -> {
                engine.port("lan").replace(DENY);
                out(data(CLIENT).seq(121).payload(5)).isDropped(DropReason.DENIED);
            }
        }

        List<Fate> resets = poll();
        assertThat(ends).containsExactly(reason);
        assertThat(resets).hasSize(2);
        assertThat(describe(resets.get(0).leaves("wan"))).isEqualTo(CLIENT + " > " + SERVER + " RA 121 501");
        assertThat(describe(resets.get(1).leaves("lan"))).isEqualTo(SERVER + " > " + CLIENT + " RA 501 121");
    }

    @Test
    void noResetFollowsAClosedConnectionOrUdp() {
        start(builder().port(PortPolicy.named("lan").resetOnEnd(true)));
        establishAndClose(CLIENT);
        out(REQUEST);
        pass(241);
        assertThat(poll()).isEmpty();
        assertThat(ends).hasSize(2);
    }

    @Test
    void aMassExpiryLosesNoReset() {
        start(builder().maxConnections(10_000).port(PortPolicy.named("lan").resetOnEnd(true)));
        Burst burst = new Burst();
        for (int i = 0; i < 10_000; i++) {
            worker.process(add(burst.clear(), "lan", data(client(i))), now);
        }
        pass(7441);
        assertThat(poll().size()).isEqualTo(20_000);
    }

    private static String describe(Dissection tcp) {
        return "%s > %s %s %d %d".formatted(tcp.source(), tcp.destination(), tcp.flags(), tcp.seq(), tcp.ack());
    }
}
