package io.millrace.tcp;

import static io.millrace.tcp.TcpTracker.recordBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import com.sun.management.ThreadMXBean;
import io.millrace.tcp.TcpTracker.Outcome;
import io.millrace.testkit.Frame;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

class TcpTrackerTest {
    private static final int TCP = 20;
    private static final Frame SEGMENT = Frame.tcp("10.0.0.1:1", "10.0.0.2:2");

    private final TcpTracker tracker = new TcpTracker();
    private final UnsafeBuffer record = new UnsafeBuffer(new byte[recordBytes()]);

    private static UnsafeBuffer packet(Frame segment) {
        return new UnsafeBuffer(segment.ipBytes());
    }

    @Test
    void recordsLieSideBySideAtAnyOffsetOfADirectBuffer() {
        var records = new UnsafeBuffer(ByteBuffer.allocateDirect(3 + 2 * recordBytes()));
        tracker.track(records, 3 + recordBytes(), true, packet(SEGMENT), TCP, 20);
        tracker.track(records, 3, true, packet(SEGMENT.flags("R")), TCP, 20);
        assertThat(tracker.state(records, 3)).isEqualTo(TcpState.RESET);
        assertThat(tracker.state(records, 3 + recordBytes())).isEqualTo(TcpState.ESTABLISHED);
    }

    @Test
    void aRangeOutsideItsBufferThrows() {
        var packet = packet(SEGMENT);
        assertThatIndexOutOfBoundsException().isThrownBy(() -> tracker.track(record, 1, true, packet, TCP, 20));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> tracker.track(record, 0, true, packet, TCP, 21));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> tracker.track(record, 0, true, packet, -1, 20));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> tracker.state(record, -1));
    }

    @Test
    void aCutHeaderOrAnImpossibleDataOffsetIsMalformed() {
        var packet = packet(SEGMENT);
        assertThat(tracker.track(record, 0, true, packet, TCP, 19)).isEqualTo(Outcome.MALFORMED);
        for (int words : new int[] {0, 4, 6}) {
            packet.putByte(TCP + 12, (byte) (words << 4));
            assertThat(tracker.track(record, 0, true, packet, TCP, 20)).isEqualTo(Outcome.MALFORMED);
        }
        assertThat(record.byteArray()).containsOnly(0);
    }

    @Test
    void payloadThatWasNotCapturedStillTakesSequenceSpace() {
        tracker.track(record, 0, true, packet(SEGMENT.seq(1000)), TCP, 20, 20 + 1400);
        tracker.track(record, 0, true, packet(SEGMENT.seq(2400).flags("R")), TCP, 20);
        assertThat(tracker.state(record, 0)).isEqualTo(TcpState.RESET);
    }

    @Test
    void anOptionThatIsCutOrFollowsABrokenOneIsNotRead() {
        byte[] withoutOffer = afterSyn(SEGMENT.tcpOptions(new byte[8]), 28);
        assertThat(afterSyn(SEGMENT.tcpOptions(new byte[] {1, 1, 1, 1, 1, 3, 3, 7}), 28))
                .isNotEqualTo(withoutOffer);
        assertThat(afterSyn(SEGMENT.tcpOptions(new byte[] {1, 1, 1, 1, 1, 3, 3, 7}), 27))
                .isEqualTo(withoutOffer);
        assertThat(afterSyn(SEGMENT.tcpOptions(new byte[] {9, 0, 1, 1, 1, 3, 3, 7}), 28))
                .isEqualTo(withoutOffer);
        assertThat(afterSyn(SEGMENT.tcpOptions(new byte[] {0, 2, 1, 1, 1, 3, 3, 7}), 28))
                .isEqualTo(withoutOffer);
    }

    private byte[] afterSyn(Frame segment, int capturedBytes) {
        byte[] fresh = new byte[recordBytes()];
        tracker.track(new UnsafeBuffer(fresh), 0, true, packet(segment.flags("S")), TCP, capturedBytes, 28);
        return fresh;
    }

    @Test
    void trackingAllocatesNothing() {
        UnsafeBuffer[] life = {
            packet(SEGMENT.flags("S")),
            packet(SEGMENT.flags("SA").ack(1)),
            packet(SEGMENT.seq(1).ack(1)),
            packet(SEGMENT.flags("R").seq(1))
        };
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        int segments = 40_000;
        track(life, life.length);
        long before = threads.getCurrentThreadAllocatedBytes();
        track(life, segments);
        assertThat((threads.getCurrentThreadAllocatedBytes() - before) / segments)
                .isZero();
        assertThat(tracker.state(record, 0)).isEqualTo(TcpState.RESET);
    }

    private void track(UnsafeBuffer[] life, int segments) {
        for (int i = 0; i < segments; i++) {
            tracker.track(record, 0, i % 2 == 0, life[i % life.length], TCP, 20);
        }
    }

    @Test
    void statesAreLabelledForReports() {
        assertThat(Arrays.stream(TcpState.values()).map(TcpState::label))
                .containsExactly("syn-sent", "syn-received", "established", "half-closed", "closed", "reset");
    }
}
