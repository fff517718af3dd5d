package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Holds the engine half way through its growth: it waits for every call that began before, and a callback prolongs one. */
class GrowingTest extends Rig {
    private static final Frame TRIGGER = udp(99);

    private Runnable interlude;
    private CompletableFuture<Void> growth;

    @Test
    void aConnectionThatIsOpeningAsTheTableGrowsOpensOnceInTheLargerOne() {
        begin();
        during(() -> {});
        in(Frame.udp(SERVER, client(99))).leaves("lan");
        assertThat(engine.counters().connectionsCreated()).isOne();
        assertThat(connections(Connection::clientPackets)).containsExactly(1L);
    }

    @Test
    void aConnectionThatHasNotMovedYetIsFoundAndKeepsItsCounts() {
        begin();
        out(REQUEST);
        during(() -> in(REPLY).leaves("lan"));
        assertThat(connections(c -> c.client() + " " + c.clientPackets() + " " + c.serverPackets()))
                .containsExactlyInAnyOrder(CLIENT + " 1 1", client(99) + " 1 0");
    }

    @Test
    void aConnectionThatHasNotMovedYetDefendsItsReplyKey() {
        begin(decision -> {
            if (decision.dstPort() == 53) {
                decision.setSource(Endpoint.of("192.0.2.1:1"));
            }
        });
        String dns = "198.51.100.7:53";
        out(Frame.udp(client(1), dns)).leaves("wan");
        during(() -> out(Frame.udp(client(2), dns)).isDropped(DropReason.REPLY_CLASH));
        in(Frame.udp(dns, "192.0.2.1:1")).leavesAs("lan", Frame.udp(dns, client(1)));
    }

    @Test
    void aConnectionThatIsRemovedMeanwhileDoesNotComeBack() {
        begin();
        out(udp(1));
        out(udp(2));
        during(() -> {
            out(udp(1));
            connections(Connection::handle)
                    .forEach(handle -> assertThat(worker.remove(handle, now)).isTrue());
        });
        assertThat(ends).containsExactly(EndReason.REMOVED, EndReason.REMOVED);
        assertThat(connections(c -> c.client().toString())).containsExactly(client(99));
    }

    @Test
    void aRemovalThatHadSelectedAConnectionFollowsItIntoTheLargerTable() {
        begin();
        out(REQUEST);
        Worker other = engine.newWorker();
        CompletableFuture<Integer> removal = engine.removeConnections(connection -> {
            if (growth == null) {
                startGrowth();
                other.process(add(new Burst(), "wan", REPLY), now);
            }
            return true;
        });
        poll();
        growth.join();
        assertThat(removal).isCompletedWithValue(1);
        assertThat(ends).containsExactly(EndReason.REMOVED);
    }

    @Test
    void connectionsThatMovedExpireAsBefore() {
        begin();
        IntStream.range(0, 10).forEach(i -> out(udp(i)));
        engine.grow(100);
        engine.grow(200);
        pass(121);
        poll();
        assertThat(ends).hasSize(10).containsOnly(EndReason.EXPIRED);
        assertThat(engine.port("lan").connections()).isZero();
    }

    @Test
    void aCursorThatIsKeptAcrossAGrowthLeavesTheFreedTableAndMissesNothing() {
        begin();
        IntStream.range(0, 3).forEach(i -> out(udp(i)));
        var cursor = new ConnectionCursor();
        List<String> seen = new ArrayList<>(List.of(worker.next(cursor).client().toString()));
        engine.grow(100);
        engine.grow(200);
        worker.walk(cursor, now, 10, connection -> seen.add(connection.client().toString()));
        assertThat(seen).containsOnly(client(0), client(1), client(2));
    }

    private void begin() {
        begin(decision -> {});
    }

    private void begin(Layer layer) {
        start(builder().maxWorkers(3).port("lan", DENY_IN, layer, decision -> {
            if (interlude != null && growth == null) {
                startGrowth();
                interlude.run();
            }
        }));
    }

    /** Runs the steps on this test's worker, while another is deciding a first packet. */
    private void during(Runnable steps) {
        interlude = steps;
        Burst burst = add(new Burst(), "lan", TRIGGER);
        engine.newWorker().process(burst, now);
        growth.join();
        assertThat(errors).isEmpty();
        fates(burst).get(0).leaves("wan");
    }

    /** Returns once the larger table is published, and the growth is waiting for the call that this is made from. */
    private void startGrowth() {
        growth = new CompletableFuture<>();
        Thread grower = new Thread(() -> growth.completeAsync(
                () -> {
                    engine.grow(128);
                    return null;
                },
                Runnable::run));
        grower.setDaemon(true);
        grower.start();
        while (grower.getState() != Thread.State.TIMED_WAITING && !growth.isDone()) {
            LockSupport.parkNanos(50_000);
        }
        assertThat(growth).isNotDone();
    }
}
