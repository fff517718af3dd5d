package io.millrace.tcp.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.tcp.TcpState;
import io.millrace.testkit.Frame;
import org.junit.jupiter.api.Test;

/** What the engine relies on, beyond the public tracker's behaviour. */
class TrackerTest {
    private static final Frame SEGMENT = Frame.tcp("10.0.0.1:1", "10.0.0.2:2").window(8192);
    private static final Frame FROM_CLIENT = SEGMENT.seq(101).ack(501);
    private static final Frame FROM_SERVER = SEGMENT.seq(501).ack(101);

    private final Scratch memory = new Scratch(2048);
    private final long shared = memory.address;
    private final long initiator = shared + Tracker.SHARED_BYTES;
    private final long responder = initiator + Side.BYTES;
    private final long header = responder + Side.BYTES;

    @Test
    void dataInSequenceNeedsOnlyItsOwnSide() {
        open();
        assertThat(advance(FROM_CLIENT.payload(100))).isTrue();
        assertThat(advance(FROM_CLIENT.seq(201).flags("PA").window(4000).payload(100)))
                .isTrue();
        assertThat(Side.nextSeq(initiator)).isEqualTo(301);
        assertThat(Side.highestAck(initiator)).isEqualTo(501);
    }

    @Test
    void theShortcutLearnsTheUsualHeaderSize() {
        open();
        Frame stamped = FROM_CLIENT.tcpOptions(new byte[] {1, 1, 8, 10, 0, 0, 0, 1, 0, 0, 0, 2});
        track(true, stamped);
        assertThat(advance(stamped)).isTrue();
    }

    @Test
    void theShortcutLeavesEverythingElseUntouched() {
        assertThat(advance(FROM_CLIENT)).isFalse();
        open();
        byte[] before = bytes(initiator, Side.BYTES);
        for (Frame other : new Frame[] {
            FROM_CLIENT.flags("FA"),
            FROM_CLIENT.flags("RA"),
            FROM_CLIENT.flags("SA"),
            FROM_CLIENT.flags("P"),
            FROM_CLIENT.ack(502),
            FROM_CLIENT.seq(100),
            FROM_CLIENT.window(8193)
        }) {
            assertThat(advance(other.payload(10))).isFalse();
        }
        assertThat(bytes(initiator, Side.BYTES)).isEqualTo(before);
    }

    @Test
    void midStreamTheShortcutNotesAnyNumbers() {
        track(true, FROM_CLIENT);
        assertThat(advance(SEGMENT.seq(9_000_000).ack(7_000_000).payload(5))).isTrue();
        assertThat(advance(FROM_CLIENT)).isTrue();
        assertThat(Side.nextSeq(initiator)).isEqualTo(9_000_005);
        assertThat(Side.highestAck(initiator)).isEqualTo(7_000_000);
        assertThat(Side.hasSent(responder)).isFalse();
    }

    @Test
    void anOrdinarySegmentWritesNeitherItsPeerNorWhatIsShared() {
        open();
        track(true, FROM_CLIENT.payload(100));
        byte[] others = bytes(shared, Tracker.SHARED_BYTES + Side.BYTES);
        assertThat(track(false, FROM_SERVER.ack(201).payload(100))).isZero();
        assertThat(bytes(shared, others.length)).isEqualTo(others);
    }

    @Test
    void whoeverStartsWithASynAckIsTheServer() {
        track(true, FROM_SERVER.flags("SA").seq(500));
        track(false, FROM_CLIENT.flags("R"));
        assertThat(Tracker.initiatorIsServer(shared)).isTrue();
        assertThat(Tracker.startsNewConnection(shared, true, Segment.SYN)).isFalse();
        assertThat(Tracker.startsNewConnection(shared, false, Segment.SYN | Segment.ACK))
                .isFalse();
        assertThat(Tracker.startsNewConnection(shared, false, Segment.SYN)).isTrue();
    }

    @Test
    void enforcementCanBeGivenUp() {
        open();
        Frame acksUnseenData = FROM_SERVER.ack(3000).flags("FA");
        assertThat(track(false, acksUnseenData)).isEqualTo(Tracker.OUT_OF_WINDOW);
        Tracker.stopEnforcing(shared);
        assertThat(track(false, acksUnseenData)).isEqualTo(Tracker.STATE_CHANGED);
        assertThat(Tracker.state(shared)).isEqualTo(TcpState.HALF_CLOSED);
        assertThat(Tracker.initiatorIsServer(shared)).isFalse();
    }

    private void open() {
        track(true, FROM_CLIENT.flags("S").seq(100));
        track(false, FROM_SERVER.flags("SA").seq(500));
        track(true, FROM_CLIENT);
        track(false, FROM_SERVER);
    }

    private boolean advance(Frame segment) {
        return Side.advance(initiator, header, place(segment));
    }

    private int track(boolean fromInitiator, Frame segment) {
        int bytes = place(segment);
        return fromInitiator
                ? Tracker.track(shared, initiator, responder, true, header, bytes, bytes)
                : Tracker.track(shared, responder, initiator, false, header, bytes, bytes);
    }

    private int place(Frame segment) {
        byte[] packet = segment.ipBytes();
        Memory.copy(packet, 20, header, packet.length - 20);
        return packet.length - 20;
    }

    private static byte[] bytes(long address, int count) {
        byte[] bytes = new byte[count];
        Memory.copy(address, bytes, 0, count);
        return bytes;
    }
}
