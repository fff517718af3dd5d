package io.millrace.store;

import static io.millrace.store.Gateway.POOL;
import static io.millrace.store.Gateway.client;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.Engine;
import io.millrace.parser.KeyProfile;
import io.millrace.policy.Acl;
import io.millrace.policy.Snat;
import io.millrace.store.Restoration.Reason;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Checks what is restored after a clean stop. */
class RestartTest {
    @TempDir
    Path state;

    @ParameterizedTest
    @CsvSource({"FULL, FULL", "FULL, FIVE_TUPLE", "FIVE_TUPLE, FULL"})
    void everyKindOfConnectionResumesAsItWas(KeyProfile before, KeyProfile after) throws IOException {
        try (var old = SampleConnections.populated(SampleConnections.engine().keyProfile(before));
                var next = new Gateway(SampleConnections.engine().keyProfile(after))) {
            old.store(state).open().close();
            next.now = old.now;

            try (var store = next.store(state).open()) {
                assertThat(store.isOwner()).isTrue();
                assertThat(store.restoration()).isEqualTo(new Restoration(SampleConnections.ALL, Map.of()));
                assertThat(next.connections()).isEqualTo(old.connections());
                SampleConnections.assertAllAnswer(next);
            }
        }
    }

    @Test
    void windowsStayEnforced() throws IOException {
        try (var old = Gateway.nat();
                var next = Gateway.nat()) {
            String outside = old.handshake(client(1));
            old.store(state).open().close();
            next.store(state).load();

            assertThat(next.answer(outside, 1_000_000)).isEqualTo("OUT_OF_WINDOW");
            assertThat(next.answer(outside, 1)).isEqualTo(client(1));
        }
    }

    @Test
    void idleTimeRunsOnBetweenRuns() throws IOException {
        try (var old = Gateway.nat();
                var next = Gateway.nat().after(ofSeconds(130))) {
            String early = old.call(client(1));
            String late = old.after(ofSeconds(100)).call(client(2));
            old.store(state).open().close();

            assertThat(ConnectionStore.savedAt(state)).contains(Instant.parse("2024-01-01T00:01:40Z"));
            assertThat(next.store(state).load()).hasToString("restored 1 connection; left out 1 idle past the timeout");
            assertThat(next.answer(early)).isEqualTo("NO_CONNECTION");
            assertThat(next.after(ofSeconds(91)).answer(late)).isEqualTo("NO_CONNECTION");
        }
    }

    @Test
    void clocksWithAnyOriginsAreTiedByTheDate() throws IOException {
        try (var old = Gateway.nat();
                var next = Gateway.nat()) {
            old.now = -5_000_000_000_000L;
            String early = old.call(client(1));
            String late = old.after(ofSeconds(100)).call(client(2));
            old.store(state).clock(() -> old.now).open().close();
            next.now = 77;
            next.store(state).clock(() -> next.now).load();

            assertThat(next.after(ofSeconds(30)).answer(early)).isEqualTo("NO_CONNECTION");
            assertThat(next.answer(late)).isEqualTo(client(2));
        }
    }

    @Test
    void aSmallerPoolTakesNoPortFromAConnectionThatMayKeepIt() throws IOException {
        try (var old = new Gateway(Gateway.nat(Snat.to(POOL).ports(2000, 2099), 100));
                var next = new Gateway(Gateway.nat(Snat.to(POOL).ports(2000, 2049), 100))) {
            List<String> outside =
                    IntStream.range(0, 100).mapToObj(i -> old.call(client(i))).toList();
            old.store(state).open().close();

            assertThat(next.store(state).load()).isEqualTo(new Restoration(50, Map.of(Reason.NO_ROOM, 50L)));
            for (int i = 0; i < 100; i++) {
                if (outside.get(i).compareTo(POOL + ":2050") < 0) {
                    assertThat(next.answer(outside.get(i))).isEqualTo(client(i));
                }
            }
        }
    }

