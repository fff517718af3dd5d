package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RelatedPacketTest extends Rig {
    private static final Frame ERROR = Frame.icmpError("192.0.2.9", "10.0.0.5", 3, 4, 1400, REQUEST.ipBytes());
    private static final List<byte[]> PIECES = REPLY.payload(100).fragments(68);

    @Test
    void anErrorFollowsItsConnectionButNeitherMakesNorRefreshesOne() {
        start(DENY_IN);
        in(ERROR).isDropped(DropReason.DENIED);
        out(REQUEST);
        pass(100);
        in(ERROR).leavesAs("lan", ERROR);
        assertThat(connections(Connection::serverPackets)).containsExactly(0L);
        pass(21);
        in(ERROR).isDropped(DropReason.DENIED);
    }

    @Test
    void anErrorMustGoToTheQuotedSenderInItsVlan() {
        start(DENY_IN);
        out(REQUEST);
        in(Frame.icmpError("192.0.2.9", "10.0.0.6", 3, 4, 0, REQUEST.ipBytes())).isDropped(DropReason.DENIED);
        in(ERROR.vlans(7)).isDropped(DropReason.DENIED);
    }

    @Test
    void anErrorWithABadChecksumOrAShortQuoteIsDroppedOnlyWhereThereAreLayers() {
        start(DENY_IN);
        out(REQUEST);
        byte[] badQuote = REQUEST.ipBytes();
        badQuote[10]++;
        List<Frame> bad =
                List.of(ERROR.noChecksum(), ERROR.payload(badQuote), ERROR.payload(cut(REQUEST.ipBytes(), 22)));
        bad.forEach(frame -> in(frame).isDropped(DropReason.BAD_ICMP_ERROR));
        engine.port("lan").replace();
        bad.forEach(frame -> assertThat(in(frame).port()).isEqualTo("lan"));
    }

    @Test
    void fragmentsAheadOfTheFirstAreHeldAndFollowIt() {
        start(DENY_IN);
        out(REQUEST);
        assertThat(send("wan", PIECES.get(2)).verdict()).isEqualTo(Verdict.HOLD);
        assertThat(poll()).isEmpty();
        send("wan", PIECES.get(0)).leaves("lan");
        send("wan", PIECES.get(1)).leaves("lan");

        assertThat(worker.nextDeadline()).isEqualTo(now);
        assertThat(poll()).extracting(Fate::bytes).containsExactly(PIECES.get(2));
        assertThat(connections(Connection::serverPackets)).containsExactly(3L);
    }

    @Test
    void aFragmentHeldByOneWorkerFollowsAFirstThatAnotherSaw() {
        start(DENY_IN);
        out(REQUEST);
        send("wan", PIECES.get(1));
        try (Worker other = engine.newWorker()) {
            other.process(add(new Burst(), "wan", PIECES.get(0)), now);
        }
        now = worker.nextDeadline();
        assertThat(poll()).extracting(Fate::port).containsExactly("lan");
    }

    @Test
    void theFragmentsOfARefusedDatagramAreRefused() {
        start(DENY_IN);
        send("wan", PIECES.get(1));
        send("wan", PIECES.get(0));
        send("wan", PIECES.get(2));
        assertThat(poll()).isEmpty();
        assertThat(engine.counters().drops(DropReason.DENIED)).isEqualTo(3);
    }

    @Test
    void aLaterIpv6FragmentFollowsAFirstThatNamesAnotherNextHeader() {
        start(DENY_IN);
        out(Frame.udp("[fd00::5]:1", "[2001:db8::7]:2"));
        List<byte[]> pieces =
                Frame.udp("[2001:db8::7]:2", "[fd00::5]:1").payload(100).fragments(120);
        pieces.get(1)[14 + 40] = 60; // destination options, which only the first piece would hold
        pieces.forEach(piece -> send("wan", piece).leaves("lan"));
    }

    @Test
    void orphansAreHeldInBoundedRoomForABoundedTimeAndEachIsCounted() {
        start(DENY_IN);
        byte[] orphan = REPLY.payload(3000).fragments(1500).get(1);
        IntStream.range(0, 500).forEach(i -> send("wan", orphan));
        out(REQUEST).leaves("wan");
        pass(2);
        poll();
        int held = worker.heldPackets();
        assertThat(held).isBetween(100, 499);

        pass(4);
        poll();
        assertThat(engine.counters().drops(DropReason.FRAGMENT_TIMEOUT)).isEqualTo(held);
        assertThat(engine.counters().drops(DropReason.BUFFER_FULL)).isEqualTo(500 - held);
    }

    @Test
    void oneSendersOrphansDisplaceNobodyElses() {
        start(DENY_IN);
        out(REQUEST);
        send("wan", PIECES.get(1));
        IntStream.range(0, 500).forEach(i -> send("wan", orphanFrom("192.0.2.66:1")));
        send("wan", PIECES.get(2));
        send("wan", PIECES.get(0));
        assertThat(poll()).extracting(Fate::bytes).containsExactly(PIECES.get(1), PIECES.get(2));
    }

    @Test
    void whenManySendersFillTheRoomTheOldestOrphansGiveWay() {
        start(DENY_IN);
        out(REQUEST);
        IntStream.range(0, 500).forEach(i -> send("wan", orphanFrom(client(i))));
        assertThat(worker.heldPackets() + engine.counters().drops(DropReason.BUFFER_FULL))
                .isEqualTo(500);

        List<byte[]> pieces = REPLY.payload(2900).fragments(1500);
        send("wan", pieces.get(1));
        send("wan", pieces.get(0));
        assertThat(poll()).extracting(Fate::bytes).containsExactly(pieces.get(1));
    }

    @Test
    void aPortWithNoLayersHoldsNothing() {
        start();
        send("wan", PIECES.get(1)).leaves("lan");
    }

    @Test
    void aFloodOfFirstFragmentsLeavesRoomForTheNextDatagram() {
        start(DENY_IN);
        out(REQUEST);
        byte[] first = Frame.udp(SERVER, client(1)).payload(100).fragments(68).get(0);
        Burst burst = new Burst();
        for (int id = 0; id < 20_000; id++) {
            worker.process(
                    add(
                            burst.clear(),
                            "wan",
                            ByteBuffer.wrap(first).putShort(18, (short) id).array()),
                    now++);
        }
        PIECES.forEach(piece -> send("wan", piece).leaves("lan"));
    }

    private static byte[] orphanFrom(String sender) {
        return Frame.udp(sender, CLIENT).payload(3000).fragments(1500).get(1);
    }
}
