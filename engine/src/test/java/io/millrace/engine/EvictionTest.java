package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class EvictionTest extends Rig {
    private final List<String> evicted = new ArrayList<>();

    @Override
    Engine.Builder builder() {
        return super.builder().onConnectionEnd((connection, why) -> {
            if (why == EndReason.EVICTED) {
                evicted.add(connection.client().toString());
            }
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theUnconfirmedConnectionThatIsIdleLongestGivesWay(boolean ofThePort) {
        start(
                ofThePort
                        ? builder().port(PortPolicy.named("lan").maxConnections(4))
                        : builder().maxConnections(4).port("lan"));
        confirm("lan", client(0));
        for (int client : new int[] {1, 2, 3, 1, 4, 5, 6}) {
            pass(1);
            out(udp(client)).leaves("wan");
        }
        assertThat(evicted).containsExactly(client(2), client(3), client(1));
    }

    @ParameterizedTest
    @CsvSource({
        "o,false",
        "oo,false",
        "oi,false",
        "ooii,false",
        "oio,true",
        "oiro,true",
        "oigo,true",
        "oirio,true",
        "oiog,true"
    })
    void udpIsConfirmedWhenItsOpenerSendsAgainAfterAReply(String steps, boolean confirmed) {
        start(builder().maxConnections(1).port("lan"));
        for (int i = 0; i < steps.length(); i++) {
            switch (steps.charAt(i)) {
                case 'o' -> out(REQUEST).leaves("wan");
                case 'i' -> in(REPLY).leaves("lan");
                case 'r' -> engine.port("lan").replace();
                default -> {
                    engine.grow(2);
                    confirm("lan", client(9));
                }
            }
        }
        assertThat(out(udp(1)).reason()).isEqualTo(confirmed ? DropReason.TABLE_FULL : null);
    }

    @Test
    void onlyTheRightAcknowledgementConfirmsAHandshake() {
        start(builder().maxConnections(1).port("lan"));
        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(100));
        in(Frame.tcp(SERVER, CLIENT).flags("SA").seq(500).ack(101));
        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(100));
        out(data(CLIENT).ack(9999));
        establish(client(1));
        assertThat(evicted).containsExactly(CLIENT);
        out(udp(2)).isDropped(DropReason.TABLE_FULL);
    }

    @Test
    void aPortWhoseLimitWasLoweredGivesUpItsUnconfirmedConnections() {
        start();
        confirm("lan", CLIENT);
        IntStream.range(0, 10).forEach(i -> out(udp(i)));
        engine.port("lan").replace(PortPolicy.named("lan").maxConnections(3));
        out(udp(10)).leaves("wan");
        assertThat(evicted).hasSize(9).doesNotContain(CLIENT);
    }

    @Test
    void tcpMetMidStreamIsConfirmedThoughItsFirstReplyWasJunk() {
        start(builder().maxConnections(1).port("lan"));
        out(data(CLIENT));
        in(Frame.tcp(SERVER, CLIENT).flags("P"));
        in(Frame.tcp(SERVER, CLIENT).seq(501).ack(101));
        out(data(CLIENT));
        out(udp(1)).isDropped(DropReason.TABLE_FULL);
    }

    @Test
    void aClosedConnectionGoesBeforeAnOlderUnconfirmedOne() {
        start(builder().maxConnections(2).port("lan"));
        out(udp(1));
        pass(1);
        establishAndClose(CLIENT);
        out(udp(2)).leaves("wan");
        assertThat(evicted).isEmpty();
    }

    @Test
    void aFloodEvictsItsOwnAndMakesRoomForAQuietPort() {
        start(builder()
                .maxConnections(200)
                .port("lan")
                .port(PortPolicy.named("quiet").owns(Match.any().dst("10.9.0.0/16"))));
        for (int i = 0; i < 2000; i++, now += 1000) {
            if (i % 50 == 0) {
                send("quiet", Frame.udp("10.9.0.1:" + (1 + i), SERVER)).leaves("wan");
            }
            out(udp(i)).leaves("wan");
        }
        assertThat(evicted).hasSize(1840).noneMatch(client -> client.startsWith("10.9."));
        assertThat(engine.port("quiet").connections()).isEqualTo(40);
    }

    @ParameterizedTest
    @ValueSource(strings = {"A", "FA"})
    void tcpMetMidStreamHasTheOpeningTimeoutUntilBothSidesAreSeen(String flags) {
        start();
        out(data(client(1)).flags(flags));
        out(data(client(2)).flags(flags));
        in(Frame.tcp(SERVER, client(2)).seq(501).ack(101));
        pass(241);
        poll();
        assertThat(connections(connection -> connection.client().toString())).containsExactly(client(2));
    }
}
