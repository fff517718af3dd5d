package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.tcp.TcpState;
import io.millrace.testkit.Frame;
import io.millrace.vm.Program;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ControllerTest extends Rig {
    private static final Layer PUNT = Decision::punt;
    private static final Layer ALLOW = decision -> {};
    private static final String OUTSIDE = "203.0.113.1:7";
    private static final Layer TRANSLATE = decision -> decision.setSource(Endpoint.of(OUTSIDE));

    @Test
    void everySynFinAndResetIsCopiedAsItArrivedWithTheStateAfterIt() {
        start(TRANSLATE);
        Frame syn = Frame.tcp(CLIENT, SERVER).flags("S").seq(100);
        out(syn).leaves("wan");
        in(Frame.tcp(SERVER, OUTSIDE).flags("SA").seq(500).ack(101));
        out(data(CLIENT).payload(9));
        out(data(CLIENT).flags("FA").seq(110));
        in(Frame.tcp(SERVER, OUTSIDE).flags("R").seq(501));

        long handle = connections(Connection::handle).get(0);
        List<byte[]> frames = new ArrayList<>();
        List<String> copies = drain(packet -> {
            assertThat(packet.kind()).isEqualTo(ExceptionPacket.Kind.TCP_COPY);
            assertThat(packet.connectionHandle()).isEqualTo(handle);
            assertThat(packet.timeNanos()).isEqualTo(now);
            frames.add(bytesOf(packet));
            return packet.ingress() + " " + packet.tcpState() + " " + packet.senderNextSeq() + " "
                    + packet.receiverNextSeq();
        });
        assertThat(copies)
                .containsExactly(
                        "lan SYN_SENT 101 0",
                        "wan SYN_RECEIVED 501 101",
                        "lan HALF_CLOSED 111 501",
                        "wan RESET 501 111");
        assertThat(frames.get(0)).isEqualTo(syn.bytes());
        assertThat(engine.counters().duplicated()).isEqualTo(4);
        assertThat(engine.counters().sent()).isEqualTo(5);
    }

    @Test
    void aCopysSequenceNumbersAreUnsigned() {
        start(TRANSLATE);
        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(0xf000_0000));
        in(Frame.tcp(SERVER, OUTSIDE).flags("SA").seq(0x8000_0000).ack(0xf000_0001));

        assertThat(drain(packet -> packet.senderNextSeq() + " " + packet.receiverNextSeq()))
                .containsExactly("4026531841 0", "2147483649 4026531841");
    }

    @Test
    void aFullQueueLosesCopiesButNoPacketAndNoState() {
        start(builder().exceptionQueueBytes(1 << 14).port("lan"));
        IntStream.range(0, 60).forEach(i -> establishAndClose(client(i)));

        assertThat(engine.counters().duplicatesLost())
                .isPositive()
                .isEqualTo(240 - engine.counters().duplicated());
        assertThat(connections(Connection::tcpState)).hasSize(60).containsOnly(TcpState.CLOSED);
    }

    @Test
    void aPortThatFillsItsShareLeavesRoomForOthersAndRecoversWhenRead() {
        start(builder()
                .exceptionQueueBytes(1 << 14)
                .port("lan", PUNT)
                .port(PortPolicy.named("quiet")
                        .owns(Match.any().dst("10.9.0.0/16"))
                        .layers(PUNT)));
        IntStream.range(0, 300).forEach(i -> out(REQUEST));
        out(REQUEST).isDropped(DropReason.EXCEPTION_QUEUE_FULL);
        in(REPLY).isDropped(DropReason.EXCEPTION_QUEUE_FULL);
        IntStream.range(0, 30)
                .forEach(i -> assertThat(send("quiet", REQUEST).verdict()).isEqualTo(Verdict.PUNT));

        assertThat(drain(ExceptionPacket::kind)).hasSize((int) engine.counters().punted());
        for (int i = 0; i < 500; i++) {
            assertThat(out(REQUEST).verdict()).isEqualTo(Verdict.PUNT);
            assertThat(drain(ControllerTest::bytesOf)).containsExactly(REQUEST.bytes());
        }
    }

    @Test
    void anInstalledFlowForwardsTheResentPacketAndAllThatFollow() {
        start(PUNT);
        assertThat(out(REQUEST).verdict()).isEqualTo(Verdict.PUNT);
        assertThat(open()).isZero();

        Burst punted = punted();
        long handle = worker.install(punted, 0, TRANSLATE, now);
        resend(punted).leavesAs("wan", Frame.udp(OUTSIDE, SERVER));
        in(Frame.udp(SERVER, OUTSIDE)).leavesAs("lan", REPLY);
        assertThat(connections(Connection::handle)).containsExactly(handle);
    }

    @Test
    void aPacketResentWithoutAnInstallPassesAlone() {
        start(PUNT);
        out(REQUEST);
        resend(punted()).leavesAs("wan", REQUEST);
        assertThat(out(REQUEST).verdict()).isEqualTo(Verdict.PUNT);
    }

    @Test
    void theControllersTagIsAddedInTheQueueAndRemovedOnTheWayBack() {
        start(builder().exceptionVlan(99).port("lan", PUNT));
        out(REQUEST.vlans(7));
        Burst punted = punted();
        assertThat(punted.toArray(0)).isEqualTo(REQUEST.vlans(99, 7).bytes());

        worker.install(punted, 0, ALLOW, now);
        resend(punted).leavesAs("wan", REQUEST.vlans(7));
        in(REPLY.vlans(7)).leaves("lan");
    }

    @Test
    void theOtherLayersStillDecideAnInstall() {
        start(PUNT, DENY);
        out(REQUEST);
        Burst punted = punted();
        assertThat(worker.install(punted, 0, ALLOW, now)).isZero();
        assertThat(punted.dropReason(0)).isEqualTo(DropReason.DENIED);
    }

    @Test
    void anInstallThatCanMakeNoConnectionSaysWhy() {
        start(PUNT);
        Burst burst = add(add(add(new Burst(), "lan", Frame.arp()), "lan", new byte[3]), "lan", REQUEST);
        IntStream.range(0, 3)
                .forEach(i -> assertThat(worker.install(burst, i, PUNT, now)).isZero());
        assertThat(fates(burst))
                .extracting(Fate::reason)
                .containsExactly(DropReason.NO_CONNECTION, DropReason.TRUNCATED_ETHERNET, DropReason.DENIED);
    }

    @Test
    void anInstallOutlastsAChangeOfPolicyAndYieldsToTheNextInstall() {
        start(PUNT);
        Burst burst = add(new Burst(), "lan", REQUEST);
        long first = worker.install(burst, 0, ALLOW, now);
        engine.port("lan").replace(DENY_IN, PUNT);
        in(REPLY).leaves("lan");

        assertThat(worker.install(burst, 0, TRANSLATE, now)).isNotIn(0L, first);
        out(REQUEST).leavesAs("wan", Frame.udp(OUTSIDE, SERVER));
        assertThat(worker.remove(first, now)).isFalse();
    }

    @Test
    void anInstallWhoseLayerThrowsLeavesTheConnectionAsItWas() {
        start(PUNT);
        Burst burst = add(new Burst(), "lan", REQUEST);
        worker.install(burst, 0, ALLOW, now);
        assertThat(worker.install(burst, 0, decision -> decision.setSource(Address.of("::1")), now))
                .isZero();

        engine.port("lan").replace(PUNT);
        out(REQUEST).leavesAs("wan", REQUEST);
    }

    @Test
    void anInstallForASynOnAClosedConnectionOpensTheNext() {
        start(PUNT);
        Frame syn = Frame.tcp(CLIENT, SERVER).flags("S").seq(100);
        long closed = worker.install(add(new Burst(), "lan", syn), 0, ALLOW, now);
        establishAndClose(CLIENT);
        drain(ExceptionPacket::kind);

        assertThat(out(syn).verdict()).isEqualTo(Verdict.PUNT);
        Burst punted = punted();
        assertThat(worker.install(punted, 0, ALLOW, now)).isNotIn(0L, closed);
        resend(punted).leaves("wan");
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.SYN_SENT);
    }

    @Test
    void aHandleLapsesWithItsConnectionEvenIfTheRecordIsReused() {
        start();
        out(REQUEST);
        long handle = connections(Connection::handle).get(0);
        assertThat(worker.remove(handle, now)).isTrue();
        poll();
        out(REQUEST);

        for (long bad : new long[] {handle, 0, -1, 2, Long.MIN_VALUE, Long.MAX_VALUE, Integer.MAX_VALUE}) {
            assertThat(worker.remove(bad, now)).isFalse();
        }
        assertThat(ends).containsExactly(EndReason.REMOVED);
    }

    @Test
    void aConnectionPastItsTimeoutIsNeitherListedNorRemoved() {
        start();
        out(REQUEST);
        long handle = connections(Connection::handle).get(0);
        pass(121);
        assertThat(worker.remove(handle, now)).isFalse();
        assertThat(connections(Connection::handle)).isEmpty();
        poll();
        assertThat(ends).containsExactly(EndReason.EXPIRED);
    }

    @Test
    void aCursorSeesEachLastingConnectionOnceUnderChurn() {
        start(builder().maxConnections(200).port("lan"));
        IntStream.range(0, 100).forEach(i -> out(udp(i)));
        List<String> seen = new ArrayList<>();
        var cursor = new ConnectionCursor();
        for (Connection next = worker.next(cursor); next != null; next = worker.next(cursor)) {
            seen.add(next.client().toString());
            if (seen.size() % 2 == 0 && seen.size() < 100) {
                worker.remove(next.handle(), now);
                poll();
                out(udp(1000 + seen.size()));
            }
        }
        assertThat(seen)
                .doesNotHaveDuplicates()
                .containsAll(IntStream.range(0, 100).mapToObj(Rig::client).toList());
        assertThat(worker.next(cursor)).isNull();
    }

    @Test
    void aFilterRemovesWhatItSelectsAsAWorkerPolls() {
        start(builder().maxConnections(200).port("lan"));
        IntStream.range(0, 200).forEach(i -> out(udp(i)));
        var removed = engine.removeConnections(c -> c.client().address().low() % 2 == 0);
        assertThat(worker.nextDeadline()).isLessThanOrEqualTo(now);
        poll();
        assertThat(removed).isCompletedWithValue(100);
        assertThat(connections(c -> c.client().address().low() % 2))
                .hasSize(100)
                .containsOnly(1L);
    }

    @Test
    void aRemovalFailsIfItsFilterThrowsOrTheEngineCloses() {
        start();
        out(REQUEST);
        var reentering = engine.removeConnections(c -> worker.remove(c.handle(), now));
        poll();
        var waiting = engine.removeConnections(c -> true);
        engine.close();
        assertThat(List.of(reentering, waiting, engine.removeConnections(c -> true)))
                .allMatch(CompletableFuture::isCompletedExceptionally);
    }

    @Test
    void anExceptionPacketCannotBeReadAfterItsHandler() {
        start(PUNT);
        out(REQUEST);
        ExceptionPacket kept = drain(packet -> packet).get(0);
        assertThatIllegalStateException().isThrownBy(kept::frame).withMessageContaining("addTo");
    }

    @Test
    void aCursorForChangesSinceATimeIncludesThatVeryMoment() {
        start();
        out(udp(1));
        now++;
        out(udp(2));
        var cursor = new ConnectionCursor().changedSince(now);
        assertThat(worker.next(cursor).client()).hasToString(client(2));
        assertThat(worker.next(cursor)).isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"lan", "wan"})
    void whatAProgramPuntsInEitherDirectionComesOutOfItsOwnPortsShare(String from) {
        Program punt = Program.assemble("punt");
        start(builder().exceptionQueueBytes(1 << 14).port("lan", decision -> decision.run(punt, punt)));
        IntStream.range(0, 300).forEach(i -> send(from, REQUEST));
        engine.port("lan").replace(PUNT);
        out(udp(1)).isDropped(DropReason.EXCEPTION_QUEUE_FULL);
        engine.addPort(
                PortPolicy.named("quiet").owns(Match.any().dst("10.9.0.0/16")).layers(PUNT));
        assertThat(send("quiet", REQUEST).verdict()).isEqualTo(Verdict.PUNT);
    }

    private <T> List<T> drain(Function<ExceptionPacket, T> property) {
        List<T> found = new ArrayList<>();
        engine.exceptions().poll(packet -> found.add(property.apply(packet)), Integer.MAX_VALUE);
        return found;
    }

    private Burst punted() {
        Burst burst = new Burst();
        assertThat(drain(packet -> packet.addTo(burst))).hasSize(1);
        return burst;
    }

    private Fate resend(Burst burst) {
        worker.resend(burst, now);
        return fates(burst).get(0);
    }

    private static byte[] bytesOf(ExceptionPacket packet) {
        byte[] bytes = new byte[packet.frame().capacity()];
        packet.frame().getBytes(0, bytes);
        return bytes;
    }
}
