package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Connection;
import io.millrace.engine.PortPolicy;
import io.millrace.tcp.TcpState;
import io.millrace.testkit.Frame;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class OneWayTcpTest extends Gateway {
    private static final Frame SYN = Frame.tcp(CLIENT, SERVER).flags("S").seq(1000);
    private static final Frame ACK =
            Frame.tcp(CLIENT, SERVER).flags("A").seq(1001).ack(7001);
    private static final Frame SYN_ACK =
            Frame.tcp(SERVER, CLIENT).flags("SA").seq(7000).ack(1001);
    private static final Frame ANSWER =
            Frame.tcp(SERVER, CLIENT).flags("A").seq(7001).ack(1001);

    @BeforeEach
    void startOneWay() {
        start(builder().port(PortPolicy.named("lan").oneWayTcp(true)));
    }

    @Test
    void onlyAnAckThatFollowsTheSynEstablishes() {
        out(SYN);
        out(ACK.seq(500_000)).leaves("wan");
        assertState(TcpState.SYN_SENT);
        out(ACK);
        assertState(TcpState.ESTABLISHED);
        pass(7000);
        assertState(TcpState.ESTABLISHED);
    }

    @Test
    void blindSegmentsChangeNothingAndTheExactResetStillCounts() {
        out(SYN);
        out(ACK.payload(10));
        out(ACK.seq(1_000_000_000)).leaves("wan");
        out(ACK.seq(1_000_000_000).flags("FA"));
        out(ACK.seq(1012).flags("R"));
        assertState(TcpState.ESTABLISHED);
        out(ACK.seq(1011).flags("R"));
        assertState(TcpState.RESET);
    }

    @Test
    void aLongDownloadStaysOnTheFastPathAndThenCloses() {
        out(SYN.windowScale(7));
        out(ACK);
        long slow = engine.counters().slowPath();
        long ack = 7001;
        for (int i = 0; i < 1000; i++) {
            ack = ack + 5_000_000 & 0xffff_ffffL;
            out(ACK.ack(ack));
        }
        out(ACK.ack(ack).flags("FA"));
        assertState(TcpState.CLOSED);
        assertThat(engine.counters().slowPath()).isEqualTo(slow);
    }

    @Test
    void theServersSideAloneWillDoToo() {
        in(SYN_ACK);
        in(ANSWER);
        pass(7000);
        assertState(TcpState.ESTABLISHED);
        assertThat(connections(connection -> connection.server().toString())).containsExactly(SERVER);
    }

    @Test
    void whenBothSidesPassHereOneFinClosesOnlyHalf() {
        out(SYN);
        in(SYN_ACK);
        out(ACK.ack(99));
        assertState(TcpState.SYN_RECEIVED);
        out(ACK);
        in(ANSWER);
        out(ACK.flags("FA"));
        assertState(TcpState.HALF_CLOSED);
        in(ANSWER.ack(1002).flags("FA"));
        assertState(TcpState.CLOSED);
    }

    @Test
    void aConnectionThatIsMetMidStreamHasTheOpeningTimeout() {
        out(ACK);
        out(ACK.payload(5));
        assertState(TcpState.ESTABLISHED);
        pass(241);
        poll();
        assertThat(open()).isZero();
    }

    @Test
    void aClientThatOpensTheSameTupleAgainIsFollowed() {
        out(SYN);
        out(ACK);
        out(SYN.seq(2_000_000_000));
        out(ACK.seq(2_000_000_001).ack(1_500_000_000));
        out(ACK.seq(2_000_000_001).ack(1_500_000_000).flags("FA"));
        assertState(TcpState.CLOSED);
    }

    private void assertState(TcpState state) {
        poll();
        assertThat(connections(Connection::tcpState)).containsExactly(state);
    }
}
