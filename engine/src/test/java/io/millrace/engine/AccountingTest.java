package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Frame;
import io.millrace.vm.Program;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The counts, and a connection's own record, are the same whichever way a packet takes through the engine. */
class AccountingTest extends Rig {
    private static final Frame TAGGED = REQUEST.vlans(7, 8).payload(10);

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void eachPacketOfAMixedBurstIsReceivedOnceLookedUpOnceAndHasOneFate(boolean fastPath) {
        start(builder().fastPath(fastPath).port("lan", DENY_IN));
        for (int round = 0; round < 4; round++) {
            Burst burst = new Burst();
            add(burst, "wan", Frame.udp(SERVER, client(1)));
            add(burst, "lan", REQUEST);
            add(burst, "lan", Frame.arp());
            add(burst, "lan", TAGGED);
            add(burst, "lan", REQUEST);
            process(burst);
        }

        Counters counters = engine.counters();
        assertThat(List.of(counters.received(), counters.sent(), counters.dropped()))
                .containsExactly(20L, 16L, 4L);
        assertThat(List.of(counters.l1Hits() + counters.l2Hits(), counters.slowPath()))
                .containsExactly(fastPath ? 10L : 0L, fastPath ? 10L : 20L);
        assertThat(counters.l1Hits()).isBetween(fastPath ? 1L : 0L, fastPath ? 9L : 0L);
        assertThat(connections(Connection::clientBytes))
                .containsExactly(8L * REQUEST.bytes().length, 4L * TAGGED.bytes().length);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPacketsOwnTimeIsItsConnectionsLast(boolean fastPath) {
        start(builder().fastPath(fastPath).port("lan"));
        Burst burst = add(add(new Burst(), "lan", REQUEST), "lan", REQUEST);
        burst.setTime(1, now + 5);
        process(burst);
        assertThat(connections(Connection::lastSeenNanos)).containsExactly(now + 5);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aConnectionRemembersItsLastDropAndWhenAndTheNextInItsRecordDoesNot(boolean tagged) {
        Program hop = Program.assemble("dec_ttl");
        start(decision -> decision.run(hop, hop));
        Frame frame = tagged ? TAGGED : REQUEST;
        for (int round = 0; round < 2; round++, pass(121), poll()) {
            out(frame).leaves("wan");
            out(frame).leaves("wan");
            assertThat(connections(Connection::lastDrop)).containsExactly((DropReason) null);
            pass(3);
            out(frame.ttl(1)).isDropped(DropReason.TTL_EXPIRED);
            assertThat(connections(c -> List.of(c.lastDrop(), c.lastDropNanos())))
                    .containsExactly(List.of(DropReason.TTL_EXPIRED, now));
        }
    }

    @Test
    void segmentsThatMustBeParsedMoveTheWindowAsPlainOnesDo() {
        start(builder().port(PortPolicy.named("lan").strictTcp(true)));
        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(100).vlans(7, 8));
        in(Frame.tcp(SERVER, CLIENT).flags("SA").seq(500).ack(101).vlans(7, 8));
        IntStream.range(0, 3)
                .forEach(i -> out(data(CLIENT).seq(101 + 10 * i).payload(10).vlans(7, 8))
                        .leaves("wan"));
        out(data(CLIENT).seq(900_000_000).vlans(7, 8)).isDropped(DropReason.OUT_OF_WINDOW);

        engine.port("lan").replace(PortPolicy.named("lan").resetOnEnd(true));
        worker.remove(connections(Connection::handle).get(0), now);
        assertThat(poll().get(0).leaves("wan").seq()).isEqualTo(131);
    }

    @ParameterizedTest
    @CsvSource({"true, false", "true, true", "false, false", "false, true"})
    void eachPacketOfABurstGetsItsOwnConnectionsTranslationWhateverWasInItsPlaceBefore(
            boolean fastPath, boolean captured) {
        start(builder()
                .fastPath(fastPath)
                .port(
                        "lan",
                        decision -> decision.setSource(
                                new Endpoint(decision.source().address(), decision.srcPort() + 1000))));
        if (captured) {
            engine.capture(CaptureFilter.at(CapturedPacket.Point.values()), () -> 0);
        }
        List<Integer> ports =
                new ArrayList<>(IntStream.rangeClosed(1, 9).boxed().toList());
        Random random = new Random(1);
        for (int round = 0; round < 6; round++) {
            Collections.shuffle(ports, random);
            Burst burst = new Burst();
            ports.forEach(port -> add(burst, "lan", ofItsOwnKind(port, port)));
            List<Fate> fates = process(burst);
            for (int i = 0; i < ports.size(); i++) {
                fates.get(i).leavesAs("wan", ofItsOwnKind(ports.get(i), ports.get(i) + 1000));
            }
        }
        assertThat(connections(Connection::clientPackets)).hasSize(9).containsOnly(6L);
        assertThat(engine.counters().fastPath()).isEqualTo(fastPath ? 45 : 0);
        assertThat(engine.metrics())
                .filteredOn(metric -> metric.name().equals("packets_received"))
                .extracting(Metric::value)
                .containsExactlyInAnyOrder(54L, 0L);
    }

    @Test
    void aPacketThatWasCapturedShortCountsAsLongAsItWasOnTheWire() {
        start();
        byte[] whole = REQUEST.vlans(7, 8).payload(500).bytes();
        for (int i = 0; i < 3; i++) {
            Burst burst = add(new Burst(), "lan", cut(whole, 64));
            burst.setWireLength(0, whole.length);
            assertThat(process(burst).get(0).verdict()).isEqualTo(Verdict.FORWARD);
        }
        assertThat(connections(Connection::clientBytes)).containsExactly(3L * whole.length);
    }

    @Test
    void aLongHistorySurvivesAMoveAndAGrowth() {
        start();
        byte[] frame = REQUEST.bytes();
        IntStream.range(0, 600).forEach(i -> send("lan", frame));
        engine.port("lan").replace(decision -> decision.setSource(Endpoint.of("192.0.2.1:1")));
        out(REQUEST);
        engine.grow(100);
        assertThat(connections(c -> List.of(c.clientPackets(), c.clientBytes())))
                .containsExactly(List.of(601L, 601L * frame.length));
    }

    @Test
    void aTunnelPeerThatOneConnectionAdmittedIsNewToAnotherAndToTheNext() {
        start();
        for (int round = 0; round < 3; round++, pass(121), poll()) {
            long before = engine.counters().fastPath();
            for (int lap = 0; lap < 2; lap++) {
                for (int flow = 0; flow < 8; flow++) {
                    out(udp(flow % 2).inVxlan("192.0.2.1", "192.0.2.1" + flow / 2, 7))
                            .leaves("wan");
                }
                assertThat(engine.counters().fastPath() - before).isEqualTo(8L * lap);
            }
        }
    }

    private static Frame ofItsOwnKind(int kind, int port) {
        return switch (kind % 3) {
            case 0 -> Frame.udp("10.0.0.5:" + port, SERVER);
            case 1 -> Frame.udp("10.0.0.5:" + port, SERVER).vlans(7, 8);
            default -> Frame.udp("[fd00::5]:" + port, "[2001:db8::7]:80");
        };
    }
}
