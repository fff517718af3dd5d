package io.millrace.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.millrace.policy.Snat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.ThrowingConsumer;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class BadStateTest {
    private static final String INDEX = "index";
    private static final String SEALED = "connections-00000002.map";
    private static final String OPEN = "connections-00000001.map";
    private static final int TRAILER_BYTES = 56;

    @TempDir
    static Path good;

    @TempDir
    Path state;

    @BeforeAll
    static void save() throws IOException {
        try (var gateway = SampleConnections.populated(SampleConnections.engine());
                var store = gateway.store(good.resolve("stopped")).open()) {
            StateFiles.drain(store);
            StateFiles.copy(good.resolve("stopped"), good.resolve("killed"));
        }
    }

    static Stream<Arguments> damage() {
        UnaryOperator<byte[]> foreign =
                bytes -> "a list of something else\n".repeat(9).getBytes(ISO_8859_1);
        UnaryOperator<byte[]> half = bytes -> Arrays.copyOf(bytes, bytes.length / 2);
        UnaryOperator<byte[]> empty = bytes -> new byte[0];
        return Stream.of(
                row(INDEX, empty, "is empty"),
                row(INDEX, half, "is cut short"),
                row(INDEX, foreign, "is not in Millrace's format"),
                row(INDEX, bytes -> flip(bytes, 20), "is corrupt: a checksum is wrong"),
                row(INDEX, bytes -> flip(bytes, 11), "is corrupt: a checksum is wrong"),
                row(INDEX, bytes -> new byte[bytes.length], "is not in Millrace's format"),
                row(SEALED, empty, "is empty"),
                row(SEALED, half, "is cut short"),
                row(SEALED, bytes -> Arrays.copyOf(bytes, bytes.length - 1), "is cut short"),
                row(SEALED, foreign, "is not in Millrace's format"),
                row(SEALED, bytes -> flip(bytes, bytes.length / 2), "is corrupt: a checksum is wrong"),
                row(SEALED, bytes -> flip(bytes, bytes.length - 9), "is corrupt: a checksum is wrong"),
                row(SEALED, bytes -> flip(bytes, bytes.length - TRAILER_BYTES + 11), "is corrupt: a checksum is wrong"),
                row(SEALED, bytes -> Arrays.copyOfRange(bytes, 1, bytes.length), "is corrupt: its length"),
                row(OPEN, half, "is cut short"),
                row(OPEN, bytes -> flip(bytes, 100), "is corrupt: a checksum is wrong"),
                row(OPEN, bytes -> flip(bytes, new String(bytes, ISO_8859_1).lastIndexOf("six")), "is corrupt: page"));
    }

    @ParameterizedTest(name = "{0} {2}")
    @MethodSource("damage")
    void damageIsRefusedByAReaderAndSetAsideUntouchedByAnOwner(String name, UnaryOperator<byte[]> damage, String cause)
            throws IOException {
        Path file = StateFiles.copy(good.resolve(name.equals(OPEN) ? "killed" : "stopped"), state)
                .resolve(name);
        Files.createFile(state.resolve("lock"));
        byte[] damaged = damage.apply(Files.readAllBytes(file));
        Files.write(file, damaged);

        assertRefused(file + " " + cause, ConnectionStore.Builder::load);
        assertStarts(file + " " + cause);
        assertThat(state.resolve(name + ".damaged-1")).hasBinaryContent(damaged);
    }

    @ParameterizedTest
    @CsvSource({"index, MILLSTAT, 40", "index, MILLSTAT, 64", SEALED + ", MILLPART, 56", SEALED + ", MILLPART, 80"})
    void aNewerFormatIsNoDamage(String name, String magic, int length) throws IOException {
        Path file = StateFiles.copy(good.resolve("stopped"), state).resolve(name);
        Files.createFile(state.resolve("lock"));
        Files.delete(state.resolve(INDEX));
        var newer = ByteBuffer.allocate(length).put(magic.getBytes(ISO_8859_1)).putInt(3);
        var crc = new CRC32C();
        crc.update(newer.array(), 0, length - 4);
        Files.write(file, newer.putInt(length - 4, (int) crc.getValue()).array(), CREATE, APPEND);

        assertRefused(file + " has format 3, newer than this release's 2", ConnectionStore.Builder::open);
    }

    @ParameterizedTest
    @ValueSource(strings = {SEALED, INDEX})
    void aMissingFileIsNamed(String name) throws IOException {
        Files.delete(StateFiles.copy(good.resolve("stopped"), state).resolve(name));

        assertRefused(state.resolve(name) + " is missing", ConnectionStore.Builder::load);
        assertStarts(state.resolve(name) + " is missing");
    }

    @ParameterizedTest
    @ValueSource(strings = {SEALED, INDEX, "lock"})
    void aDirectoryInAFilesPlaceIsSetAside(String name) throws IOException {
        Files.deleteIfExists(StateFiles.copy(good.resolve("stopped"), state).resolve(name));
        Files.createDirectories(state.resolve(name).resolve("inside"));

        assertStarts(state.resolve(name) + " is not ");
        assertThat(state.resolve(name + ".damaged-1/inside")).exists();
    }

    @Test
    void theLockFilesContentIsIgnored() throws IOException {
        Files.writeString(StateFiles.copy(good.resolve("stopped"), state).resolve("lock"), "torn");

        try (var gateway = new Gateway(SampleConnections.engine());
                var store = gateway.store(state).open()) {
            assertThat(store.restoration()).isEqualTo(new Restoration(SampleConnections.ALL, Map.of()));
        }
    }

    @Test
    void anotherProgramsDirectoryGainsNoFile() throws IOException {
        Files.writeString(state.resolve(INDEX), "<html>");

        assertRefused(state.resolve(INDEX) + " is not in Millrace's format", ConnectionStore.Builder::open);
    }

    @Test
    void damageFoundLateUndoesTheRestore() throws IOException {
        try (var gateway = new Gateway(Gateway.nat(Snat.to(Gateway.POOL), 4096))) {
            for (int i = 0; i < 3000; i++) {
                gateway.call(Gateway.client(i));
            }
            gateway.store(state.resolve("run")).open().close();
            try (var second = new Gateway(Gateway.nat(Snat.to(Gateway.POOL), 4096));
                    var store = second.store(state.resolve("run")).open();
                    var third = Gateway.nat()) {
                Path copy = StateFiles.copy(state.resolve("run"), state.resolve("copy"));
                Path oldest = StateFiles.segments(copy).get(0);
                Files.write(oldest, flip(Files.readAllBytes(oldest), 1 << 20));

                assertThat(store.isOwner()).isTrue();
                assertThatThrownBy(third.store(copy)::load).hasMessageContaining(oldest + " is corrupt");
                assertThat(third.open()).isZero();
            }
        }
    }

    @Test
    void aRegularFileOrAMissingPathIsRefused() throws IOException {
        Path file = Files.createFile(state.resolve("file"));
        try (var gateway = Gateway.nat()) {
            assertThatThrownBy(gateway.store(file)::open).hasMessageStartingWith(file + " is not a directory; ");
            assertThatThrownBy(gateway.store(state.resolve("none"))::load).hasMessageContaining("does not exist");
        }
    }

    private void assertStarts(String message) throws IOException {
        try (var gateway = new Gateway(SampleConnections.engine());
                var store = gateway.store(state).open();
                var reader = new Gateway(SampleConnections.engine())) {
            assertThat(store.isSaving()).isTrue();
            assertThat(gateway.errors).isEqualTo(store.restoration().damage());
            assertThat(gateway.errors).singleElement().asString().startsWith(message);
            assertThat(reader.store(state).load()).isEqualTo(new Restoration(gateway.open(), Map.of()));
        }
    }

    private void assertRefused(String message, ThrowingConsumer<ConnectionStore.Builder> use) throws IOException {
        var before = StateFiles.fingerprint(state);
        try (var gateway = new Gateway(SampleConnections.engine().maxWorkers(2))) {
            // The second attempt shows that the first freed its worker's slot and its lock.
            for (int attempt = 0; attempt < 2; attempt++) {
                assertThatThrownBy(() -> use.accept(gateway.store(state)))
                        .isInstanceOf(StateException.class)
                        .hasMessageStartingWith(message)
                        .hasMessageContaining("; ")
                        .hasMessageNotContaining("\n");
            }
            assertThat(gateway.open()).isZero();
        }
        assertThat(StateFiles.fingerprint(state)).isEqualTo(before);
    }

    private static Arguments row(String file, UnaryOperator<byte[]> damage, String cause) {
        return arguments(file, damage, cause);
    }

    private static byte[] flip(byte[] bytes, int at) {
        bytes[at] ^= 2;
        return bytes;
    }
}
