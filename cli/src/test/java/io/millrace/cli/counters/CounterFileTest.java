package io.millrace.cli.counters;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.Metric;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.status.CountersReader;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CounterFileTest {
    @TempDir
    Path folder;

    private Path path;

    @BeforeEach
    void name() {
        path = folder.resolve("engine.counters");
    }

    @Test
    void metricsComeBackAsTheyWerePublishedAndOutlastTheirWriter() throws IOException {
        List<Metric> metrics = List.of(
                counter("a b=c\n\u00e9%", Long.MAX_VALUE), new Metric("open", Metric.Kind.GAUGE, "Open", Map.of(), -1));
        try (var file = CounterFile.create(path, 4)) {
            file.publish(metrics, 1234);
            assertThat(CounterFile.read(path).isWriterAlive()).isTrue();
        }

        CounterFile.Reading reading = CounterFile.read(path);

        assertThat(reading.metrics()).isEqualTo(metrics);
        assertThat(reading.publishedMillis()).isEqualTo(1234);
        assertThat(reading.pid()).isEqualTo(ProcessHandle.current().pid());
        assertThat(reading.isWriterAlive()).isFalse();
    }

    @Test
    void agronasOwnReaderReadsIt() throws IOException {
        try (var file = CounterFile.create(path, 4)) {
            file.publish(List.of(counter("lan", 7)), 0);
        }
        ByteBuffer bytes = ByteBuffer.allocateDirect(128 + 4 * 640).put(Files.readAllBytes(path));
        List<String> found = new ArrayList<>();

        new CountersReader(new UnsafeBuffer(bytes, 128, 4 * 512), new UnsafeBuffer(bytes, 128 + 4 * 512, 4 * 128))
                .forEach((long value, int id, String label) -> found.add(label + " " + value));

        assertThat(found).containsExactly("packets port=lan 7");
    }

    @Test
    void whatDoesNotFitIsCountedAndRoomIsReused() throws IOException {
        try (var file = CounterFile.create(path, 2)) {
            file.publish(List.of(counter("x".repeat(400), 0), counter("a", 1), counter("b", 2), counter("c", 3)), 0);
            assertThat(CounterFile.read(path).omitted()).isEqualTo(2);

            file.publish(List.of(counter("b", 4), counter("c", 5)), 0);
            assertThat(CounterFile.read(path).metrics()).containsExactlyInAnyOrder(counter("b", 4), counter("c", 5));
        }
    }

    @Test
    void aReadingIsOfOnePublication() throws Exception {
        try (var file = CounterFile.create(path, 64)) {
            var writing = CompletableFuture.runAsync(() -> {
                for (long round = 1; round <= 500; round++) {
                    long value = round;
                    file.publish(
                            IntStream.range(0, 64)
                                    .mapToObj(n -> counter("p" + n, value))
                                    .toList(),
                            round);
                    LockSupport.parkNanos(200_000);
                }
            });
            do {
                CounterFile.Reading reading = CounterFile.read(path);
                assertThat(reading.metrics()).allMatch(metric -> metric.value() == reading.publishedMillis());
            } while (!writing.isDone());
            writing.get();
        }
    }

    @Test
    void onlyADeadWritersFileIsReplaced() throws IOException {
        CounterFile first = CounterFile.create(path, 1);
        assertThatThrownBy(() -> CounterFile.create(path, 1)).hasMessageContaining("is writing it");
        first.close();
        assertThatThrownBy(() -> first.publish(List.of(), 0)).isInstanceOf(IllegalStateException.class);
        CounterFile.create(path, 1).close();

        Files.writeString(path, "somebody's notes");
        assertThatThrownBy(() -> CounterFile.create(path, 1)).hasMessageContaining("not a Millrace counters file");
        assertThat(path).hasContent("somebody's notes");
    }

    @ParameterizedTest
    @CsvSource({
        "0, 768, not a Millrace",
        "8, 768, has format",
        "15, 768, corrupt",
        "259, 768, corrupt",
        "127, 100, cut short",
        "127, 700, cut short"
    })
    void aDamagedFileIsRefusedWithTheCause(int spoilt, int length, String cause) throws IOException {
        try (var file = CounterFile.create(path, 1)) {
            file.publish(List.of(counter("lan", 7)), 0);
        }
        byte[] bytes = Files.readAllBytes(path);
        bytes[spoilt] = 0x7f;
        Files.write(path, Arrays.copyOf(bytes, length));

        assertThatThrownBy(() -> CounterFile.read(path))
                .isInstanceOf(IOException.class)
                .hasMessageContaining(cause);
    }

    private static Metric counter(String port, long value) {
        return new Metric("packets", Metric.Kind.COUNTER, "Packets", Map.of("port", port), value);
    }
}
