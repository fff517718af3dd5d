package io.millrace.ports;

import static io.millrace.ports.CaptureBytes.NANO;
import static io.millrace.ports.CaptureBytes.gzip;
import static io.millrace.ports.CaptureBytes.hex;
import static io.millrace.ports.CaptureBytes.pcap;
import static io.millrace.ports.CaptureBytes.pcapng;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class BadCaptureTest {
    @TempDir
    private Path folder;

    private long framesRead;

    static Stream<Arguments> faults() throws IOException {
        byte[] packed = gzip(pcap(1).frame("ab").toArray());
        byte[] wrongSum = packed.clone();
        wrongSum[packed.length - 8] ^= 1;
        CaptureBytes unfinished = raw(hex("1f8b0800 00000000 0003 00 2900 d6ff"))
                .put(pcap(1).frame("ab").toArray());
        return Stream.of(
                fault("is empty", 0, raw(new byte[0])),
                fault("is empty", 0, raw(gzip(new byte[0]))),
                fault("compressed with zstd, and only gzip is read; expand it", 0, raw(hex("28b52ffd 0458"))),
                fault("'zstd -dc'", 0, raw(hex("502a4d18 04000000"))),
                fault("'lz4 -dc'", 0, raw(hex("04224d18 6440"))),
                fault("'lz4 -dc'", 0, raw(hex("02214c18 1900"))),
                fault("'xz -dc'", 0, raw(hex("fd377a58 5a00"))),
                fault("'bzip2 -dc'", 0, raw(hex("425a6839 3141"))),
                fault("not a pcap or pcapng capture", 0, raw(hex("425a6830 3141"))),
                fault("too small", 0, raw(hex("d4c3"))),
                fault("not a pcap or pcapng capture", 0, raw(hex("504b0304 0000"))),
                fault("not a pcap or pcapng capture", 0, raw(gzip(new byte[100_000]))),
                fault("not a pcap or pcapng capture", 0, raw(gzip(packed))),
                fault("cut short inside the pcap header", 0, raw(new byte[0]).ints(NANO, 2)),
                fault("pcap version 9.0", 0, raw(new byte[0]).ints(NANO, 9, 0, 0, 0, 1)),
                fault("link type 105 is not supported", 0, pcap(105)),
                fault(
                        "cut short inside the header of frame 2",
                        1,
                        pcap(1).frame("ab").ints(1)),
                fault("cut short inside frame 2", 1, pcap(1).frame("ab").ints(1, 0, 5, 5, 0)),
                fault("frame 2 claims 4294967295 bytes", 1, pcap(1).frame("ab").ints(1, 0, -1, -1)),
                fault("run of zero bytes", 1, pcap(1).frame("ab").put(new byte[64])),
                fault("byte-order mark", 0, raw(hex("0a0d0d0a")).ints(28, 7, 0, 0, 0, 28)),
                fault("pcapng version 2.0", 0, raw(hex("0a0d0d0a")).ints(28, 0x1a2b3c4d, 2, 0, 0, 28)),
                fault("impossible length 0", 1, oneBlock().ints(9, 0, 0)),
                fault("impossible length 13", 1, oneBlock().ints(9, 13, 0, 13)),
                fault("impossible length 12", 1, oneBlock().ints(6, 12, 12)),
                fault("claims 4294967292 bytes", 1, oneBlock().ints(9, -4, 0)),
                fault("ends with another length", 1, oneBlock().ints(9, 12, 16)),
                fault("cut short inside the block at byte 84", 1, oneBlock().ints(6, 32, 0)),
                fault("more than its block", 1, oneBlock().ints(6, 32, 0, 0, 0, 1, 1, 32)),
                fault("more than its block", 1, oneBlock().ints(3, 16, -1, 16)),
                fault("interface 4294967295", 1, oneBlock().enhanced(-1, 0, "ab", "")),
                fault("interface 0", 1, oneBlock().section(LITTLE_ENDIAN).enhanced(0, 0, "ab", "")),
                fault("link type 105", 1, oneBlock().describe(105, 0, "").enhanced(1, 0, "ab", "")),
                fault("option that runs past", 1, oneBlock().describe(1, 0, "0200ff00")),
                fault("units of 10^-100", 1, oneBlock().describe(1, 0, "09000100 64000000")),
                fault("gzip data is cut short", 1, raw(Arrays.copyOf(packed, packed.length - 1))),
                fault("gzip data is cut short", 1, raw(packed).put(hex("1f8b08"))),
                fault("gzip data is cut short", 1, raw(unfinished.toArray())),
                fault("invalid block type", 1, raw(unfinished.toArray()).put(hex("ff"))),
                fault("checksum does not match", 1, raw(wrongSum)),
                fault("no gzip header", 1, raw(packed).put(hex("abcd"))));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("faults")
    void aFaultIsNamedAfterTheWholeFramesBeforeIt(String cause, int wholeFrames, byte[] bytes) throws IOException {
        Path file = Files.write(folder.resolve("bad.pcap"), bytes);

        assertThatThrownBy(() -> drain(CaptureReader.open(file)))
                .isInstanceOf(CaptureException.class)
                .hasMessageStartingWith(file + ": ")
                .hasMessageContaining(cause);
        assertThat(framesRead).isEqualTo(wholeFrames);
        assertThatThrownBy(() -> drain(CaptureReader.open(new ByteArrayInputStream(bytes), "pipe")))
                .isInstanceOf(CaptureException.class)
                .hasMessageContaining(cause);
    }

    @Test
    void aMissingFileOrADirectoryIsNamedInOnePrintableLine() {
        assertThatThrownBy(() -> CaptureReader.open(folder.resolve("a\nb\033[2J")))
                .hasMessage(folder + "/a\\nb\\x1b[2J: no such file or directory");
        assertThatThrownBy(() -> CaptureReader.open(folder)).hasMessage(folder + ": is a directory, not a capture");
    }

    @Test
    void aFaultIsRepeatedRatherThanReadPast() throws IOException {
        try (var reader =
                CaptureReader.open(new ByteArrayInputStream(pcap(1).ints(1).toArray()), "pipe")) {
            assertThatThrownBy(reader::next).hasMessageContaining("cut short");
            assertThatThrownBy(reader::next).hasMessageContaining("cut short");
        }
    }

    @Test
    void anEndlessRunOfBlocksWithoutFramesIsRefused() throws IOException {
        CaptureBytes filler = raw(new byte[0]);
        byte[] member =
                gzip(filler.block(9, filler.body().put(new byte[200_000])).toArray());

        assertThatThrownBy(() -> drain(endless(gzip(pcapng().toArray()), member)))
                .hasMessageContaining("blocks that hold no frame");
    }

    @Test
    void anEndlessRunOfInterfacesIsRefused() {
        assertThatThrownBy(() -> drain(endless(
                        pcapng().toArray(), raw(new byte[0]).describe(1, 0, "").toArray())))
                .hasMessageContaining("limit of 65536");
    }

    private static CaptureReader endless(byte[] start, byte[] repeated) throws IOException {
        var pipe = new ByteArrayInputStream(start) {
            @Override
            public synchronized int read(byte[] into, int offset, int length) {
                if (pos == count) {
                    buf = repeated;
                    pos = 0;
                    count = repeated.length;
                }
                return super.read(into, offset, length);
            }
        };
        return CaptureReader.open(pipe, "pipe");
    }

    private void drain(CaptureReader reader) throws IOException {
        try (reader) {
            while (reader.next()) {
                framesRead++;
            }
        }
    }

    private static CaptureBytes oneBlock() {
        return pcapng().describe(1, 0, "").enhanced(0, 0, "ab", "");
    }

    private static CaptureBytes raw(byte[] bytes) {
        return new CaptureBytes(LITTLE_ENDIAN).put(bytes);
    }

    private static Arguments fault(String cause, int wholeFrames, CaptureBytes capture) {
        return Arguments.of(cause, wholeFrames, capture.toArray());
    }
}
