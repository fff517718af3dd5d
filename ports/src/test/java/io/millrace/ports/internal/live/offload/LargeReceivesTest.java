package io.millrace.ports.internal.live.offload;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class LargeReceivesTest {
    private static final Frame TCP = Frame.tcp("10.0.0.5:4000", "192.0.2.9:80").flags("A");
    private static final int MTU = 1500;
    private static final int UNVERIFIED = 0;
    private static final int VERIFIED = 2;
    private static final int IPV4_CHECKSUM = 24;
    private static final int TCP_CHECKSUM = 50;

    @ParameterizedTest
    @CsvSource({
        "10.0.0.5:4000, 192.0.2.9:80, 1240, 50, 4000",
        "10.0.0.5:4000, 192.0.2.9:80, 1240, 50, 1400",
        "10.0.0.5:4000, 192.0.2.9:80, 1240, 50, 200",
        "[fd00::5]:4000, [2001:db8::9]:80, 1220, 70, 4000",
        "[fd00::5]:4000, [2001:db8::9]:80, 1220, 70, 200"
    })
    void aVerifiedFrameWithAStaleChecksumBecomesValidSegments(
            String from, String to, int segmentBytes, int checksumAt, int payloadBytes) {
        Frame tcp = Frame.tcp(from, to).flags("A");
        byte[] data = new byte[payloadBytes];
        new Random(1).nextBytes(data);
        var expected = new ArrayList<byte[]>();
        for (int at = 0; at < data.length; at += segmentBytes) {
            byte[] part = Arrays.copyOfRange(data, at, Math.min(at + segmentBytes, data.length));
            expected.add(tcp.id(at / segmentBytes).seq(at).payload(part).bytes());
        }

        assertThat(receive(spoil(tcp.id(0).seq(0).payload(data), checksumAt), VERIFIED))
                .containsExactlyElementsOf(expected);
    }

    @Test
    void mergedAcknowledgementsGetTheirChecksum() {
        assertThat(receive(spoil(TCP, TCP_CHECKSUM), VERIFIED)).containsExactly(TCP.bytes());
    }

    @Test
    void damageIsNotHiddenUnderNewChecksums() {
        for (byte[] frame : List.of(spoil(TCP.payload(4000), TCP_CHECKSUM), spoil(TCP.payload(4000), IPV4_CHECKSUM))) {
            assertThat(receive(frame, UNVERIFIED)).containsExactly(frame);
        }
    }

    static Stream<Named<Frame>> unmerged() {
        byte[] signature = new byte[20];
        signature[0] = 19;
        signature[1] = 18;
        return Stream.of(
                Named.of("as long as the MTU", TCP.payload(1460)),
                Named.of("the same with tags", TCP.payload(1460).vlans(7, 8)),
                Named.of("a SYN", TCP.flags("S").payload(4000)),
                Named.of("signed", TCP.tcpOptions(signature).payload(4000)),
                Named.of("UDP", Frame.udp("10.0.0.5:1", "10.0.0.6:2").payload(4000)),
                Named.of("ARP", Frame.arp().padTo(4000)));
    }

    @ParameterizedTest
    @MethodSource("unmerged")
    void whatNoCardHasMergedStaysAsItIs(Frame frame) {
        assertThat(receive(frame.bytes(), VERIFIED)).containsExactly(frame.bytes());
        assertThat(receive(frame.bytes(), UNVERIFIED)).containsExactly(frame.bytes());
    }

    private static byte[] spoil(Frame frame, int at) {
        byte[] bytes = frame.bytes();
        bytes[at] ^= 0x55;
        return bytes;
    }

    /** Marks the frame, and does what its header then asks. */
    private static List<byte[]> receive(byte[] bytes, int flags) {
        var header = new GuardedBuffer(Arrays.copyOf(new byte[] {(byte) flags}, VnetHeader.BYTES));
        var frame = new GuardedBuffer(bytes);
        new LargeReceives().mark(header.address, frame.address, frame.length, MTU);
        if (VnetHeader.needsSegmenting(header.address)) {
            var segmenter = new Segmenter();
            assertThat(segmenter.start(header.address, frame.address, frame.length, true))
                    .isTrue();
            var segments = new ArrayList<byte[]>();
            while (segmenter.hasNext()) {
                var segment = new GuardedBuffer(frame.length);
                segments.add(segment.first(segmenter.writeNext(segment.address)));
            }
            Reference.reachabilityFence(frame);
            return segments;
        }
        if (VnetHeader.needsChecksum(header.address)) {
            int start = VnetHeader.checksumStart(header.address);
            new ChecksumFinisher()
                    .finish(frame.address, frame.length, start, VnetHeader.checksumOffset(header.address));
        }
        Reference.reachabilityFence(header);
        return List.of(frame.bytes());
    }
}
