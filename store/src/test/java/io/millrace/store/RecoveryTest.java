package io.millrace.store;

import static io.millrace.store.Gateway.client;
import static io.millrace.store.StateFiles.drain;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.time.Duration.ofHours;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Checks exactly which connections survive damage. Each test starts from a crashed store's state, with a page for each
 * of five clients.
 */
@Tag("slow")
class RecoveryTest {
    private static final String SEGMENT = "connections-00000001.map";
    private static final int CLIENTS = 5;

    private final List<String> outside = new ArrayList<>();
    private Path state;

    @TempDir
    Path folder;

    @BeforeEach
    void crash() throws IOException {
        try (var old = Gateway.nat();
                var store = old.store(folder.resolve("live")).open()) {
            for (int i = 0; i < CLIENTS; i++) {
                outside.add(old.call(client(i + 1)));
                drain(store);
            }
            state = StateFiles.copy(folder.resolve("live"), folder.resolve("state"));
        }
    }

    @Test
    void aTornPageCostsOnlyItsOwnConnections() throws IOException {
        damage(SEGMENT, bytes -> zero(bytes, recordOf(3, bytes), 4));

        assertThat(restore(1, 2, 4, 5))
                .containsExactly(state.resolve(SEGMENT) + " is corrupt: page 2 is missing or damaged;"
                        + " lost 1 of its 5 pages; set aside as " + SEGMENT + ".damaged-1");
        assertThat(restore(1, 2, 4, 5)).isEmpty();
    }

    @Test
    void pagesAreFoundWithoutTheMapsHeaderAndLookupTable() throws IOException {
        damage(SEGMENT, bytes -> zero(bytes, 0, recordOf(1, bytes) - 64));

        assertThat(restore(1, 2, 3, 4, 5)).singleElement().asString().contains("lost nothing");
    }

    @Test
    void aCutFileGivesThePagesBeforeTheCut() throws IOException {
        damage(SEGMENT, bytes -> Arrays.copyOf(bytes, recordOf(4, bytes)));

        assertThat(restore(1, 2, 3)).singleElement().asString().contains("is cut short; read 3 whole pages");
    }

    @Test
    void theIndexAndTheTrailerMayBothBeLost() throws IOException {
        damage("index", bytes -> new byte[0]);
        damage(SEGMENT, bytes -> zero(bytes, bytes.length - 4096, 4096));

        assertThat(restore(1, 2, 3, 4, 5)).hasSize(2);
    }

    @Test
    void anIndexThatIsOlderThanTheSegmentsLosesNothing() throws IOException {
        byte[] stale = Files.readAllBytes(state.resolve("index"));
        restore(1, 2, 3, 4, 5);
        Files.write(state.resolve("index"), stale);

        assertThat(restore(1, 2, 3, 4, 5)).singleElement().asString().contains(SEGMENT, "missing");
    }

    @Test
    void anUnlistedSegmentIsRestoredToo() throws IOException {
        Path older = StateFiles.copy(state, folder.resolve("older"));
        try (var next = Gateway.nat();
                var store = next.store(state).open()) {
            outside.add(next.call(client(CLIENTS + 1)));
            drain(store);
            for (Path segment : StateFiles.segments(state)) {
                Files.copy(segment, older.resolve(segment.getFileName()), StandardCopyOption.REPLACE_EXISTING);
            }
        }
        state = older;

        assertThat(restore(1, 2, 3, 4, 5, 6)).isEmpty();
    }

    @Test
    void anUnlistedSegmentThatHasPagesAndNoTrailerIsDamaged() throws IOException {
        String unlisted = "connections-00000002.map";
        Path older = StateFiles.copy(state, folder.resolve("older"));
        try (var next = Gateway.nat();
                var store = next.store(state).open()) {
            outside.add(next.call(client(CLIENTS + 1)));
            drain(store);
            Files.copy(state.resolve(unlisted), older.resolve(unlisted));
        }
        state = older;
        damage(unlisted, bytes -> Arrays.copyOf(bytes, bytes.length / 2));

        assertThat(restore(1, 2, 3, 4, 5, 6)).singleElement().asString().contains(unlisted + " is cut short");
    }

