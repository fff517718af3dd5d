package io.millrace.tcp;

import static io.millrace.tcp.Talk.WINDOW;
import static io.millrace.tcp.TcpState.CLOSED;
import static io.millrace.tcp.TcpState.ESTABLISHED;
import static io.millrace.tcp.TcpState.RESET;
import static io.millrace.tcp.TcpState.SYN_RECEIVED;
import static io.millrace.tcp.TcpTracker.Outcome.OUT_OF_WINDOW;
import static io.millrace.tcp.TcpTracker.Outcome.STATE_CHANGED;
import static io.millrace.tcp.TcpTracker.Outcome.UNCHANGED;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Handshakes in which a party uses more than one initial sequence number. */
class RenumberingTest {
    private static final long APART = 300_000_000;

    private final Talk talk = new Talk();
    private final Talk.Host client = talk.client;
    private final Talk.Host server = talk.server;

    @ParameterizedTest
    @CsvSource({"0, 7, 4", "1, 7, 4", "0, 4, 7", "1, 4, 7", "0, 7, -1", "1, -1, 7"})
    void theClientMayTakeEitherOfTwoSynAcksWithItsScale(int taken, int firstScale, int secondScale) {
        client.send(client.next("S").windowScale(0));
        Frame first = synAck(0, 0).windowScale(firstScale);
        Frame second = synAck(1, 0).windowScale(secondScale);
        sendAll(server, first, second, first, second);
        assertThat(client.send(client.peek("A").ack(server.seq + 1 + 2 * APART)))
                .isEqualTo(OUT_OF_WINDOW);
        assertThat(client.send(client.peek("A").seq(client.seq + APART).ack(server.seq + 1)))
                .isEqualTo(OUT_OF_WINDOW);
        assertThat(talk.state()).isEqualTo(SYN_RECEIVED);

        server.seq += 1 + taken * APART;
        assertThat(client.send("A")).isEqualTo(STATE_CHANGED);
        assertThat(talk.state()).isEqualTo(ESTABLISHED);
        server.send("A");
        int window = WINDOW << (taken == 0 ? firstScale : secondScale);
        assertThat(client.send(client.peek("A").seq(client.seq + window + 1))).isEqualTo(OUT_OF_WINDOW);
        assertThat(client.send(client.peek("A").seq(client.seq + window))).isEqualTo(UNCHANGED);
    }

    @Test
    void copiesOfASynAckThatDifferInScaleGiveTheWiderWindow() {
        client.send(client.next("S").windowScale(0));
        sendAll(server, synAck(0, 0), synAck(0, 0).windowScale(7), synAck(0, 0).windowScale(2));
        server.seq++;
        client.send("A");
        server.send("A");
        assertThat(client.send(client.peek("A").seq(client.seq + (WINDOW << 7))))
                .isEqualTo(UNCHANGED);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3})
    void theClientMayTakeAnyOfManySynAcks(int taken) {
        client.send("S");
        sendAll(server, synAck(0, 0), synAck(1, 0), synAck(2, 0), synAck(3, 0));
        assertThat(client.send(client.peek("A").ack(server.seq + 9 * APART))).isEqualTo(UNCHANGED);
        assertThat(talk.state()).isEqualTo(SYN_RECEIVED);

        server.seq += 1 + taken * APART;
        assertCarriesOn();
    }

    @ParameterizedTest
    @CsvSource({"0, true", "1, true", "0, false", "1, false"})
    void theClientMayGoOnWithEitherOfTwoAnsweredSyns(int taken, boolean answeredInOrder) {
        sendAll(client, client.peek("S"), client.peek("S").seq(client.seq + APART));
        client.seq++;
        Frame first = synAck(0, 0);
        Frame second = synAck(1, 1);
        sendAll(server, answeredInOrder ? first : second, answeredInOrder ? second : first, first, second);

        client.seq += taken * APART;
        server.seq += 1 + taken * APART;
        assertThat(client.send("A")).isEqualTo(STATE_CHANGED);
        assertThat(client.send(client.peek("A").seq(client.seq + 70_000))).isEqualTo(OUT_OF_WINDOW);
        assertCarriesOn();
    }

    @Test
    void resettingTheAnswerToAnOldSynLeavesTheLatestToOpen() {
        sendAll(client, client.next("S"), client.peek("S").seq(client.seq - 1 + APART));
        server.send(synAck(0, 0));
        assertThat(client.send("R")).isEqualTo(UNCHANGED);
        sendAll(server, synAck(1, 1));

        client.seq += APART;
        server.seq += 1 + APART;
        assertCarriesOn();
    }

    @Test
    void refusingTheLatestSynResets() {
        sendAll(client, client.next("S"), client.peek("S").seq(client.seq - 1 + APART));
        server.send(synAck(0, 1).flags("RA"));
        assertThat(talk.state()).isEqualTo(RESET);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aSecondSynAckAfterTheHandshakeCountsOnlyIfTheClientTakesIt(boolean taken) {
        Frame syn = client.peek("S");
        talk.open();
        server.seq--;
        sendAll(client, syn);
        sendAll(server, synAck(1, 0));
        assertThat(talk.state()).isEqualTo(ESTABLISHED);

        server.seq += 1 + (taken ? APART : 0);
        assertCarriesOn();
    }

    @Test
    void eitherSynAckMayBeTakenWhenTheSynWasMissed() {
        client.next("S");
        sendAll(server, synAck(0, 0), synAck(1, 0));
        server.seq++;
        assertThat(client.send("A")).isEqualTo(STATE_CHANGED);
        assertCarriesOn();
    }

    /** With the server's nth number, for the client's mth. */
    private Frame synAck(int n, int m) {
        return server.peek("SA").seq(server.seq + n * APART).ack(client.seq + m * APART);
    }

    private static void sendAll(Talk.Host host, Frame... segments) {
        assertThat(segments)
                .allSatisfy(segment -> assertThat(host.send(segment)).isNotEqualTo(OUT_OF_WINDOW));
    }

    private void assertCarriesOn() {
        for (int round = 0; round < 100; round++) {
            assertThat(client.sendData(1000)).isNotEqualTo(OUT_OF_WINDOW);
            assertThat(server.sendData(1000)).isNotEqualTo(OUT_OF_WINDOW);
            assertThat(talk.state()).isEqualTo(ESTABLISHED);
        }
        assertThat(talk.close().state()).isEqualTo(CLOSED);
    }
}