    @Test
    void whatAnEngineCannotTakeIsCountedByReason() throws IOException {
        try (var old = Gateway.nat();
                var small = new Gateway(Gateway.nat(Snat.to(POOL), 2));
                var renamed = new Gateway(Engine.builder().maxConnections(8).port("guests"));
                var closed = new Gateway(Engine.builder().maxConnections(8).port("lan", Acl.denyAll()))) {
            IntStream.range(0, 3).forEach(i -> old.call(client(i)));
            old.store(state).open().close();

            assertThat(small.store(state).load()).isEqualTo(new Restoration(2, Map.of(Reason.NO_ROOM, 1L)));
            assertThat(renamed.store(state).load()).isEqualTo(new Restoration(0, Map.of(Reason.NO_PORT, 3L)));
            assertThat(closed.store(state).load()).isEqualTo(new Restoration(0, Map.of(Reason.DENIED, 3L)));
        }
    }

    @Test
    void loadingWritesNothing() throws IOException {
        try (var old = SampleConnections.populated(SampleConnections.engine());
                var reader = new Gateway(SampleConnections.engine())) {
            old.store(state).open().close();
            var before = StateFiles.fingerprint(state);

            assertThat(reader.store(state).load().restored()).isEqualTo(SampleConnections.ALL);
            assertThat(StateFiles.fingerprint(state)).isEqualTo(before);
        }
    }

    @Test
    void aNewDirectoryIsEmptyAndPrivate() throws IOException {
        assertThat(ConnectionStore.savedAt(state)).isEmpty();
        Path fresh = state.resolve("a/b");
        try (var gateway = Gateway.nat();
                var store = gateway.store(fresh).open()) {
            assertThat(store.restoration()).hasToString("restored 0 connections");
        }
        assertThat(Files.getPosixFilePermissions(fresh)).isEqualTo(PosixFilePermissions.fromString("rwx------"));
        for (Path file : StateFiles.list(fresh)) {
            assertThat(Files.getPosixFilePermissions(file)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
        }
    }

    @Test
    void anInterruptedThreadStillSaves() throws IOException {
        try (var old = Gateway.nat();
                var next = Gateway.nat()) {
            var store = old.store(state).open();
            old.call(client(1));
            Thread.currentThread().interrupt();
            store.close();

            assertThat(Thread.interrupted()).isTrue();
            assertThat(next.store(state).load().restored()).isOne();
        }
    }

    @Test
    void closingTheEngineFirstKeepsWhatWasSavedAndFreesTheDirectory() throws IOException {
        var old = Gateway.nat();
        old.call(client(1));
        var store = old.store(state).open();
        old.close();

        assertThatThrownBy(store::close).isInstanceOf(StateException.class).hasMessageContaining("closed");
        try (var next = Gateway.nat();
                var reopened = next.store(state).open()) {
            assertThat(reopened.isOwner()).isTrue();
            assertThat(reopened.restoration().restored()).isOne();
        }
    }

    @Test
    void anEngineHasOneStoreAtATime() throws IOException {
        try (var gateway = Gateway.nat();
                var first = gateway.store(state.resolve("a")).open()) {
            assertThatThrownBy(gateway.store(state.resolve("b"))::open).hasMessageContaining("close that store first");
            gateway.call(client(1));
            assertThat(first.poll()).isOne();
        }
    }

    @Test
    void aCheckThatThrowsKeepsWhatWasLeftOut() throws IOException {
        try (var first = Gateway.nat();
                var small = new Gateway(Gateway.nat(Snat.to(POOL), 1));
                var last = Gateway.nat()) {
            var store = first.store(state).open();
            first.call(client(1));
            first.call(client(2));
            store.close();

            assertThatThrownBy(() -> small.store(state)
                            .growToFit(false)
                            .onRestored(result -> {
                                throw new IllegalStateException(result.toString());
                            })
                            .open())
                    .hasMessageContaining("left out 1 over the connection limit");

            assertThat(small.open()).isZero();
            try (var next = last.store(state).open()) {
                assertThat(next.isOwner()).isTrue();
                assertThat(last.connections()).isEqualTo(first.connections());
            }
        }
    }
}
