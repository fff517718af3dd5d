package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import io.millrace.vm.Program;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A connection takes room in the engine and in its ports, and whatever becomes of it, all of that comes back. */
class RoomTest extends Rig {
    private static final PortPolicy A = neighbour("a", "10.0.0.0/8");
    private static final PortPolicy B = neighbour("b", "198.51.100.0/24");
    private static final Layer ONE_SOURCE = decision -> decision.setSource(Endpoint.of("10.9.9.9:1"));

    private final List<String> gone = new ArrayList<>();

    @Override
    Engine.Builder builder() {
        return super.builder().onConnectionEnd((connection, why) -> gone.add(connection.client() + " " + why));
    }

    @Test
    void aConnectionThatTheEngineHasNoRoomForTakesNoneOfEitherPorts() {
        start(builder().maxConnections(1).port(A).port(B));
        confirm("a", client(1));
        send("a", udp(2)).isDropped(DropReason.TABLE_FULL);
        assertEachCounts(1);
    }

    @Test
    void clashesLeaveNothingBehindHoweverManyThereAre() {
        start(builder()
                .maxConnections(2)
                .maxWorkers(1)
                .port(A.layers(ONE_SOURCE))
                .port(B));
        send("a", udp(1)).leaves("b");
        Frame clashing = udp(2);
        IntStream.range(0, 300).forEach(i -> send("a", clashing).isDropped(DropReason.REPLY_CLASH));
        assertEachCounts(1);

        pass(121);
        poll();
        assertEachCounts(0);
        assertThat(worker.nextDeadline()).isEqualTo(Long.MAX_VALUE);
    }

    @Test
    void aConnectionThatMovesCountsOnceInBothItsPorts() {
        start(builder().port(A).port(B));
        send("a", REQUEST).leaves("b");
        engine.port("a").replace(ONE_SOURCE);
        send("a", REQUEST).leavesAs("b", Frame.udp("10.9.9.9:1", SERVER));
        assertEachCounts(1);

        pass(121);
        poll();
        assertEachCounts(0);
    }

    @Test
    void aClosedConnectionStillMakesRoomAfterItHasMoved() {
        start(builder().maxConnections(1).port("lan"));
        establishAndClose(CLIENT);
        engine.port("lan").replace(ONE_SOURCE);
        out(Frame.tcp(CLIENT, SERVER).seq(102).ack(502)).leaves("wan");

        out(REQUEST).leaves("wan");
        assertThat(gone).containsExactly(CLIENT + " RECLAIMED");
    }

    @Test
    void aClosedConnectionStillMakesRoomAfterTheTableHasGrown() {
        start(builder().maxConnections(1).port("lan"));
        establishAndClose(CLIENT);
        engine.grow(2);

        out(udp(1)).leaves("wan");
        out(udp(2)).leaves("wan");
        assertThat(gone).containsExactly(CLIENT + " RECLAIMED");
    }

    @Test
    void aPortAtItsLimitFindsAnExpiredConnectionThatNoPollHas() {
        start(builder().port(PortPolicy.named("lan").maxConnections(1)));
        out(udp(1));
        pass(121);
        out(udp(2)).leaves("wan");
        assertThat(gone).containsExactly(client(1) + " EXPIRED");
    }

    @Test
    void aFullTableLooksPastBusyConnectionsForAnExpiredOne() {
        start(builder().maxConnections(5).port("lan"));
        IntStream.range(0, 5).forEach(i -> out(udp(i)));
        pass(100);
        IntStream.range(0, 4).forEach(i -> out(udp(i)));
        pass(21);

        out(udp(5)).leaves("wan");
        assertThat(gone).containsExactly(client(4) + " EXPIRED");
    }

    @Test
    void whenTheSearchForAnExpiredConnectionIsTooLongAClosedOneMakesRoom() {
        int busy = 1100;
        start(builder().maxConnections(busy + 1).port("lan"));
        List<byte[]> frames =
                IntStream.range(0, busy).mapToObj(i -> udp(i).bytes()).toList();
        frames.forEach(frame -> send("lan", frame));
        pass(100);
        frames.forEach(frame -> send("lan", frame));
        establishAndClose(CLIENT);
        pass(21);

        out(udp(busy)).leaves("wan");
        assertThat(gone).containsExactly(CLIENT + " RECLAIMED");
    }

    @Test
    void theConnectionThatClosedLongAgoGoesBeforeOneThatHasJustClosed() {
        pass(1000);
        start(builder().maxConnections(2).port("lan"));
        establish(client(1));
        establishAndClose(client(2));
        pass(100);
        out(data(client(1)).flags("R"));

        out(udp(3)).leaves("wan");
        out(udp(4)).leaves("wan");
        assertThat(gone).containsExactly(client(2) + " RECLAIMED", client(1) + " RECLAIMED");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a", "b"})
    void eitherPortOfAClosedConnectionMayReclaimItAndPassesOverAnothersOnTheWay(String limited) {
        start(builder()
                .port(A)
                .port(B)
                .port(PortPolicy.named("lan").owns(Match.any().dst("172.16.0.0/12"))));
        engine.port(limited).replace(engine.port(limited).policy().maxConnections(1));
        establishAndClose("172.16.0.1:1");
        send("a", Frame.tcp(CLIENT, SERVER).flags("S").seq(100)).leaves("b");
        send("b", Frame.tcp(SERVER, CLIENT).flags("RA").ack(101)).leaves("a");

        send("a", udp(1)).leaves("b");
        assertThat(gone).containsExactly(CLIENT + " RECLAIMED");
    }

    @Test
    void aFirstPacketThatItsOwnProgramDropsGivesItsRoomBack() {
        Program hop = Program.assemble("dec_ttl");
        start(builder().port(A.layers(decision -> decision.run(hop, hop))).port(B));
        send("a", REQUEST.ttl(1)).isDropped(DropReason.TTL_EXPIRED);
        assertEachCounts(0);
    }

    private void assertEachCounts(int connections) {
        assertThat(List.of(
                        open(), engine.port("a").connections(), engine.port("b").connections()))
                .containsOnly(connections);
    }

    private static PortPolicy neighbour(String name, String prefix) {
        return PortPolicy.named(name).network("net").owns(Match.any().dst(prefix));
    }
}