    @Test
    void anIndexWithJunkForItsFormatIsDamagedAndNotNewer() throws IOException {
        Files.writeString(state.resolve("index"), "MILLSTATUUUU");

        assertThat(restore(1, 2, 3, 4, 5)).singleElement().asString().contains("index");
    }

    @Test
    void aFileThatWasSetAsideEarlierIsKept() throws IOException {
        for (String junk : List.of("first", "second")) {
            Files.writeString(state.resolve("index"), junk);
            restore(1, 2, 3, 4, 5);
        }

        assertThat(state.resolve("index.damaged-1")).hasContent("first");
        assertThat(state.resolve("index.damaged-2")).hasContent("second");
    }

    @Test
    void aCheckMayRefuseDamageAndNothingIsThenTouched() throws IOException {
        damage(SEGMENT, bytes -> zero(bytes, recordOf(3, bytes), 4));
        Files.createFile(state.resolve("lock"));
        var before = StateFiles.fingerprint(state);

        try (var next = Gateway.nat()) {
            var builder = next.store(state).onRestored(found -> {
                throw new IllegalStateException(found.toString());
            });
            assertThatThrownBy(builder::open).hasMessage("restored 4 connections from damaged state");
            assertThat(next.open()).isZero();
        }
        assertThat(StateFiles.fingerprint(state)).isEqualTo(before);
    }

    @Test
    void aSuccessorRefusesDamageAndTheOwnersCleanStopRepairsIt() throws IOException {
        try (var old = Gateway.nat();
                var owner = old.store(state).open();
                var next = Gateway.nat()) {
            damage("index", bytes -> zero(bytes, 20, 20));

            assertThatThrownBy(next.store(state)::open).hasMessageContaining("index is corrupt");
            assertThat(owner.isSaving()).isTrue();
        }
        assertThat(restore(1, 2, 3, 4, 5)).isEmpty();
    }

    @Test
    void connectionsDoNotLookIdleWhenTheNewestSegmentIsLost() throws IOException {
        try (var next = Gateway.nat()) {
            byte[] oldest = Files.readAllBytes(state.resolve(SEGMENT));
            next.store(state).open().close();
            for (Path segment : StateFiles.segments(state)) {
                Files.write(segment, new byte[0]);
            }
            Files.write(state.resolve(SEGMENT), oldest);
            Files.delete(state.resolve("index"));
        }

        try (var later = Gateway.nat().after(ofHours(1));
                var store = later.store(state).open()) {
            assertThat(store.restoration().restored()).isEqualTo(CLIENTS);
        }
    }

    /** Starts and stops an owner, which must have just these clients, each on its NAT port. Returns the damage. */
    private List<String> restore(int... clients) throws IOException {
        try (var next = Gateway.nat();
                var store = next.store(state).open()) {
            assertThat(store.restoration().restored()).isEqualTo(clients.length);
            assertThat(store.restoration().refused()).isEqualTo(Map.of());
            IntStream.of(clients)
                    .forEach(i -> assertThat(next.answer(outside.get(i - 1))).isEqualTo(client(i)));
            return store.restoration().damage();
        }
    }

    private void damage(String name, UnaryOperator<byte[]> edit) throws IOException {
        Files.write(state.resolve(name), edit.apply(Files.readAllBytes(state.resolve(name))));
    }

    /** Returns the offset of the client's address in the segment. */
    private static int recordOf(int client, byte[] segment) {
        byte[] addresses = {10, 0, 0, (byte) client, (byte) 198, 51, 100, 7};
        return new String(segment, ISO_8859_1).indexOf(new String(addresses, ISO_8859_1));
    }

    private static byte[] zero(byte[] bytes, int from, int length) {
        Arrays.fill(bytes, from, from + length, (byte) 0);
        return bytes;
    }
}
