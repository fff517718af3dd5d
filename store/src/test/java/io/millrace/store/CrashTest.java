package io.millrace.store;

import static io.millrace.store.Gateway.POOL;
import static io.millrace.store.Gateway.SERVER;
import static io.millrace.store.Gateway.client;
import static io.millrace.store.StateFiles.drain;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.policy.Snat;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a copy of a running store's directory restores. {@link KillTest} does it with real processes. */
@Tag("slow")
class CrashTest {
    @TempDir
    Path state;

    @TempDir
    Path copies;

    @Test
    void everyKindOfConnectionIsSavedByAPoll() throws IOException {
        try (var old = SampleConnections.populated(SampleConnections.engine());
                var store = old.store(state).open();
                var next = new Gateway(SampleConnections.engine())) {
            drain(store);
            next.now = old.now;

            assertThat(next.store(crash()).load()).isEqualTo(new Restoration(SampleConnections.ALL, Map.of()));
            SampleConnections.assertAllAnswer(next);
        }
    }

    @Test
    void aBusyConnectionDoesNotLookIdleOrOutOfItsWindow() throws IOException {
        try (var old = Gateway.nat();
                var store = old.store(state).open();
                var next = Gateway.nat()) {
            String datagrams = old.call(client(1));
            String stream = old.handshake(client(2));
            drain(store);
            for (int i = 1; i <= 10; i++) {
                old.after(ofSeconds(60)).call(client(1));
                old.send(
                        "wan",
                        Frame.tcp(SERVER, stream)
                                .seq(1 + (i - 1) * 60_000)
                                .ack(1)
                                .payload(60_000));
                old.send("lan", Frame.tcp(client(2), SERVER).seq(1).ack(1 + i * 60_000));
            }
            assertThat(store.poll()).as("records for ordinary packets").isZero();
            old.call(client(3));
            drain(store);
            next.now = old.now;
            next.after(ofSeconds(119)).store(crash()).load();

            assertThat(next.answer(datagrams)).isEqualTo(client(1));
            assertThat(next.answer(stream, 600_001)).isEqualTo(client(2));
        }
    }

    @Test
    void aCleanStopsWindowsAreNotTrustedOnceAnotherRunHasBegun() throws IOException {
        try (var first = Gateway.nat();
                var second = Gateway.nat();
                var third = Gateway.nat()) {
            String outside = first.handshake(client(1));
            var owner = first.store(state).open();
            try (var store = second.store(state).open()) {
                owner.close();
                store.takeOver(ofSeconds(1));
                third.store(crash()).load();

                assertThat(third.answer(outside, 1_000_000)).isEqualTo(client(1));
            }
        }
    }

    @Test
    void endsAndChangesOfStateAreSaved() throws IOException {
        try (var old = Gateway.nat();
                var store = old.store(state).open();
                var next = Gateway.nat()) {
            old.call(client(1));
            old.handshake(client(2));
            drain(store);
            old.remove(client(1));
            old.send("lan", Frame.tcp(client(2), SERVER).flags("FA").seq(1).ack(1));
            drain(store);
            next.store(crash()).load();

            assertThat(next.connections()).singleElement().asString().contains(client(2), "HALF_CLOSED");
        }
    }

    @Test
    void aPortGoesToItsLastHolderThoughTheEndOfTheFirstWasLost() throws IOException {
        Snat fewPorts = Snat.to(POOL).ports(10_000, 14_999);
        try (var old = new Gateway(Gateway.nat(fewPorts, 5000));
                var store = old.store(state).open();
                var next = new Gateway(Gateway.nat(fewPorts, 10_000))) {
            IntStream.range(0, 5000).forEach(i -> old.call(client(i)));
            drain(store);
            old.after(ofSeconds(121)).expire();
            List<String> outside = IntStream.range(5000, 10_000)
                    .mapToObj(i -> old.call(client(i)))
                    .toList();
            store.poll();
            store.poll();
            // These polls save the new connections, and only some of the ends.
            store.poll();
            next.now = old.now;

            assertThat(next.store(crash()).load().refused()).containsOnlyKeys(Restoration.Reason.NAT_PORT_TAKEN);
            for (int i = 0; i < 5000; i++) {
                assertThat(next.answer(outside.get(i))).isEqualTo(client(5000 + i));
            }
        }
    }

    @Test
    void aCrashDuringTheFirstCheckpointLosesNothing() throws IOException {
        try (var first = large();
                var second = large();
                var third = large()) {
            IntStream.range(0, 6000).forEach(i -> first.call(client(i)));
            first.store(state).open().close();
            try (var store = second.store(state).open()) {
                second.call(client(6000));
                store.poll();

                assertThat(StateFiles.segments(state)).hasSize(2);
                assertThat(third.store(crash()).load()).isEqualTo(new Restoration(6001, Map.of()));
                assertThat(third.connections()).isEqualTo(second.connections());
            }
        }
    }

    @Test
    void connectionsFollowTheEngineToALargerTable() throws IOException {
        try (var old = large();
                var store = old.store(state).open()) {
            IntStream.range(0, 3000).forEach(i -> old.call(client(i)));
            drain(store);
            old.engine.grow(20_000);
            do {
                try (var next = large()) {
                    assertThat(next.store(crash()).load().restored()).isEqualTo(3000);
                }
            } while (store.poll() > 0);
            old.remove(client(7));
            drain(store);

            try (var next = large()) {
                assertThat(next.store(crash()).load()).isEqualTo(new Restoration(2999, Map.of()));
            }
        }
    }

    @Test
    void theLogStaysSmallUnderChurnAndKeepsWhatNeverChanges() throws IOException {
        try (var old = large();
                var store = old.store(state).open();
                var next = large()) {
            old.handshake(client(0));
            while (Files.exists(state.resolve("connections-00000001.map"))) {
                assertThat(StateFiles.segments(state)).hasSizeLessThan(8);
                old.after(ofSeconds(121)).expire();
                old.answer(POOL + ":40000", 1);
                IntStream.range(1, 2000).forEach(i -> old.call(client(i)));
                drain(store);
            }
            next.now = old.now;

            assertThat(next.store(crash()).load()).isEqualTo(new Restoration(2000, Map.of()));
            assertThat(next.answer(POOL + ":40000", 1)).isEqualTo(client(0));
        }
    }

    private static Gateway large() {
        return new Gateway(Gateway.nat(Snat.to(POOL), 10_000));
    }

    private Path crash() throws IOException {
        return StateFiles.copy(state, Files.createTempDirectory(copies, null));
    }
}
