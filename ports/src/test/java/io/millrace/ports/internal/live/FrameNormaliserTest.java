package io.millrace.ports.internal.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Frames;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.Struct;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.offload.VnetHeader;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class FrameNormaliserTest {
    private static final Frame UDP = Frame.udp("10.0.0.5:4000", "192.0.2.9:443");
    private static final int DATAGRAMS = 5;

    private final Counts counts = new Counts();
    private final FrameNormaliser normaliser = new FrameNormaliser(Link.ETHERNET, counts, new Resources());
    private final ReceiveBatch batch = new ReceiveBatch(counts, Link.ETHERNET, normaliser);
    private final Burst burst = new Burst(Burst.MAX_CAPACITY);

    FrameNormaliserTest() throws SystemException {}

    @Test
    void aTaggedOffloadedFrameSpansBurstsAndReleases() {
        accept(UDP.id(0).payload(new byte[150 * 10]).bytes(), DATAGRAMS, 10, 0x8100_0007);

        var packets = new ArrayList<byte[]>();
        for (int bursts = 0; bursts < 3; bursts++) {
            assertThat(normaliser.isSegmenting()).isTrue();
            packets.addAll(nextBurst());
            normaliser.release();
        }

        assertThat(normaliser.isSegmenting()).isFalse();
        assertThat(packets)
                .containsExactlyElementsOf(IntStream.range(0, 150)
                        .mapToObj(
                                id -> UDP.id(id).payload(new byte[10]).vlans(7).bytes())
                        .toList());
        assertThat(counts.get(PortCounter.RX_SEGMENTED)).isEqualTo(1);
    }

    @Test
    void stopsWhenItsMemoryIsAllLentAndGoesOnAfterARelease() {
        byte[] large = UDP.payload(60_000).bytes();
        batch.begin(Frames.of(burst), null);
        while (normaliser.isReady(batch)) {
            accept(large, 0, 0, FrameNormaliser.UNTAGGED);
        }
        assertThat(burst.size()).isBetween(10, 17);
        assertThat(packets()).allSatisfy(packet -> assertThat(packet).isEqualTo(large));

        normaliser.release();
        assertThat(normaliser.isReady(batch)).isTrue();
    }

    @Test
    void countsWhatItCannotUse() {
        accept(new byte[FrameNormaliser.MAX_FRAME_BYTES + 1], 0, 0, FrameNormaliser.UNTAGGED);
        accept(Frame.arp().bytes(), DATAGRAMS, 10, FrameNormaliser.UNTAGGED);

        assertThat(nextBurst()).isEmpty();
        assertThat(counts.get(PortCounter.RX_TOO_LONG)).isEqualTo(1);
        assertThat(counts.get(PortCounter.RX_BAD_OFFLOAD)).isEqualTo(1);
    }

    /** As the kernel would, with the checksum unfinished if it is to be cut. */
    private void accept(byte[] frame, int type, int segmentBytes, int tag) {
        byte[] header = Struct.of(VnetHeader.BYTES)
                .put((byte) Math.min(type, 1))
                .put((byte) type)
                .putChar((char) 0)
                .putChar((char) segmentBytes)
                .putChar((char) 34)
                .putChar((char) 6)
                .array();
        long staging = normaliser.staging();
        Memory.copy(header, 0, staging - header.length, header.length);
        Memory.copy(frame, 0, staging, frame.length);
        normaliser.accept(staging, frame.length, staging - header.length, tag, batch);
    }

    private List<byte[]> nextBurst() {
        batch.begin(Frames.of(burst.clear()), null);
        normaliser.isReady(batch);
        return packets();
    }

    private List<byte[]> packets() {
        return IntStream.range(0, burst.size()).mapToObj(burst::toArray).toList();
    }
}
