package io.millrace.ports;

import static io.millrace.ports.CaptureBytes.MICRO;
import static io.millrace.ports.CaptureBytes.NANO;
import static io.millrace.ports.CaptureBytes.gzip;
import static io.millrace.ports.CaptureBytes.hex;
import static io.millrace.ports.CaptureBytes.pcap;
import static io.millrace.ports.CaptureBytes.pcapng;
import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.millrace.parser.Burst;
import io.millrace.parser.Ingress;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CaptureReaderTest {
    private static final long SECOND = 1_000_000_000;

    @TempDir
    private Path folder;

    record Seen(long time, Link link, String bytes, int wireLength) {}

    record Port(int id, Link link) implements Ingress {}

    @Test
    void pcapIsReadInEitherByteOrderAndResolution() throws IOException {
        for (ByteOrder order : List.of(BIG_ENDIAN, LITTLE_ENDIAN)) {
            assertThat(read(pcap(order, MICRO, 1).ints(0xf0000000, 7, 2, 60).put(hex("abcd"))))
                    .containsExactly(new Seen(0xf0000000L * SECOND + 7000, Link.ETHERNET, "abcd", 60));
            assertThat(read(pcap(order, NANO, 1).ints(5, 7, 2, 1).put(hex("abcd"))))
                    .containsExactly(new Seen(5 * SECOND + 7, Link.ETHERNET, "abcd", 2));
        }
    }

    @Test
    void aHeaderWithNoFramesIsAGoodCapture() throws IOException {
        assertThat(read(pcap(1))).isEmpty();
        assertThat(read(pcapng())).isEmpty();
    }

    @Test
    void anEmptyFrameIsAFrame() throws IOException {
        assertThat(read(pcap(1).ints(0, 0, 0, 0).frame("ab")))
                .extracting(Seen::bytes)
                .containsExactly("", "ab");
    }

    @Test
    void aFrameMayExceedTheSnapLengthAndTheBuffer() throws IOException {
        assertThat(read(pcap(1).frame("ab").frame(new byte[200_000]).frame("cd")))
                .extracting(Seen::wireLength)
                .containsExactly(1, 200_000, 1);
    }

    @ParameterizedTest
    @CsvSource({
        "101, 45ab, 45ab",
        "12,  45ab, 45ab",
        "228, 45ab, 45ab",
        "229, 60ab, 60ab",
        "0,   02000000 45ab, 45ab",
        "0,   00000018 60ab, 60ab",
        "0,   1c000000 60ab, 60ab",
        "0,   1e000000 60ab, 60ab",
        "0,   07000000 45ab, no packet",
        "0,   020000, ''",
        "113, 0000 0001 0006 0200000000010000 0800 45ab, 45ab",
        "113, 0000 0001 0006 0200000000010000 8100 0007 86dd 60ab, 60ab",
        "113, 0000 0001 0006 0200000000010000 8100 0007, ''",
        "113, 0000 0001 0006 0200000000010000 0806 0001, no packet",
        "113, 0000 0001 0006 0200000000010000 08, ''",
        "276, 86dd 0000 00000002 0001 00 06 0200000000010000 60ab, 60ab",
        "276, 0806 0000 00000002 0001 00 06 0200000000010000 0001, no packet"
    })
    void linkTypesWithoutEthernetGiveTheBareIpPacket(int linkType, String frame, String packet) throws IOException {
        Seen seen = read(pcap(linkType).frame(frame)).get(0);

        assertThat(seen.bytes).isEqualTo(packet);
        assertThat(seen.link).isEqualTo(Link.IP);
    }

    @Test
    void tagsBehindACookedHeaderAreReported() throws IOException {
        try (var reader = open(pcap(113).frame("0000 0001 0006 0200000000010000 88a8 e007 8100 0008 0800 45"))) {
            reader.next();

            assertThat(reader.cookedVlans()).containsExactly(7, 8);
            assertThat(reader.wireLength()).isOne();
        }
    }

    @Test
    void aDeclaredFrameCheckSequenceIsLeftOff() throws IOException {
        assertThat(read(pcap(0x24000001)
                        .frame("abcd 11223344")
                        .ints(1, 0, 2, 64)
                        .put(hex("abcd"))
                        .frame("11")))
                .containsExactly(
                        new Seen(SECOND, Link.ETHERNET, "abcd", 2),
                        new Seen(SECOND, Link.ETHERNET, "abcd", 60),
                        new Seen(SECOND, Link.ETHERNET, "", 0));
        assertThat(read(pcap(0x20000001).frame("abcd1122")))
                .extracting(Seen::bytes)
                .containsExactly("abcd1122");

        CaptureBytes capture = pcapng().describe(1, 0, "0d000100 04000000").describe(1, 0, "0d000100 20000000");
        capture.enhanced(0, 0, "ab 11223344", "").enhanced(1, 0, "ab 11223344", "");
        capture.enhanced(0, 0, "ab 1122", "02000400 40000000");
        assertThat(read(capture)).extracting(Seen::bytes).containsExactly("ab", "ab", "ab");
    }

    @Test
    void eachSectionHasItsOwnByteOrderAndInterfaces() throws IOException {
        CaptureBytes capture = pcapng().describe(105, 0, "").describe(1, 0, "").enhanced(1, 3, "ab", "");
        capture.block(0xbad, capture.body().ints(1, 2, 3));
        capture.section(BIG_ENDIAN).describe(101, 0, "").enhanced(0, 4, "45", "");

        assertThat(read(capture))
                .containsExactly(new Seen(3000, Link.ETHERNET, "ab", 1), new Seen(4000, Link.IP, "45", 1));
    }

    @Test
    void obsoleteAndSimplePacketBlocksAreFrames() throws IOException {
        CaptureBytes capture = pcapng().describe(1, 3, "");
        capture.block(2, capture.body().shorts(0, 9).ints(0, 5, 1, 70).put(hex("ab")));
        capture.block(3, capture.body().ints(80).put(hex("abcdef")));

        assertThat(read(capture))
                .containsExactly(new Seen(5000, Link.ETHERNET, "ab", 70), new Seen(5000, Link.ETHERNET, "abcdef", 80));
    }

    @ParameterizedTest
    @CsvSource({
        "09000100 09000000, 1500000001, 1500000001",
        "09000100 00000000, 2, 2000000000",
        "09000100 0c000000, 1500000001999, 1500000001",
        "09000100 8a000000, 1536, 1500000000",
        "09000100 bc000000, 0x1800000000000000, 1500000000",
        "09000100 0c000000, -1, 18446744073709551",
        "02000300 65746800 0e000800 0a00000000000000, 1, 10000001000",
        "0e000800 ffffffffffffffff, 2500000, 1500000000",
        "0e000800 0000000000000080, 1, 0",
        "09000100 00000000, -1, 4294967295999999999"
    })
    void timesFollowTheInterfacesResolutionAndOffset(String options, long units, long nanos) throws IOException {
        assertThat(read(pcapng().describe(1, 0, options).enhanced(0, units, "ab", "")))
                .extracting(Seen::time)
                .containsExactly(nanos);
    }

    @Test
    void gzipMembersWithOptionalHeadersFollowOneAnother() throws IOException {
        byte[] plain = pcap(1).frame("ab").frame("cd").toArray();
        byte[] second = gzip(Arrays.copyOfRange(plain, 30, plain.length));
        CaptureBytes packed = new CaptureBytes(LITTLE_ENDIAN).put(gzip(Arrays.copyOf(plain, 30)));
        packed.put(hex("1f8b081e 00000000 0003 0200 7879 6e00 6300 0000"));
        packed.put(Arrays.copyOfRange(second, 10, second.length));

        assertThat(read(trickle(packed.toArray()))).extracting(Seen::bytes).containsExactly("ab", "cd");
    }

    @Test
    void readersMergeIntoOneBurstWithItsPortAndHeadroom() throws IOException {
        Burst burst = new Burst().headroom(100);
        try (var first = open(pcap(101).frame("45"));
                var second = trickle(pcap(1).frame("ab").toArray())) {
            first.next();
            second.next();
            first.addTo(burst.from(new Port(3, Link.ETHERNET)));
            burst.add(new byte[101], 100, 1);
            second.addTo(burst.from(new Port(4, Link.IP)));
        }

        assertThat(List.of(burst.ingress(0), burst.ingress(2))).containsExactly(3, 4);
        assertThat(List.of(burst.linkOf(0), burst.linkOf(1), burst.linkOf(2)))
                .containsExactly(Link.IP, Link.ETHERNET, Link.ETHERNET);
        assertThat(Descriptor.headroom(Frames.of(burst).descriptor(0))).isEqualTo(100);
        assertThat(burst.toArray(0)).containsExactly(0x45);
    }

    @Test
    void progressCountsTheBytesOfTheFileAsStored() throws IOException {
        byte[] plain = pcap(1).frame(new byte[1000]).toArray();
        for (byte[] stored : List.of(plain, gzip(plain))) {
            try (var reader = open(stored)) {
                assertThat(List.of(reader.next(), reader.next())).containsExactly(true, false);
                assertThat(reader.bytesRead()).isEqualTo(reader.totalBytes()).isEqualTo(stored.length);
            }
        }
        assertThat(trickle(plain).totalBytes()).isEqualTo(-1);
    }

    @Test
    void aFileOverTwoGigabytesIsReadToItsEnd() throws IOException {
        int frames = 2100;
        int length = Burst.MAX_PACKET_BYTES;
        Path file = Files.write(folder.resolve("sparse"), pcap(1).toArray());
        try (var channel = FileChannel.open(file, WRITE)) {
            ByteBuffer header = ByteBuffer.allocate(16).order(LITTLE_ENDIAN).putInt(8, length);
            for (int index = 0; index < frames; index++) {
                channel.write(header.clear().putInt(0, index), 24 + index * (16L + length));
            }
            channel.write(ByteBuffer.wrap(hex("ab")), 24 + frames * (16L + length) - 1);
        }

        try (var reader = CaptureReader.open(file)) {
            for (int index = 0; index < frames; index++) {
                assertThat(reader.next()).isTrue();
                assertThat(reader.timeNanos()).isEqualTo(index * SECOND);
            }
            Burst burst = new Burst();
            assertThat(burst.toArray(reader.addTo(burst))).endsWith(0, 0xab);
            assertThat(reader.next()).isFalse();
        }
    }

    @Test
    void thereIsNoFrameBeforeTheFirstAfterTheLastOrOnceClosed() throws IOException {
        CaptureReader reader = open(pcap(0).frame("07000000"));
        assertThatIllegalStateException().isThrownBy(reader::length);
        reader.next();
        assertThatIllegalStateException()
                .isThrownBy(() -> reader.addTo(new Burst()))
                .withMessageContaining("neither");
        reader.next();
        assertThatIllegalStateException().isThrownBy(reader::length);
        reader.close();
        assertThatIllegalStateException().isThrownBy(reader::next);
    }

    @Test
    void aSecondThreadIsRefusedWhileTheFirstMovesOn() throws Exception {
        var waiting = new CompletableFuture<Void>();
        var ended = new CompletableFuture<Integer>();
        var pause = new ByteArrayInputStream(new byte[0]) {
            @Override
            public synchronized int read(byte[] into, int offset, int length) {
                waiting.complete(null);
                return ended.join();
            }
        };
        var start = new ByteArrayInputStream(pcap(1).frame("abcd").toArray());
        try (var reader = CaptureReader.open(new SequenceInputStream(start, pause), "pipe")) {
            reader.next();
            var first = new FutureTask<>(reader::next);
            new Thread(first).start();
            waiting.join();
            try {
                assertThatIllegalStateException()
                        .isThrownBy(() -> reader.addTo(new Burst()))
                        .withMessageContaining("two threads");
                assertThatIllegalStateException().isThrownBy(reader::next).withMessageContaining("two threads");
            } finally {
                ended.complete(-1);
            }
            assertThat(first.get()).isFalse();
        }
    }

    @Test
    void aStreamThatThrowsAnythingAtTheStartIsClosed() {
        var closed = new CompletableFuture<Void>();
        var broken = new ByteArrayInputStream(new byte[0]) {
            @Override
            public synchronized int read(byte[] into, int offset, int length) {
                throw new IllegalStateException("broken");
            }

            @Override
            public void close() {
                closed.complete(null);
            }
        };

        assertThatIllegalStateException().isThrownBy(() -> CaptureReader.open(broken, "pipe"));
        assertThat(closed).isDone();
    }

    /** Reads it in every way there is, which must all agree. */
    private List<Seen> read(CaptureBytes capture) throws IOException {
        byte[] bytes = capture.toArray();
        List<Seen> mapped = read(open(bytes));
        assertThat(read(trickle(bytes))).as("from a stream").isEqualTo(mapped);
        assertThat(read(open(gzip(bytes)))).as("from a gzip file").isEqualTo(mapped);
        assertThat(read(trickle(gzip(bytes)))).as("from a gzip stream").isEqualTo(mapped);
        return mapped;
    }

    private static List<Seen> read(CaptureReader reader) throws IOException {
        List<Seen> seen = new ArrayList<>();
        Burst burst = new Burst(1);
        try (reader) {
            while (reader.next()) {
                if (reader.hasPacket()) {
                    reader.addTo(burst.clear());
                    String bytes = HexFormat.of().formatHex(burst.toArray(0));
                    seen.add(new Seen(burst.timeNanos(0), burst.linkOf(0), bytes, burst.wireLength(0)));
                } else {
                    seen.add(new Seen(reader.timeNanos(), reader.link(), "no packet", reader.wireLength()));
                }
                assertThat(reader.frameNumber()).isEqualTo(seen.size());
            }
        }
        return seen;
    }

    private CaptureReader open(CaptureBytes capture) throws IOException {
        return open(capture.toArray());
    }

    private CaptureReader open(byte[] bytes) throws IOException {
        return CaptureReader.open(Files.write(Files.createTempFile(folder, "", ""), bytes));
    }

    /** A slow pipe: a byte at a time, and never any sign of more. */
    private static CaptureReader trickle(byte[] bytes) throws IOException {
        var pipe = new ByteArrayInputStream(bytes) {
            @Override
            public synchronized int read(byte[] into, int offset, int length) {
                return super.read(into, offset, Math.min(length, 1));
            }

            @Override
            public synchronized int available() {
                return 0;
            }
        };
        return CaptureReader.open(pipe, "pipe");
    }
}
