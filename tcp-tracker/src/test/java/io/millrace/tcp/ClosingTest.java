package io.millrace.tcp;

import static io.millrace.tcp.Talk.WINDOW;
import static io.millrace.tcp.TcpState.CLOSED;
import static io.millrace.tcp.TcpState.ESTABLISHED;
import static io.millrace.tcp.TcpState.HALF_CLOSED;
import static io.millrace.tcp.TcpState.RESET;
import static io.millrace.tcp.TcpState.SYN_SENT;
import static io.millrace.tcp.TcpTracker.Outcome.OUT_OF_WINDOW;
import static io.millrace.tcp.TcpTracker.Outcome.REOPENED;
import static io.millrace.tcp.TcpTracker.Outcome.STATE_CHANGED;
import static io.millrace.tcp.TcpTracker.Outcome.UNCHANGED;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ClosingTest {
    private final Talk talk = new Talk();
    private final Talk.Host client = talk.client;
    private final Talk.Host server = talk.server;

    @Test
    void oneFinClosesOneDirectionHoweverOftenItIsSent() {
        talk.open();
        var fin = client.next("FA");
        assertThat(client.send(fin)).isEqualTo(STATE_CHANGED);
        assertThat(client.send(fin)).isEqualTo(UNCHANGED);
        assertThat(server.sendData(100)).isEqualTo(UNCHANGED);
        assertThat(talk.state()).isEqualTo(HALF_CLOSED);
        assertThat(server.send("FA")).isEqualTo(STATE_CHANGED);
        assertThat(talk.state()).isEqualTo(CLOSED);
    }

    @Test
    void onlyAnExactResetEndsTheConnection() {
        talk.open();
        assertThat(server.send(server.peek("R").seq(server.seq + 1))).isEqualTo(UNCHANGED);
        assertThat(server.send(server.peek("RA").seq(server.seq - 1))).isEqualTo(UNCHANGED);
        assertThat(server.send(server.peek("R").seq(server.seq + WINDOW + 1))).isEqualTo(OUT_OF_WINDOW);
        assertThat(talk.state()).isEqualTo(ESTABLISHED);
        assertThat(server.send("R")).isEqualTo(STATE_CHANGED);
        assertThat(talk.state()).isEqualTo(RESET);
    }

    @Test
    void withDataInFlightEitherEndOfItIsExact() {
        for (int back : new int[] {0, 50, 100}) {
            var other = Talk.established();
            other.client.sendData(100);
            other.client.send(other.client.peek("R").seq(other.client.seq - back));
            assertThat(other.state()).isEqualTo(back == 50 ? ESTABLISHED : RESET);
        }
    }

    @Test
    void aResetMayFollowAFinOrReuseItsNumber() {
        for (int back : new int[] {0, 1}) {
            var other = Talk.established();
            other.client.send("FA");
            other.server.send("A");
            other.client.send(other.client.peek("R").seq(other.client.seq - back));
            assertThat(other.state()).isEqualTo(RESET);
        }
    }

    @Test
    void aResetAfterBothFinsLeavesTheConnectionClosed() {
        talk.open().close();
        assertThat(server.send("R")).isEqualTo(UNCHANGED);
        assertThat(talk.state()).isEqualTo(CLOSED);
    }

    @Test
    void aResetThatAnswersASynIsJudgedByItsAck() {
        client.send("S");
        assertThat(server.send(server.peek("R"))).isEqualTo(OUT_OF_WINDOW);
        assertThat(server.send(server.peek("RA").ack(client.seq + 1))).isEqualTo(OUT_OF_WINDOW);
        assertThat(server.send(server.peek("RA").seq(0))).isEqualTo(STATE_CHANGED);
        assertThat(talk.state()).isEqualTo(RESET);
    }

    @Test
    void aClientMayResetItsOwnSyn() {
        var syn = client.next("S");
        client.send(syn);
        client.send(syn.flags("R"));
        assertThat(talk.state()).isEqualTo(RESET);
    }

    @Test
    void aClientMayResetTheSynAck() {
        client.send("S");
        server.send("SA");
        client.send("R");
        assertThat(talk.state()).isEqualTo(RESET);
    }

    @Test
    void aForgedSynAndItsRefusalEndNothing() {
        talk.open();
        client.send(client.peek("S").seq(9_000_000));
        assertThat(server.send(server.peek("RA").seq(0).ack(9_000_001))).isEqualTo(UNCHANGED);
        assertThat(talk.state()).isEqualTo(ESTABLISHED);
    }

    @Test
    void aResetMustBeExactMidStreamToo() {
        client.sendData(100);
        assertThat(server.send(server.peek("R").seq(server.seq + 5_000_000))).isEqualTo(UNCHANGED);
        assertThat(server.send("R")).isEqualTo(STATE_CHANGED);
    }

    @Test
    void aLoneResetIsAResetConnection() {
        assertThat(client.send("R")).isEqualTo(STATE_CHANGED);
        assertThat(talk.state()).isEqualTo(RESET);
    }

    @Test
    void afterACloseASynFromEitherSideStartsAnew() {
        talk.open().close();
        assertThat(server.send("S")).isEqualTo(REOPENED);
        client.send("SA");
        server.send("A");
        talk.close();
        assertThat(client.send("S")).isEqualTo(REOPENED);
        assertThat(talk.state()).isEqualTo(SYN_SENT);
    }

    @Test
    void afterAResetASynFromEitherSideStartsAnew() {
        talk.open();
        server.send("R");
        assertThat(server.send("S")).isEqualTo(REOPENED);
        client.send("RA");
        assertThat(client.send("S")).isEqualTo(REOPENED);
    }

    @Test
    void aSynWithAFinLeavesAResetConnectionAsItWas() {
        talk.open();
        server.send("R");
        assertThat(server.send("SF")).isEqualTo(OUT_OF_WINDOW);
        assertThat(talk.state()).isEqualTo(RESET);
    }

    @Test
    void answeringAnEarlierStraySynRevivesNothing() {
        for (TcpState end : new TcpState[] {RESET, CLOSED}) {
            var other = Talk.established();
            other.client.send(other.client.peek("S").seq(9_000_000));
            if (end == RESET) {
                other.server.send("R");
            } else {
                other.close();
            }
            assertThat(other.server.send(other.server.peek("SA").seq(77).ack(9_000_001)))
                    .isEqualTo(OUT_OF_WINDOW);
            assertThat(other.state()).isEqualTo(end);
        }
    }

    @Test
    void takingASecondSynAckRevivesNothing() {
        client.send("S");
        server.send("SA");
        server.send(server.peek("SA").seq(900_000_000));
        server.send("RA");
        assertThat(client.send("A")).isEqualTo(OUT_OF_WINDOW);
        assertThat(talk.state()).isEqualTo(RESET);
    }
}
