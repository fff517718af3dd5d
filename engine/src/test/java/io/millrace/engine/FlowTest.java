package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Frame;
import io.millrace.vm.Program;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.agrona.BufferUtil;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FlowTest extends Rig {
    @ParameterizedTest
    @EnumSource
    void eachDirectionMissesOnceAndThenHits(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan", DENY_IN));
        for (int i = 0; i < 3; i++) {
            out(REQUEST).leavesAs("wan", REQUEST);
            in(REPLY).leavesAs("lan", REPLY);
        }
        Counters counters = engine.counters();
        assertThat(List.of(counters.slowPath(), counters.fastPath(), counters.sent(), counters.connectionsCreated()))
                .containsExactly(2L, 4L, 6L, 1L);
    }

    @ParameterizedTest
    @EnumSource
    void everyFieldOfTheIdentityMakesAnotherConnection(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan"));
        List<Frame> frames = List.of(
                REQUEST,
                Frame.udp("10.0.0.6:40000", SERVER),
                Frame.udp("10.0.0.5:40001", SERVER),
                Frame.udp(CLIENT, "198.51.100.8:80"),
                Frame.udp(CLIENT, "198.51.100.7:81"),
                Frame.tcp(CLIENT, SERVER),
                Frame.sctp(CLIENT, SERVER),
                Frame.ping(CLIENT, SERVER),
                Frame.ping("10.0.0.5:40001", SERVER),
                Frame.ip("10.0.0.5", "198.51.100.7", 50),
                Frame.udp("[fd00::5]:40000", "[2001:db8::7]:80"),
                Frame.udp("[fd01::5]:40000", "[2001:db8::7]:80"),
                REQUEST.vlans(7),
                REQUEST.vlans(8),
                REQUEST.vlans(7, 8),
                REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 7),
                REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 8),
                REQUEST.inGeneve("192.0.2.1", "192.0.2.2", 7),
                REQUEST.vlans(7).inVxlan("192.0.2.1", "192.0.2.2", 7),
                REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 7).vlans(7),
                REQUEST.inGtpu("192.0.2.1", "192.0.2.2", 7).inNvgre("192.0.2.3", "192.0.2.4", 7));
        for (int round = 0; round < 2; round++) {
            frames.forEach(frame -> out(frame).leavesAs("wan", frame));
        }
        assertThat(open()).isEqualTo(frames.size());
        assertThat(engine.counters().fastPath()).isEqualTo(frames.size());
    }

    @ParameterizedTest
    @EnumSource
    void ttlMarksIdsOptionsPriorityAndEntropyAreNoPartOfAFlow(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan"));
        Frame tunnelled = REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 7);
        List.of(REQUEST, REQUEST.vlans(7), tunnelled).forEach(this::out);

        List.of(
                        REQUEST.ttl(1),
                        REQUEST.tos(3).id(9),
                        REQUEST.ipOptions(new byte[] {1}),
                        REQUEST.vlans(0xe007),
                        tunnelled.entropy(50_123))
                .forEach(frame -> out(frame).leavesAs("wan", frame));
        assertThat(engine.counters().slowPath()).isEqualTo(3);
    }

    @ParameterizedTest
    @EnumSource
    void onlyTheFullProfileTellsMacsApart(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan"));
        out(REQUEST);
        out(viaMac(9)).leavesAs("wan", viaMac(9));

        assertThat(engine.counters().slowPath()).isEqualTo(profile == KeyProfile.FULL ? 2 : 1);
        assertThat(connections(Connection::clientPackets)).containsExactly(2L);
    }

    @ParameterizedTest
    @EnumSource
    void aDirectionKeepsFourFlowsAndAFifthReplacesOne(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan", DENY_IN));
        out(REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 7));
        IntConsumer replyVia =
                peer -> in(REPLY.inVxlan("192.0.2.1" + peer, "192.0.2.1", 7)).leaves("lan");
        IntStream.of(0, 1, 2, 3, 0, 1, 2, 3).forEach(replyVia);
        assertThat(engine.counters().fastPath()).isEqualTo(4);

        IntStream.of(4, 4).forEach(replyVia);
        assertThat(engine.counters().fastPath()).isEqualTo(5);
        IntStream.of(0, 1, 2, 3).forEach(replyVia);
        assertThat(connections(Connection::serverPackets)).containsExactly(14L);
    }

    @Test
    void framesThatAreNotIpAndRefusedPacketsMakeNoConnection() {
        start(DENY_IN);
        out(Frame.arp()).leavesAs("wan", Frame.arp());
        in(REPLY).isDropped(DropReason.DENIED);
        assertThat(engine.counters().connectionsCreated()).isZero();
    }

    @Test
    void aMalformedPacketIsDroppedAndCountedUnderItsReason() {
        start();
        send("lan", new byte[0]).isDropped(DropReason.TRUNCATED_ETHERNET);
        send("lan", cut(REQUEST.bytes(), 30)).isDropped(DropReason.TRUNCATED_IP);
        assertThat(engine.counters().drops(DropReason.TRUNCATED_IP)).isEqualTo(1);
        assertThat(engine.counters().dropped())
                .isEqualTo(engine.counters().received())
                .isEqualTo(2);
    }

    @Test
    void withoutAnUplinkAPacketLeavesWhereItCameAndItsReplyJoinsIt() {
        start(Engine.builder().maxConnections(4).port("lan"));
        out(REQUEST).leavesAs("lan", REQUEST);
        out(REPLY).leavesAs("lan", REPLY);
        assertThat(connections(Connection::serverPackets)).containsExactly(1L);
    }

    @Test
    void aPacketToItselfIsOneConnection() {
        start(Engine.builder().maxConnections(4).port("lan"));
        out(Frame.udp(CLIENT, CLIENT)).leaves("lan");
        out(Frame.udp(CLIENT, CLIENT)).leaves("lan");
        assertThat(connections(Connection::clientPackets)).containsExactly(2L);
    }

    @ParameterizedTest
    @EnumSource
    void aPacketOpensTheConnectionOfLaterOnesInItsBurst(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan", DENY_IN));
        Burst burst = new Burst();
        add(burst, "wan", REPLY);
        add(burst, "lan", REQUEST);
        add(burst, "lan", REQUEST);
        add(burst, "wan", REPLY);

        assertThat(process(burst)).extracting(Fate::port).containsExactly(null, "wan", "wan", "lan");
        assertThat(engine.counters().connectionsCreated()).isEqualTo(1);
    }

    @ParameterizedTest
    @EnumSource
    void aBurstCanCloseAConnectionAndOpenTheNextOnItsTuple(KeyProfile profile) {
        start(builder()
                .keyProfile(profile)
                .port(PortPolicy.named("lan").layers(DENY_IN).strictTcp(true)));
        establish(CLIENT);
        Burst burst = new Burst();
        add(burst, "lan", data(CLIENT).flags("R"));
        add(burst, "lan", Frame.tcp(CLIENT, SERVER).flags("S").seq(9_000_000));
        add(burst, "wan", Frame.tcp(SERVER, CLIENT).flags("SA").seq(7_000_000).ack(9_000_001));
        add(burst, "lan", Frame.tcp(CLIENT, SERVER).seq(9_000_001).ack(7_000_001));

        assertThat(process(burst)).extracting(Fate::port).containsExactly("wan", "wan", "lan", "wan");
        assertThat(ends).containsExactly(EndReason.REUSED);
        assertThat(connections(c -> c.tcpState() + " " + c.clientPackets())).containsExactly("ESTABLISHED 2");
    }

    @Test
    void aConnectionThatAnEarlierPacketReclaimsIsGoneForALaterOne() {
        start(builder().maxConnections(1).port("lan", DENY_IN));
        establishAndClose(CLIENT);
        Burst burst = add(
                add(new Burst(), "lan", udp(1)),
                "wan",
                Frame.tcp(SERVER, CLIENT).seq(502).ack(102));

        assertThat(process(burst)).extracting(Fate::reason).containsExactly(null, DropReason.DENIED);
    }

    @Test
    void heapDirectAndNativePacketsAreAllEditedInPlace() {
        start(decision -> decision.setSource(Endpoint.of("203.0.113.1:7")));
        byte[] frame = REQUEST.bytes();
        List<ByteBuffer> buffers = IntStream.range(0, 6)
                .mapToObj(i -> (i < 3 ? ByteBuffer.allocate(100) : ByteBuffer.allocateDirect(100)).put(9, frame))
                .toList();
        Burst burst = new Burst();
        burst.add(buffers.get(0).array(), 9, frame.length);
        burst.add(buffers.get(1), 9, frame.length);
        burst.add(new UnsafeBuffer(buffers.get(2)), 9, frame.length);
        burst.add(buffers.get(3), 9, frame.length);
        burst.add(new UnsafeBuffer(buffers.get(4)), 9, frame.length);
        burst.addNative(BufferUtil.address(buffers.get(5)) + 9, frame.length);
        worker.process(burst, now);

        ByteBuffer expected = ByteBuffer.allocate(100)
                .put(9, Frame.udp("203.0.113.1:7", SERVER).bytes());
        assertThat(buffers).containsOnly(expected);
    }

    @Test
    void theOnePacketFormGrowsIntoTheBytesBeforeThePosition() {
        Program tag = Program.assemble("push_vlan 7");
        start(decision -> decision.run(tag, Program.assemble("pop_vlan")));
        byte[] frame = REQUEST.bytes();
        ByteBuffer roomy = ByteBuffer.allocate(4 + frame.length).put(4, frame).position(4);

        assertThat(worker.process(engine.port("lan"), roomy, now)).isEqualTo(Verdict.FORWARD);
        assertThat(worker.lastEgress().name()).isEqualTo("wan");
        assertThat(roomy).isEqualTo(ByteBuffer.wrap(REQUEST.vlans(7).bytes()));
        assertThat(worker.process(engine.port("lan"), ByteBuffer.wrap(frame), now))
                .isEqualTo(Verdict.DROP);
        assertThat(worker.lastDropReason()).isEqualTo(DropReason.NO_HEADROOM);
    }

    @Test
    void countersStayExactPastTheWidthOfAFlowsOwn() {
        start();
        byte[] large = REQUEST.payload(9000).bytes();
        Burst burst = new Burst();
        for (int i = 0; i < 1200; i++) {
            worker.process(add(burst.clear(), "lan", large), now);
            worker.process(add(burst.clear(), "wan", REPLY), now);
        }
        assertThat(connections(c -> List.of(c.clientPackets(), c.clientBytes(), c.serverPackets(), c.serverBytes())))
                .containsExactly(List.of(1200L, 1200L * large.length, 1200L, 1200L * REPLY.bytes().length));
    }

    @Test
    void aMillionNeighbouringFlowsAllFitAndHitTheSecondTime() {
        int flows = 1 << 20;
        start(builder().maxConnections(flows).keyProfile(KeyProfile.FIVE_TUPLE).port("lan"));
        byte[] frame = REQUEST.noChecksum().bytes();
        ByteBuffer memory = ByteBuffer.allocateDirect(64 * 64);
        IntStream.range(0, 64).forEach(i -> memory.put(64 * i, frame));
        Burst burst = new Burst(64);
        for (int packet = 0; packet < 2 * flows; packet++) {
            int at = 64 * (packet % 64);
            burst.add(memory.putInt(at + 26, 10 << 24 | packet % flows), at, frame.length);
            if (burst.isFull()) {
                worker.process(burst, now);
                burst.clear();
            }
        }
        assertThat(open()).isEqualTo(flows);
        assertThat(engine.counters().fastPath()).isEqualTo(flows);
        assertThat(engine.counters().dropped()).isZero();
        assertThat(ends).isEmpty();
    }

    private static Frame viaMac(int last) {
        return REQUEST.macs("02:00:00:00:01:0" + last, "02:00:00:00:00:02");
    }
}
