package io.millrace.tcp;

import static io.millrace.tcp.Talk.WINDOW;
import static io.millrace.tcp.TcpState.CLOSED;
import static io.millrace.tcp.TcpTracker.Outcome.OUT_OF_WINDOW;
import static io.millrace.tcp.TcpTracker.Outcome.UNCHANGED;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class WindowTest {
    private final Talk talk = Talk.established();
    private final Talk.Host client = talk.client;
    private final Talk.Host server = talk.server;

    @Test
    void aSegmentMayStartAtTheEdgeButNotBeyond() {
        byte[] before = talk.record();
        assertThat(client.send(client.peek("FA").seq(client.seq + WINDOW + 1))).isEqualTo(OUT_OF_WINDOW);
        assertThat(talk.record()).isEqualTo(before);
        assertThat(client.send(client.peek("A").seq(client.seq + WINDOW))).isEqualTo(UNCHANGED);
    }

    @Test
    void dataInSequenceStopsFittingOnceItPassesTheEdge() {
        server.send("A");
        for (int sent = 0; sent <= WINDOW; sent += 1024) {
            assertThat(client.sendData(1024)).isEqualTo(UNCHANGED);
        }
        assertThat(client.sendData(1024)).isEqualTo(OUT_OF_WINDOW);
    }

    @Test
    void aRetransmissionMayEndOneWindowBack() {
        assertThat(client.send(client.peek("A").seq(client.seq - WINDOW - 10).payload(10)))
                .isEqualTo(UNCHANGED);
        assertThat(client.send(client.peek("A").seq(client.seq - WINDOW - 11).payload(10)))
                .isEqualTo(OUT_OF_WINDOW);
    }

    @Test
    void anAckMayBeOldButNotEarly() {
        assertThat(client.send(client.peek("A").ack(server.seq + 1))).isEqualTo(OUT_OF_WINDOW);
        assertThat(client.send(client.peek("A").ack(server.seq - 66_000))).isEqualTo(UNCHANGED);
        assertThat(client.send(client.peek("A").ack(server.seq - 66_001))).isEqualTo(OUT_OF_WINDOW);
    }

    @Test
    void numbersHalfTheSpaceAwayDoNotFit() {
        for (long distance = (1L << 31) - 2; distance <= (1L << 31) + 2; distance++) {
            assertThat(client.send(client.peek("A").seq(client.seq + distance).payload(5)))
                    .isEqualTo(OUT_OF_WINDOW);
            assertThat(client.send(client.peek("A").ack(server.seq + distance))).isEqualTo(OUT_OF_WINDOW);
        }
    }

    @Test
    void numbersMayWrap() {
        var wrapping = new Talk();
        wrapping.client.seq = (1L << 32) - 3000;
        wrapping.server.seq = (1L << 31) - 3000;
        wrapping.open();
        for (int round = 0; round < 20; round++) {
            assertThat(wrapping.client.sendData(1000)).isEqualTo(UNCHANGED);
            assertThat(wrapping.server.sendData(1000)).isEqualTo(UNCHANGED);
        }
        assertThat(wrapping.close().state()).isEqualTo(CLOSED);
    }

    @Test
    void keepAlivesAndProbesOfAClosedWindowFit() {
        client.sendData(WINDOW);
        server.send(server.peek("A").window(0));
        assertThat(client.send(client.peek("A").seq(client.seq - 1))).isEqualTo(UNCHANGED);
        assertThat(client.sendData(1)).isEqualTo(UNCHANGED);
        assertThat(client.send("A")).isEqualTo(UNCHANGED);
        assertThat(client.send(client.peek("A").seq(client.seq + 1))).isEqualTo(OUT_OF_WINDOW);
    }

    @Test
    void aShrunkenWindowTakesNothingBack() {
        server.send(server.peek("A").window(10));
        assertThat(client.send(client.peek("A").seq(client.seq + WINDOW))).isEqualTo(UNCHANGED);
    }

    @Test
    void theHighestSackEdgeStandsInForTheAck() {
        long start = client.seq;
        server.send("A");
        client.sendData(3000);
        var duplicate = server.peek("A").ack(start);
        assertThat(server.send(duplicate.tcpOptions(Talk.sack(start + 1000, start + 3001))))
                .isEqualTo(OUT_OF_WINDOW);
        assertThat(server.send(duplicate.tcpOptions(Talk.sack(start + 1000, start + 3000))))
                .isEqualTo(UNCHANGED);
        assertThat(client.send(client.peek("A").seq(start + 3000 + WINDOW))).isEqualTo(UNCHANGED);
    }

    @Test
    void eachSideScalesByItsOwnOfferOnlyIfBothOffered() {
        assertEdge(Talk.scaled(2, 7), WINDOW << 7);
        assertEdge(Talk.scaled(0, 7), WINDOW << 7);
        assertEdge(Talk.scaled(7, 0), WINDOW);
        assertEdge(Talk.scaled(-1, 7), WINDOW);
        assertEdge(Talk.scaled(7, -1), WINDOW);
    }

    @Test
    void theScaleIsCappedAtFourteen() {
        assertEdge(Talk.scaled(1, 200), WINDOW << 14);
    }

    @Test
    void theWindowOfASynIsNeverScaled() {
        var opening = new Talk();
        opening.client.send(opening.client.next("S").windowScale(7));
        opening.server.send(opening.server.next("SA").windowScale(7));
        opening.client.send("A");
        assertEdge(opening, WINDOW);
    }

    @Test
    void anAckMayLagByTheSendersLargestWindowWhereThatIsMore() {
        var scaled = Talk.scaled(4, 0);
        var ack = scaled.client.peek("A");
        assertThat(scaled.client.send(ack.ack(scaled.server.seq - (WINDOW << 4))))
                .isEqualTo(UNCHANGED);
        assertThat(scaled.client.send(ack.ack(scaled.server.seq - (WINDOW << 4) - 1)))
                .isEqualTo(OUT_OF_WINDOW);
    }

    private static void assertEdge(Talk talk, int windowBytes) {
        var segment = talk.client.peek("A");
        assertThat(talk.client.send(segment.seq(talk.client.seq + windowBytes + 1)))
                .isEqualTo(OUT_OF_WINDOW);
        assertThat(talk.client.send(segment.seq(talk.client.seq + windowBytes))).isEqualTo(UNCHANGED);
    }
}
