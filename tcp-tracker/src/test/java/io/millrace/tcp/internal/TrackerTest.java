package io.millrace.tcp.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.tcp.TcpState;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** What the engine relies on, beyond the public tracker's behaviour. */
class TrackerTest {
    private static final Frame SEGMENT = Frame.tcp("10.0.0.1:1", "10.0.0.2:2").window(8192);
    private static final Frame FROM_CLIENT = SEGMENT.seq(101).ack(501);
    private static final Frame FROM_SERVER = SEGMENT.seq(501).ack(101);
    private static final long CLIENT_LATER = 0x9000_0000L;
    private static final long SERVER_LATER = 800_000_000;
    private static final Frame LATER_FROM_CLIENT = SEGMENT.seq(CLIENT_LATER).ack(SERVER_LATER);
    private static final Frame LATER_FROM_SERVER = SEGMENT.seq(SERVER_LATER).ack(CLIENT_LATER);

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
            FROM_CLIENT.ack(500),
            FROM_CLIENT.ack(502 + 8192),
            FROM_CLIENT.seq(100),
            FROM_CLIENT.seq(102)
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
        assertThat(Tracker.startsNewConnection(shared, false, Segment.SYN | Segment.ACK))
                .isFalse();
        assertThat(Tracker.startsNewConnection(shared, false, Segment.SYN)).isTrue();
    }

    @Test
    void aSynFromTheResponderCallsBackUnlessItCrossesTheInitiators() {
        Frame syn = FROM_CLIENT.flags("S").seq(100);
        Frame synAck = FROM_SERVER.flags("SA").seq(500);
        for (List<Frame> talk : List.of(
                List.of(FROM_CLIENT.flags("F")),
                List.of(FROM_CLIENT),
                List.of(FROM_CLIENT.flags("FA")),
                List.of(synAck),
                List.of(syn, synAck),
                List.of(syn, synAck, FROM_CLIENT),
                List.of(syn, synAck, FROM_CLIENT.flags("FA")))) {
            play(talk, false);
            assertThat(Tracker.callsBack(shared, false, Segment.SYN)).isTrue();
            assertThat(Tracker.callsBack(shared, false, Segment.SYN | Segment.FIN))
                    .isTrue();
            assertThat(Tracker.callsBack(shared, false, Segment.SYN | Segment.ACK))
                    .isFalse();
            assertThat(Tracker.callsBack(shared, true, Segment.SYN)).isFalse();
            assertThat(Tracker.startsNewConnection(shared, false, Segment.SYN)).isFalse();
        }
        for (List<Frame> talk :
                List.of(List.of(syn), List.of(syn, synAck.flags("S")), List.of(syn, synAck.flags("RA")))) {
            play(talk, false);
            assertThat(Tracker.callsBack(shared, false, Segment.SYN)).isFalse();
        }
        assertThat(Tracker.startsNewConnection(shared, false, Segment.SYN | Segment.FIN))
                .isTrue();
    }

    @Test
    void afterAFragmentAcksMayCoverItsRestAndTheWindowStillHolds() {
        open();
        Frame acksUnseenData = FROM_SERVER.ack(3000);
        assertThat(track(false, acksUnseenData)).isEqualTo(Tracker.OUT_OF_WINDOW);
        Tracker.noteMissedData(shared);
        assertThat(track(false, acksUnseenData)).isZero();
        assertThat(track(false, acksUnseenData.ack(900_000))).isEqualTo(Tracker.OUT_OF_WINDOW);
        assertThat(track(true, FROM_CLIENT.seq(900_000))).isEqualTo(Tracker.OUT_OF_WINDOW);

        restore(image -> {});
        assertThat(track(false, acksUnseenData.flags("FA"))).isEqualTo(Tracker.STATE_CHANGED);
    }

    @Test
    void theRestOfAFragmentedSynMayBeAcknowledged() {
        track(true, FROM_CLIENT.flags("S").seq(100).payload(100));
        Tracker.noteMissedData(shared);
        assertThat(track(false, FROM_SERVER.flags("SA").seq(500).ack(2101))).isEqualTo(Tracker.STATE_CHANGED);
        assertThat(track(true, FROM_CLIENT.seq(2101))).isEqualTo(Tracker.STATE_CHANGED);
    }

    @Test
    void aNewAckNeedsOnlyItsOwnSidesGrantUnlessTheResultMustBeExact() {
        track(true, FROM_CLIENT.flags("S").seq(100).windowScale(4));
        track(false, FROM_SERVER.flags("SA").seq(500).windowScale(4));
        track(true, FROM_CLIENT);
        track(false, FROM_SERVER.payload(1000));
        track(true, FROM_CLIENT.ack(1501));
        int window = 8192 << 4;

        assertThat(Side.advance(initiator, header, place(FROM_CLIENT.ack(1502)), true))
                .isFalse();
        assertThat(advance(FROM_CLIENT.ack(1502 + window))).isFalse();
        assertThat(advance(FROM_CLIENT.ack(1501 + window))).isTrue();
        assertThat(Side.granted(initiator)).isEqualTo(1501 + 2 * window);
    }

    @Test
    void midStreamTheFullTestsNeverTakeANumberBack() {
        track(true, SEGMENT.seq(0xf000_0000L).ack(0xe000_0000L));
        track(true, SEGMENT.seq(0xf000_0000L - 10).ack(0xe000_0000L - 10));
        assertThat(List.of(Side.nextSeq(initiator), Side.highestAck(initiator)))
                .containsExactly(0xf000_0000, 0xe000_0000);
    }

    @Test
    void theHighestOfSeveralSackBlocksIsFoundBehindOtherOptions() {
        byte[] options = ByteBuffer.allocate(40)
                .put(new byte[] {8, 10, 0, 0, 0, 1, 0, 0, 0, 2, 4, 2, 1, 1, 5, 26})
                .putInt(600)
                .putInt(700)
                .putInt(1000)
                .putInt(1100)
                .putInt(800)
                .putInt(900)
                .array();
        assertThat(Segment.highestSacked(header, place(FROM_CLIENT.tcpOptions(options))))
                .isEqualTo(1100);
    }

    @Test
    void aScaleThatOnlyTheRespondersRepeatedSynOffersCounts() {
        track(true, FROM_CLIENT.flags("S").seq(100).windowScale(2));
        track(false, FROM_SERVER.flags("S").seq(500));
        track(false, FROM_SERVER.flags("S").seq(500).windowScale(3));
        assertThat(image().responder.offeredScale).isEqualTo(3);
        assertThat(image().initiator.offeredScale).isEqualTo(2);
    }

    @Test
    void aSynAckToACrossedSynIsItsSendersFirstAck() {
        track(true, FROM_CLIENT.flags("S").seq(100));
        track(false, FROM_SERVER.flags("S").seq(500));
        track(true, FROM_CLIENT.flags("SA").seq(100).window(10));
        assertThat(image().initiator)
                .extracting("hasAcked", "highestAck", "granted")
                .containsExactly(true, 501, 501 + 8192);
    }

    @Test
    void aPartyWhoseSynWasAcknowledgedCannotChooseOtherNumbers() {
        track(true, FROM_SERVER.flags("SA").seq(500));
        track(false, FROM_CLIENT.flags("S").seq(7_000_000));
        assertThat(image().responder.sentSyn).isFalse();
        track(false, FROM_CLIENT.flags("S").seq(100));
        assertThat(image().responder).extracting("sentSyn", "initialSeq").containsExactly(true, 100);
    }

    @Test
    void whenTheServerBeginsAgainItsSynBecomesTheConnections() {
        open();
        track(false, SEGMENT.flags("S").seq(9000).windowScale(5));
        assertThat(track(true, SEGMENT.flags("SA").seq(70).ack(9002))).isEqualTo(Tracker.OUT_OF_WINDOW);
        track(true, SEGMENT.flags("SA").seq(70).ack(9001).windowScale(6));

        String[] facts = {"sentSyn", "synAcked", "client", "initialSeq", "offeredScale"};
        assertThat(image().responder).extracting(facts).containsExactly(true, true, true, 9000, 5);
        assertThat(image().initiator).extracting(facts).containsExactly(true, false, false, 70, 6);
    }

    @Test
    void anImageTakenAfterAnySegmentCarriesTheConnectionOn() {
        Frame wild = SEGMENT.seq(900_000_000).ack(501);
        List<List<Frame>> talks = List.of(
                List.of(
                        FROM_CLIENT.flags("S").seq(100).windowScale(2),
                        FROM_SERVER.flags("SA").seq(500).windowScale(7),
                        FROM_CLIENT.payload(10),
                        FROM_SERVER.ack(111),
                        wild,
                        FROM_SERVER.ack(111).flags("FA"),
                        FROM_CLIENT.seq(111).ack(502).flags("FA")),
                List.of(FROM_SERVER.flags("SA").seq(500), FROM_CLIENT.flags("R")),
                List.of(FROM_CLIENT, FROM_SERVER, wild));
        for (List<Frame> talk : talks) {
            assertThat(play(talk, true)).isEqualTo(play(talk, false));
        }
    }

    @Test
    void forgottenWindowsAreEnforcedAgainAtTheirScalesOnceBothSidesAgree() {
        track(true, FROM_CLIENT.flags("S").seq(100).windowScale(2));
        track(false, FROM_SERVER.flags("SA").seq(500).windowScale(5));
        track(true, FROM_CLIENT);
        restore(TcpImage::forgetWindows);
        assertThat(Side.hasSent(initiator) && Side.hasSent(responder)).isTrue();

        assertThat(track(true, LATER_FROM_CLIENT)).isZero();
        assertThat(track(false, LATER_FROM_SERVER)).isZero();
        assertThat(Tracker.state(shared)).isEqualTo(TcpState.ESTABLISHED);
        assertEdge(true, LATER_FROM_CLIENT, CLIENT_LATER + (8192 << 5));
        assertEdge(false, LATER_FROM_SERVER.ack(CLIENT_LATER + (8192 << 5)), SERVER_LATER + (8192 << 2));
    }

    @Test
    void aForgeryAfterACrashDoesNotLockTheEndpointsOut() {
        open();
        restore(TcpImage::forgetWindows);
        Frame forged = SEGMENT.seq(SERVER_LATER + 1_000_000_000).ack(5);
        track(false, forged);
        track(true, LATER_FROM_CLIENT);
        track(false, forged);
        assertThat(track(true, LATER_FROM_CLIENT)).isZero();
        assertThat(track(false, LATER_FROM_SERVER)).isZero();
        assertThat(track(false, forged)).isEqualTo(Tracker.OUT_OF_WINDOW);
    }

    @Test
    void aForgeryNotedJustAsEnforcementResumesIsPutRight() {
        open();
        restore(TcpImage::forgetWindows);
        track(false, LATER_FROM_SERVER);
        track(true, LATER_FROM_CLIENT);
        Side.replaceNumbers(responder, 7, 7, 7);
        assertThat(track(false, LATER_FROM_SERVER)).isZero();
        assertEdge(true, LATER_FROM_CLIENT, CLIENT_LATER + 8192);
    }

    @Test
    void dataThatWasInFlightAtACrashMayBeAcknowledged() {
        open();
        restore(TcpImage::forgetWindows);
        track(false, LATER_FROM_SERVER);
        track(true, LATER_FROM_CLIENT.payload(1000));
        assertThat(track(false, LATER_FROM_SERVER.ack(CLIENT_LATER + 8000))).isZero();
        assertEdge(true, LATER_FROM_CLIENT, CLIENT_LATER + 8000 + 8192);
    }

    @Test
    void forgettingWindowsLetsNoInexactResetCount() {
        open();
        track(true, FROM_CLIENT.payload(1000));
        restore(TcpImage::forgetWindows);
        track(false, SEGMENT.flags("RA").seq(7_000_000).ack(600));
        assertThat(Tracker.state(shared)).isEqualTo(TcpState.ESTABLISHED);
    }

    @Test
    void aConnectionThatWasSavedUnenforcedResumesIfItsScalesAreKnown() {
        open();
        restore(image -> {
            image.unenforced = true;
            image.initiator.hasSent = image.responder.hasSent = false;
            image.initiator.largestWindow = image.responder.largestWindow = 0;
        });
        assertThat(Side.hasSent(initiator) && Side.hasSent(responder)).isTrue();
        track(true, LATER_FROM_CLIENT);
        track(false, LATER_FROM_SERVER);
        assertEdge(true, LATER_FROM_CLIENT, CLIENT_LATER + 8192);
    }

    @Test
    void aConnectionMetMidStreamKeepsWhoHasSentAndStaysUnenforced() {
        track(true, FROM_CLIENT);
        restore(TcpImage::forgetWindows);
        assertThat(List.of(Side.hasSent(initiator), Side.hasSent(responder))).containsExactly(true, false);
        track(true, LATER_FROM_CLIENT);
        track(false, LATER_FROM_SERVER);
        assertThat(Side.nextSeq(initiator)).isEqualTo((int) CLIENT_LATER);
        assertThat(track(true, LATER_FROM_CLIENT.seq(CLIENT_LATER + 900_000_000)))
                .isZero();
    }

    @Test
    void anOutdatedHandshakeStaysUnfinishedUntilTheServerShowsOtherwise() {
        Frame syn = FROM_CLIENT.flags("S").seq(100);
        for (List<Frame> talk :
                List.of(List.of(syn), List.of(syn, FROM_SERVER.flags("SA").seq(500)))) {
            play(talk, false);
            TcpState before = Tracker.state(shared);
            restore(TcpImage::forgetWindows);
            assertThat(track(true, LATER_FROM_CLIENT)).isZero();
            assertThat(Tracker.state(shared)).isEqualTo(before);

            assertThat(track(false, LATER_FROM_SERVER)).isEqualTo(Tracker.STATE_CHANGED);
            assertThat(track(true, LATER_FROM_CLIENT)).isZero();
            assertThat(Tracker.state(shared)).isEqualTo(TcpState.ESTABLISHED);
        }
        assertEdge(true, LATER_FROM_CLIENT, CLIENT_LATER + 8192);
    }

    @Test
    void anOutdatedHandshakeThatAnOldAckCompletesLearnsItsWindowsAgain() {
        track(true, FROM_CLIENT.flags("S").seq(100));
        track(false, FROM_SERVER.flags("SA").seq(500));
        restore(TcpImage::forgetWindows);
        assertThat(track(true, FROM_CLIENT)).isEqualTo(Tracker.STATE_CHANGED);
        assertThat(track(true, FROM_CLIENT.seq(50_000))).isZero();
        assertThat(track(true, FROM_CLIENT.seq(60_000))).isZero();
        assertThat(track(false, FROM_SERVER.ack(60_000))).isZero();
        assertEdge(true, FROM_CLIENT, 60_000 + 8192);
    }

    @Test
    void anImageIsWellFormedOnlyWithScalesAndWindowsThatTcpCanHave() {
        List<Consumer<TcpImage.Party>> sound = List.of(
                party -> {},
                party -> party.offeredScale = 14,
                party -> party.scale = 14,
                party -> party.largestWindow = 0xffff);
        List<Consumer<TcpImage.Party>> unsound = List.of(
                party -> party.offeredScale = -2,
                party -> party.offeredScale = 15,
                party -> party.scale = -1,
                party -> party.scale = 15,
                party -> party.largestWindow = -1,
                party -> party.largestWindow = 0x10000);
        for (boolean ofInitiator : new boolean[] {true, false}) {
            assertThat(sound).allMatch(change -> isWellFormed(change, ofInitiator));
            assertThat(unsound).noneMatch(change -> isWellFormed(change, ofInitiator));
        }
    }

    /** The parties take turns. Returns each segment's result, and what the tracker then knows. */
    private List<Object> play(List<Frame> talk, boolean throughImages) {
        Memory.fill(shared, header - shared, 0);
        List<Object> history = new ArrayList<>();
        for (int turn = 0; turn < talk.size(); turn++) {
            history.add(track(turn % 2 == 0, talk.get(turn)));
            if (throughImages) {
                restore(image -> assertThat(image.state()).isEqualTo(Tracker.state(shared)));
            }
            history.add(ByteBuffer.wrap(bytes(shared, Tracker.SHARED_BYTES)));
            for (long side : new long[] {initiator, responder}) {
                history.addAll(List.of(Side.hasSent(side), Side.hasAcked(side), Side.isSteady(side)));
                history.addAll(
                        List.of(Side.nextSeq(side), Side.highestAck(side), Side.granted(side), Side.maxWindow(side)));
            }
        }
        return history;
    }

    private void assertEdge(boolean fromInitiator, Frame segment, long edge) {
        assertThat(track(fromInitiator, segment.seq(edge + 1))).isEqualTo(Tracker.OUT_OF_WINDOW);
        assertThat(track(fromInitiator, segment.seq(edge))).isZero();
    }

    private TcpImage image() {
        TcpImage image = new TcpImage();
        image.readFrom(shared, initiator, responder);
        return image;
    }

    private void restore(Consumer<TcpImage> meanwhile) {
        TcpImage image = image();
        meanwhile.accept(image);
        Memory.fill(shared, header - shared, 0);
        image.writeTo(shared, initiator, responder);
    }

    private static boolean isWellFormed(Consumer<TcpImage.Party> change, boolean ofInitiator) {
        TcpImage image = new TcpImage();
        change.accept(ofInitiator ? image.initiator : image.responder);
        return image.isWellFormed();
    }

    private void open() {
        track(true, FROM_CLIENT.flags("S").seq(100));
        track(false, FROM_SERVER.flags("SA").seq(500));
        track(true, FROM_CLIENT);
        track(false, FROM_SERVER);
    }

    private boolean advance(Frame segment) {
        return Side.advance(initiator, header, place(segment), false);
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
