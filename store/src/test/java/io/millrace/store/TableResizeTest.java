package io.millrace.store;

import static io.millrace.store.Gateway.POOL;
import static io.millrace.store.Gateway.client;
import static io.millrace.store.StateFiles.drain;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.EndReason;
import io.millrace.engine.Engine;
import io.millrace.policy.Snat;
import io.millrace.store.Restoration.Reason;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** State that has more connections than the next table has room for. */
@Timeout(60)
class TableResizeTest {
    /** Clients, by their outside endpoints. */
    private final Map<String, String> live = new HashMap<>();

    @TempDir
    Path state;

    @Test
    void aCrashWithAFullTableLosesNoLiveConnection() throws IOException {
        List<EndReason> ends = new ArrayList<>();
        try (var old = new Gateway(engine(5000));
                var store = old.store(state.resolve("live")).open();
                var next = new Gateway(engine(5000).onConnectionEnd((connection, reason) -> ends.add(reason)))) {
            IntStream.range(0, 3000).forEach(i -> old.call(client(i)));
            call(old.after(ofSeconds(60)), 3000, 5000);
            drain(store);
            old.after(ofSeconds(61)).expire();
            call(old, 5000, 8000);
            store.poll();
            // These polls save the new connections, and only some of the ends.
            store.poll();
            next.now = old.now;

            try (var restarted = next.store(StateFiles.copy(state.resolve("live"), state.resolve("crashed")))
                    .open()) {
                assertThat(restarted.restoration().restored()).isGreaterThan(5000);
                assertAllAnswer(next);
                assertThat(next.answer(next.call(client(9000)))).isEqualTo(client(9000));
                assertThat(ends).isEmpty();
            }
        }
    }

    @Test
    void aTableThatWasGrownGrowsAgainAndIsSaved() throws IOException {
        saveGrownTable();

        for (int run = 0; run < 2; run++) {
            try (var next = new Gateway(engine(10));
                    var store = next.store(state).open()) {
                assertThat(store.restoration()).isEqualTo(new Restoration(100, Map.of()));
                assertThat(next.engine.maxConnections()).isEqualTo(125);
                assertAllAnswer(next);
            }
        }
    }

    @Test
    void aTableThatIsJustFullKeepsItsSize() throws IOException {
        saveGrownTable();

        try (var next = new Gateway(engine(100));
                var store = next.store(state).open()) {
            assertThat(store.restoration()).isEqualTo(new Restoration(100, Map.of()));
            assertThat(next.engine.maxConnections()).isEqualTo(100);
        }
    }

    @Test
    void aSuccessorGrowsForWhatTheOwnerOpensUpToItsLastPacket() throws IOException {
        try (var old = new Gateway(engine(100));
                var owner = old.store(state)
                        .onHandover(() -> call(old, 0, 100), () -> {})
                        .open();
                var next = new Gateway(engine(10));
                var successor = next.store(state).open()) {
            owner.start();
            successor.takeOver(ofSeconds(30));

            assertThat(successor.restoration()).isEqualTo(new Restoration(100, Map.of()));
            assertThat(next.connections()).isEqualTo(old.connections());
        }
    }

    @Test
    void aTableThatMayNotOrCannotGrowTakesWhatFits() throws IOException {
        saveGrownTable();
        Path copy = StateFiles.copy(state, state.resolve("copy"));

        try (var fixed = new Gateway(engine(10));
                var first = fixed.store(copy).growToFit(false).open();
                var noSlot = new Gateway(engine(10).maxWorkers(2));
                var second = noSlot.store(state).open()) {
            assertThat(first.restoration()).isEqualTo(new Restoration(10, Map.of(Reason.NO_ROOM, 90L)));
            assertThat(second.restoration()).isEqualTo(first.restoration());
        }
    }

    private void saveGrownTable() throws IOException {
        try (var old = new Gateway(engine(10));
                var store = old.store(state).open()) {
            old.engine.grow(1000);
            call(old, 0, 100);
            drain(store);
        }
    }

    /** Opens connections that are answered and then send again, so that a full table would not evict them. */
    private void call(Gateway gateway, int from, int to) {
        for (int i = from; i < to; i++) {
            String outside = gateway.call(client(i));
            gateway.answer(outside);
            gateway.call(client(i));
            live.put(outside, client(i));
        }
    }

    private void assertAllAnswer(Gateway gateway) {
        live.forEach((outside, client) -> assertThat(gateway.answer(outside)).isEqualTo(client));
    }

    private static Engine.Builder engine(int connections) {
        return Gateway.nat(Snat.to(POOL), connections);
    }
}
