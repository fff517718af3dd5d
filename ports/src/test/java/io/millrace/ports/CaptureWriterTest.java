package io.millrace.ports;

import static io.millrace.ports.CaptureBytes.hex;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CaptureWriterTest {
    private final Burst burst = new Burst();

    @TempDir
    private Path folder;

    @Test
    void theOutputIsNanosecondPcap() throws IOException {
        var out = new ByteArrayOutputStream();
        burst.setWireLength(burst.link(Link.IP).add(hex("45ab"), 0, 2), 60);
        try (var writer = CaptureWriter.create(out, "out", Link.IP)) {
            writer.write(burst, 0, 3_000_000_007L);
            writer.write(burst, 0, Long.MIN_VALUE);
        }

        assertThat(out.toByteArray())
                .isEqualTo(hex("4d3cb2a1 0200 0400 00000000 00000000 00000400 65000000"
                        + "03000000 07000000 02000000 3c000000 45ab 00000000 00000000 02000000 3c000000 45ab"));
    }

    @Test
    void packetsOfAnySizeAreReadBackUpToTheSnapLength() throws IOException {
        int[] lengths = {0, 65_490, 60, 65_520, 200_000, 300_000, 1};
        byte[] data = new byte[300_000];
        new Random(1).nextBytes(data);
        Path file = folder.resolve("out.pcap");
        try (var writer = CaptureWriter.create(file, Link.ETHERNET)) {
            for (int length : lengths) {
                writer.write(burst, burst.clear().add(data, 0, length), length);
            }
        }

        try (var reader = CaptureReader.open(file)) {
            for (int length : lengths) {
                assertThat(reader.next()).isTrue();
                assertThat(burst.toArray(reader.addTo(burst.clear())))
                        .isEqualTo(Arrays.copyOf(data, Math.min(length, 262_144)));
                assertThat(reader.wireLength()).isEqualTo(length);
            }
            assertThat(reader.next()).isFalse();
        }
    }

    @Test
    void aPacketOfAnotherLinkIsRefused() throws IOException {
        burst.add(new byte[1], 0, 1);
        try (var writer = CaptureWriter.create(OutputStream.nullOutputStream(), "out", Link.IP)) {
            assertThatIllegalArgumentException().isThrownBy(() -> writer.write(burst, 0, 0));
        }
    }

    @Test
    void aFailureToWriteShowsAtTheCloseAtTheLatest() {
        var fullDisk = new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                throw new IOException("No space left on device");
            }
        };
        var writer = CaptureWriter.create(fullDisk, "out.pcap", Link.ETHERNET);

        assertThatThrownBy(writer::close).hasMessage("out.pcap: no space left on device");
        assertThatIllegalStateException().isThrownBy(writer::flush);
    }

    @Test
    void aNullArgumentLeavesTheFileAlone() throws IOException {
        Path file = Files.writeString(folder.resolve("kept.pcap"), "kept");

        assertThatNullPointerException()
                .isThrownBy(() -> CaptureWriter.create(file, null))
                .withMessage("link");
        assertThatNullPointerException()
                .isThrownBy(() -> CaptureWriter.create(file, null, Link.IP))
                .withMessage("name");
        assertThat(file).hasContent("kept");
    }

    @Test
    void theStreamIsClosedOnce() throws IOException {
        var closes = new AtomicInteger();
        var out = new ByteArrayOutputStream() {
            @Override
            public void close() {
                closes.incrementAndGet();
            }
        };
        var writer = CaptureWriter.create(out, "out", Link.IP);
        writer.close();
        writer.close();

        assertThat(closes).hasValue(1);
        assertThatIllegalStateException().isThrownBy(writer::flush).withMessage("the capture is closed");
    }

    @Test
    void aFileThatCannotBeMadeIsNamed() {
        Path file = folder.resolve("missing/out.pcap");

        assertThatThrownBy(() -> CaptureWriter.create(file, Link.IP)).hasMessage(file + ": no such file or directory");
    }
}
