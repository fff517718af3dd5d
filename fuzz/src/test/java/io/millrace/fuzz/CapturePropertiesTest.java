package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.ports.CaptureException;
import io.millrace.ports.CaptureReader;
import io.millrace.ports.CaptureWriter;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.zip.GZIPOutputStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;

class CapturePropertiesTest {
    private static final HexFormat HEX = HexFormat.of();
    private static final int[] LINK_TYPES = {0, 1, 101, 113, 276};

    private final Burst burst = new Burst(1);

    /** The packets read, in hex, and the fault that ended them, if any. */
    private record Outcome(List<String> packets, String fault) {}

    private interface Opener {
        CaptureReader open() throws CaptureException;
    }

    @Property(tries = 100)
    void writtenPacketsAreReadBack(@ForAll @Size(max = 8) List<byte[]> packets, @ForAll Link link) throws IOException {
        var out = new ByteArrayOutputStream();
        try (var writer = CaptureWriter.create(out, "out", link)) {
            for (byte[] packet : packets) {
                writer.write(burst, burst.clear().link(link).add(packet, 0, packet.length), 1);
            }
        }

        assertThat(stream(out.toByteArray()))
                .isEqualTo(new Outcome(packets.stream().map(HEX::formatHex).toList(), ""));
    }

    @Property(tries = 1000)
    void aMutatedCaptureGivesFramesOrOneLineAndTheSameFromAFileAsFromAStream(@ForAll Random random) throws IOException {
        byte[] bytes = mutate(capture(random), random);
        if (random.nextInt(4) == 0) {
            bytes = random.nextBoolean() ? gzip(bytes) : mutate(gzip(bytes), random);
        }
        Path file = Files.write(Files.createTempFile("millrace", ".pcap"), bytes);
        try {
            Outcome streamed = stream(bytes);

            assertThat(streamed.fault).matches("|input: \\p{Print}+");
            assertThat(read(() -> CaptureReader.open(file, "input"))).isEqualTo(streamed);
        } finally {
            Files.delete(file);
        }
    }

    @Property(tries = 500)
    void aCutCaptureGivesItsFirstFramesAndNeverTheLastUnremarked(@ForAll Random random) throws IOException {
        byte[] bytes = random.nextBoolean() ? capture(random) : gzip(capture(random));
        Outcome whole = stream(bytes);
        Outcome cut = stream(Arrays.copyOf(bytes, random.nextInt(bytes.length)));

        assertThat(whole.fault).isEmpty();
        assertThat(cut.packets).isEqualTo(whole.packets.subList(0, cut.packets.size()));
        assertThat(cut).isNotEqualTo(whole);
    }

    private Outcome stream(byte[] bytes) {
        return read(() -> CaptureReader.open(new ByteArrayInputStream(bytes), "input"));
    }

    private Outcome read(Opener opener) {
        List<String> packets = new ArrayList<>();
        try (CaptureReader reader = opener.open()) {
            while (reader.next()) {
                assertThat(reader.length()).isBetween(0, reader.wireLength());
                assertThat(reader.timeNanos()).isNotNegative();
                packets.add(reader.hasPacket() ? HEX.formatHex(burst.toArray(reader.addTo(burst.clear()))) : "none");
            }
            return new Outcome(packets, "");
        } catch (CaptureException e) {
            return new Outcome(packets, e.getMessage());
        }
    }

    /** A sound big-endian pcap or pcapng of a few short frames, which ends with a frame. */
    private static byte[] capture(Random random) {
        ByteBuffer bytes = ByteBuffer.allocate(1 << 10);
        int linkType = LINK_TYPES[random.nextInt(LINK_TYPES.length)];
        boolean blocks = random.nextBoolean();
        if (blocks) {
            put(bytes, 0x0a0d0d0a, 28, 0x1a2b3c4d, 1 << 16, -1, -1, 28);
            put(bytes, 1, 48, linkType << 16, 0, 0x00090001, 9 << 24, 0x000e0008, 0, 5, 0x000d0001, 0, 48);
        } else {
            put(bytes, 0xa1b2c3d4, 0x00020004, 0, 0, 65_535, linkType);
        }
        for (int frames = 1 + random.nextInt(4); frames > 0; frames--) {
            int[] frame = random.ints(random.nextInt(8))
                    .map(word -> word % 2 == 0 ? word : 0x08000800)
                    .toArray();
            int length = 4 * frame.length;
            if (!blocks) {
                put(put(bytes, 1, 0, length, length), frame);
            } else if (random.nextBoolean()) {
                put(put(put(bytes, 3, 16 + length, length), frame), 16 + length);
            } else {
                put(put(bytes, random.nextBoolean() ? 6 : 2, 40 + length, 0, 1, 2, length, length), frame);
                put(bytes, 0x00020004, 0, 40 + length);
            }
        }
        return Arrays.copyOf(bytes.array(), bytes.position());
    }

    private static ByteBuffer put(ByteBuffer bytes, int... words) {
        Arrays.stream(words).forEach(bytes::putInt);
        return bytes;
    }

    private static byte[] mutate(byte[] bytes, Random random) {
        for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
            bytes[random.nextInt(bytes.length)] =
                    (byte) (random.nextBoolean() ? random.nextInt() : random.nextInt(9) - 1);
        }
        return bytes;
    }

    private static byte[] gzip(byte[] plain) throws IOException {
        var packed = new ByteArrayOutputStream();
        try (var out = new GZIPOutputStream(packed)) {
            out.write(plain);
        }
        return packed.toByteArray();
    }
}
