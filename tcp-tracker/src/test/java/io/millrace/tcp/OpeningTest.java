package io.millrace.tcp;

import static io.millrace.tcp.TcpState.CLOSED;
import static io.millrace.tcp.TcpState.ESTABLISHED;
import static io.millrace.tcp.TcpState.SYN_RECEIVED;
import static io.millrace.tcp.TcpState.SYN_SENT;
import static io.millrace.tcp.TcpTracker.Outcome.OUT_OF_WINDOW;
import static io.millrace.tcp.TcpTracker.Outcome.STATE_CHANGED;
import static io.millrace.tcp.TcpTracker.Outcome.UNCHANGED;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class OpeningTest {
    private final Talk talk = new Talk();
    private final Talk.Host client = talk.client;
    private final Talk.Host server = talk.server;

    @Test
    void aHandshakePassesThroughEachState() {
        assertThat(client.send("SEC")).isEqualTo(STATE_CHANGED);
        assertThat(talk.state()).isEqualTo(SYN_SENT);
        assertThat(server.send("SAE")).isEqualTo(STATE_CHANGED);
        assertThat(talk.state()).isEqualTo(SYN_RECEIVED);
        assertThat(client.send("A")).isEqualTo(STATE_CHANGED);
        assertThat(talk.state()).isEqualTo(ESTABLISHED);
    }

    @Test
    void repeatedSynsAndSynAcksChangeNothing() {
        var syn = client.next("S");
        var synAck = server.next("SA");
        client.send(syn);
        assertThat(client.send(syn)).isEqualTo(UNCHANGED);
        server.send(synAck);
        assertThat(server.send(synAck)).isEqualTo(UNCHANGED);
        assertThat(client.sendData(100)).isEqualTo(STATE_CHANGED);
        assertThat(client.send(syn)).isEqualTo(UNCHANGED);
        assertThat(server.send(synAck)).isEqualTo(UNCHANGED);
        assertThat(talk.close().state()).isEqualTo(CLOSED);
    }

    @Test
    void anAnswerThatAcknowledgesSomethingElseIsOutOfWindow() {
        client.send("S");
        assertThat(server.send(server.peek("SA").ack(client.seq + 1))).isEqualTo(OUT_OF_WINDOW);
        assertThat(server.send(server.peek("SA").ack(client.seq - 1))).isEqualTo(OUT_OF_WINDOW);
        server.send("SA");
        assertThat(client.send(client.peek("A").ack(server.seq - 1))).isEqualTo(OUT_OF_WINDOW);
        assertThat(talk.state()).isEqualTo(SYN_RECEIVED);
    }

    @Test
    void aClientCannotEstablishAlone() {
        client.send("S");
        assertThat(client.send("A")).isEqualTo(OUT_OF_WINDOW);
        assertThat(talk.state()).isEqualTo(SYN_SENT);
    }

    @Test
    void aSimultaneousOpenEstablishesWithItsWindowEnforced() {
        var clientSyn = client.next("S");
        var serverSyn = server.next("S");
        client.send(clientSyn);
        server.send(serverSyn);
        client.send(clientSyn.flags("SA").ack(server.seq));
        assertThat(talk.state()).isEqualTo(SYN_RECEIVED);
        server.send(serverSyn.flags("SA").ack(client.seq));
        assertThat(talk.state()).isEqualTo(ESTABLISHED);
        assertThat(client.sendData(100)).isEqualTo(UNCHANGED);
        assertThat(server.send(server.peek("A").seq(server.seq + 50_000))).isEqualTo(OUT_OF_WINDOW);
    }

    @Test
    void dataOnASynMayBeAcknowledgedAndAnsweredAtOnce() {
        client.send(client.next("S").payload(100));
        client.seq += 100;
        server.send("SA");
        assertThat(server.sendData(500)).isEqualTo(UNCHANGED);
        assertThat(server.sendData(500)).isEqualTo(UNCHANGED);
        assertThat(client.send("A")).isEqualTo(STATE_CHANGED);
    }

    @Test
    void dataOnASynMayBeLeftUnacknowledgedAndSentAgain() {
        client.send(client.next("S").payload(100));
        assertThat(server.send("SA")).isEqualTo(STATE_CHANGED);
        assertThat(client.sendData(100)).isEqualTo(STATE_CHANGED);
        assertThat(talk.close().state()).isEqualTo(CLOSED);
    }

    @Test
    void aSynAckSeenBeforeItsSynStillGivesAnEnforcedWindow() {
        var syn = client.next("S");
        server.send("SA");
        assertThat(client.send(syn)).isEqualTo(UNCHANGED);
        assertThat(client.send("A")).isEqualTo(STATE_CHANGED);
        assertThat(client.send(client.peek("A").seq(client.seq + 50_000))).isEqualTo(OUT_OF_WINDOW);
    }

    @Test
    void aConnectionWhoseSynWasMissedIsNotEnforced() {
        client.next("S");
        server.send("SA");
        assertThat(talk.state()).isEqualTo(SYN_RECEIVED);
        assertThat(client.send("A")).isEqualTo(STATE_CHANGED);
        client.seq += 5_000_000;
        assertThat(client.sendData(100)).isEqualTo(UNCHANGED);
        assertThat(talk.close().state()).isEqualTo(CLOSED);
    }

    @Test
    void aConnectionWhoseSynAckWasMissedIsPickedUpFromTheServer() {
        client.send("S");
        server.next("SA");
        client.sendData(100);
        assertThat(server.sendData(100)).isEqualTo(STATE_CHANGED);
        assertThat(talk.close().state()).isEqualTo(CLOSED);
    }

    @Test
    void aConnectionMetMidStreamIsEstablishedAndNeverOutOfWindow() {
        assertThat(server.sendData(10)).isEqualTo(STATE_CHANGED);
        assertThat(talk.state()).isEqualTo(ESTABLISHED);
        client.sendData(10);
        client.seq += 1 << 30;
        assertThat(client.sendData(10)).isEqualTo(UNCHANGED);
        assertThat(server.send("SA")).isEqualTo(UNCHANGED);
    }

    @Test
    void aSecondSynWithOtherNumbersMayBeTheOneAnswered() {
        client.send("S");
        client.seq += 9_000_000;
        assertThat(talk.open().state()).isEqualTo(ESTABLISHED);
        assertThat(client.sendData(100)).isEqualTo(UNCHANGED);
    }

    @Test
    void aServerMayAnswerAgainWithOtherNumbers() {
        client.send("S");
        server.send("SA");
        server.seq += 9_000_000;
        assertThat(server.send("SA")).isEqualTo(UNCHANGED);
        assertThat(client.send("A")).isEqualTo(STATE_CHANGED);
    }

    @Test
    void aChallengeAckFromAnOlderConnectionPassesAndSoDoesItsReset() {
        client.send("S");
        assertThat(server.send(server.peek("FA").ack(9_000_000))).isEqualTo(UNCHANGED);
        assertThat(client.send(client.peek("R").seq(9_000_000))).isEqualTo(UNCHANGED);
        assertThat(talk.state()).isEqualTo(SYN_SENT);
    }

    @Test
    void aStraySynWipesNothing() {
        talk.open();
        assertThat(client.send(client.peek("S").seq(9_000_000))).isEqualTo(UNCHANGED);
        assertThat(server.send("A")).isEqualTo(UNCHANGED);
        assertThat(talk.close().state()).isEqualTo(CLOSED);
    }

    @Test
    void aStraySynThatIsAnsweredResynchronisesNumbersAndScale() {
        talk.open();
        client.send("FA");
        client.seq += 9_000_000;
        server.seq += 70_000_000;
        assertThat(client.send(client.next("S").windowScale(7))).isEqualTo(UNCHANGED);
        assertThat(server.send(server.next("SA").windowScale(7))).isEqualTo(STATE_CHANGED);
        client.send("A");
        assertThat(talk.state()).isEqualTo(ESTABLISHED);
        assertThat(server.send(server.peek("A").seq(server.seq + (Talk.WINDOW << 7) + 1)))
                .isEqualTo(OUT_OF_WINDOW);
        assertThat(server.send(server.peek("A").seq(server.seq + (Talk.WINDOW << 7))))
                .isEqualTo(UNCHANGED);
    }

    @Test
    void flagsThatNoEndpointSendsAreOutOfWindow() {
        talk.open();
        for (String flags : new String[] {"", "F", "FPU", "SF", "SFA"}) {
            assertThat(client.send(client.peek(flags))).as(flags).isEqualTo(OUT_OF_WINDOW);
        }
        assertThat(client.send("PAUEC")).isEqualTo(UNCHANGED);
    }

    @Test
    void aRetriedSynMayAddDataAndAScaleButNotWithdrawOne() {
        for (boolean offeredFirst : new boolean[] {true, false}) {
            var retried = new Talk();
            var syn = retried.client.next("S");
            retried.client.send(offeredFirst ? syn.windowScale(3) : syn);
            retried.client.send((offeredFirst ? syn : syn.windowScale(3)).payload(100));
            retried.client.seq += 100;

            assertThat(retried.server.send(retried.server.next("SA").windowScale(0)))
                    .isEqualTo(STATE_CHANGED);
            retried.client.send("A");
            assertEdge(retried.server, Talk.WINDOW << 3);
        }
    }

    @Test
    void theSynAckOfASimultaneousOpenMayBringDataAndAWiderWindow() {
        var clientSyn = client.next("S").window(100);
        var serverSyn = server.next("S");
        client.send(clientSyn);
        server.send(serverSyn);
        assertThat(client.send(clientSyn.flags("SA").ack(server.seq).window(500).payload(10)))
                .isEqualTo(UNCHANGED);
        client.seq += 10;

        assertThat(server.send(serverSyn.flags("SA").ack(client.seq))).isEqualTo(STATE_CHANGED);
        assertEdge(server, 500);
    }

    @Test
    void untilTheClientAcksTheServerHasTheWindowOfItsSyn() {
        client.send("S");
        server.send("SA");
        assertEdge(server, Talk.WINDOW);
    }

    @Test
    void anAnsweredStraySynsDataMayBeAcknowledged() {
        talk.open();
        client.seq += 9_000_000;
        server.seq += 70_000_000;
        var synAck = server.peek("SA").ack(client.seq + 101);
        client.send(client.peek("S"));
        assertThat(server.send(synAck)).isEqualTo(OUT_OF_WINDOW);

        client.send(client.peek("S").payload(100));
        assertThat(server.send(synAck)).isNotEqualTo(OUT_OF_WINDOW);
    }

    @Test
    void aResetWithoutItsAckFlagDoesNotRefuseASyn() {
        client.send("S");
        server.send(server.peek("R").ack(client.seq));
        assertThat(talk.state()).isEqualTo(SYN_SENT);
    }

    private static void assertEdge(Talk.Host sender, int windowBytes) {
        assertThat(sender.send(sender.peek("A").seq(sender.seq + windowBytes + 1)))
                .isEqualTo(OUT_OF_WINDOW);
        assertThat(sender.send(sender.peek("A").seq(sender.seq + windowBytes))).isNotEqualTo(OUT_OF_WINDOW);
    }
}
