package io.millrace.tcp;

import static io.millrace.tcp.Talk.WINDOW;
import static io.millrace.tcp.TcpState.CLOSED;
import static io.millrace.tcp.TcpTracker.Outcome.OUT_OF_WINDOW;
import static io.millrace.tcp.TcpTracker.Outcome.STATE_CHANGED;
import static io.millrace.tcp.TcpTracker.Outcome.UNCHANGED;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.util.List;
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
    void aSegmentCountsOnlyIfItEndsAtMostOneWindowBack() {
        var fin = client.peek("FA").payload(9);
        assertIgnored(talk, fin.seq(client.seq - WINDOW - 11));
        assertThat(client.send(fin.seq(client.seq - WINDOW - 10))).isEqualTo(STATE_CHANGED);
    }

    @Test
    void anAckMayBeOldButNotEarly() {
        assertThat(client.send(client.peek("A").ack(server.seq + 1))).isEqualTo(OUT_OF_WINDOW);
        assertIgnored(talk, client.peek("FA").ack(server.seq - 66_001));
        assertThat(client.send(client.peek("FA").ack(server.seq - 66_000))).isEqualTo(STATE_CHANGED);
    }

    @Test
    void anOldSegmentPassesUpTo32MebibytesBackIfItsOtherNumberIsSound() {
        long age = 32 << 20;
        var old = client.peek("A").seq(client.seq - age).ack(server.seq - age);
        assertIgnored(talk, old);
        assertThat(List.of(
                        old.seq(client.seq - age - 1),
                        old.ack(server.seq - age - 1),
                        old.seq(client.seq + WINDOW + 1),
                        old.ack(server.seq + 1),
                        old.flags("R")))
                .map(client::send)
                .containsOnly(OUT_OF_WINDOW);
    }

    @Test
    void anOldSegmentPassesBeforeItsSenderIsPastTheHandshake() {
        assertThat(server.send(server.peek("FA").seq(server.seq - 100_000))).isEqualTo(UNCHANGED);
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
        var fin = scaled.client.peek("FA");
        assertIgnored(scaled, fin.ack(scaled.server.seq - (WINDOW << 4) - 1));
        assertThat(scaled.client.send(fin.ack(scaled.server.seq - (WINDOW << 4))))
                .isEqualTo(STATE_CHANGED);
    }

    private static void assertIgnored(Talk talk, Frame fromClient) {
        byte[] before = talk.record();
        assertThat(talk.client.send(fromClient)).isEqualTo(UNCHANGED);
        assertThat(talk.record()).isEqualTo(before);
    }

    private static void assertEdge(Talk talk, int windowBytes) {
        var segment = talk.client.peek("A");
        assertThat(talk.client.send(segment.seq(talk.client.seq + windowBytes + 1)))
                .isEqualTo(OUT_OF_WINDOW);
        assertThat(talk.client.send(segment.seq(talk.client.seq + windowBytes))).isEqualTo(UNCHANGED);
    }
}
