package io.millrace.store;

import static io.millrace.store.Gateway.client;
import static io.millrace.store.StateFiles.drain;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.store.internal.Directory;
import io.millrace.store.internal.Transaction;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Builds the files that a kill leaves in the middle of each step of writing. The next owner must restore every saved
 * connection and report no damage. Each test starts from a state whose index lists segment 1 only.
 */
class KillPointTest {
    private static final String FIRST = "connections-00000001.map";
    private static final String SECOND = "connections-00000002.map";

    /** Clients, by their outside endpoints. */
    private final Map<String, String> saved = new HashMap<>();

    private Path state;

    @TempDir
    Path folder;

    @BeforeEach
    void saveFiveConnections() throws IOException {
        try (var old = Gateway.nat();
                var store = old.store(folder.resolve("live")).open()) {
            for (int i = 1; i <= 5; i++) {
                saved.put(old.call(client(i)), client(i));
            }
            drain(store);
            state = StateFiles.copy(folder.resolve("live"), folder.resolve("state"));
        }
    }

    /** A negative length counts from the end: -56 lacks just the trailer, and the largest is the whole file. */
    @ParameterizedTest
    @ValueSource(ints = {0, 100, 4096, 1 << 20, -56, -20, Integer.MAX_VALUE})
    void aKillWhileASegmentIsCreatedIsNoDamage(int length) throws IOException {
        byte[] blank = blankSecondSegment();
        int written = length < 0 ? blank.length + length : Math.min(length, blank.length);
        Files.write(state.resolve(SECOND), Arrays.copyOf(blank, written));

        assertRestoresAllWithoutDamage();
    }

    @Test
    void aKillWhileTheVeryFirstSegmentIsCreatedIsNoDamage() throws IOException {
        Path fresh = folder.resolve("fresh");
        try (var gateway = Gateway.nat();
                var replay = replay(gateway, fresh)) {
            replay.stage();
            state = Files.createDirectory(folder.resolve("killed"));
            Files.copy(fresh.resolve("index"), state.resolve("index"));
        }
        Files.createFile(state.resolve(FIRST));
        saved.clear();

        assertRestoresAllWithoutDamage();
    }

    @Test
    void aKillWhileTheFirstIndexIsWrittenIsNoDamage() throws IOException {
        state = Files.createDirectory(folder.resolve("killed"));
        Files.createFile(state.resolve("lock"));
        Files.createFile(state.resolve("index.new"));
        saved.clear();

        assertRestoresAllWithoutDamage();
    }

    @Test
    void aReplayThatIsKilledJustBeforeItWritesTheIndexChangesNothing() throws IOException {
        Path killed = folder.resolve("killed");
        try (var gateway = Gateway.nat();
                var replay = replay(gateway, state)) {
            gateway.remove(client(1));
            gateway.call(client(6));
            replay.stage();
            StateFiles.copy(state, killed);
            replay.commit();
        }
        assertThat(StateFiles.list(state))
                .containsExactly(state.resolve(SECOND), state.resolve("index"), state.resolve("lock"));
        Files.copy(state.resolve(SECOND), killed.resolve(SECOND), REPLACE_EXISTING);
        state = killed;

        assertRestoresAllWithoutDamage();
    }

    /** If they stayed, a start after the successor's own kill would read them as the newest part of its log. */
    @Test
    void aSuccessorDeletesUnlistedSegmentsBeforeItWritesItsOwn() throws IOException {
        Path leftover = state.resolve("connections-00000009.map");
        try (var old = Gateway.nat();
                var next = Gateway.nat()) {
            var owner = old.store(state).open();
            try (var successor = next.store(state).open()) {
                owner.close();
                Files.createFile(leftover);
                successor.takeOver(ofSeconds(1));
                successor.poll();

                assertThat(leftover).doesNotExist();
            }
        }
    }

    /** An owner that starts after every connection has expired creates the segment and adds no page to it. */
    private byte[] blankSecondSegment() throws IOException {
        Path scratch = StateFiles.copy(state, folder.resolve("scratch"));
        try (var later = Gateway.nat().after(ofHours(1));
                var store = later.store(scratch).open()) {
            assertThat(store.restoration().restored()).isZero();
            return Files.readAllBytes(scratch.resolve(SECOND));
        }
    }

    private static Transaction replay(Gateway gateway, Path directory) throws StateException {
        var transaction = new Transaction(gateway.engine, new Directory(directory), () -> gateway.now);
        transaction.begin();
        return transaction;
    }

    private void assertRestoresAllWithoutDamage() throws IOException {
        try (var next = Gateway.nat();
                var store = next.store(state).open()) {
            assertThat(next.errors).isEmpty();
            assertThat(store.restoration()).isEqualTo(new Restoration(saved.size(), Map.of()));
            saved.forEach((outside, client) -> assertThat(next.answer(outside)).isEqualTo(client));
        }
        assertThat(StateFiles.list(state))
                .containsExactly(StateFiles.segments(state).get(0), state.resolve("index"), state.resolve("lock"));
    }
}
