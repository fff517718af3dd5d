package io.millrace.policy;

import static io.millrace.engine.NatPool.Filtering.ENDPOINT_INDEPENDENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.Address;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.PortBlock;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PortBlocksTest extends Gateway {
    private final List<PortBlock> events = Collections.synchronizedList(new ArrayList<>());

    @ParameterizedTest
    @ValueSource(ints = {1, 8, 100, 128})
    void aHostFillsAnAlignedBlockAndThenTakesAnotherOnTheSameAddress(int size) {
        logging(Snat.to("203.0.113.0/28").block(size));

        List<Endpoint> outside =
                IntStream.range(0, size).mapToObj(n -> lease("10.0.0.5", n)).toList();

        assertThat(events).hasSize(1);
        PortBlock block = events.get(0);
        assertThat(block.firstPort() % size).isZero();
        assertThat(block.lastPort()).isEqualTo(block.firstPort() + size - 1);
        assertThat(outside).doesNotHaveDuplicates().allMatch(endpoint -> holds(block, endpoint));
        assertThat(holds(block, source(Frame.tcp(CLIENT, SERVER).flags("S")))).isTrue();
        Endpoint next = lease("10.0.0.5", size);
        assertThat(holds(events.get(1), next)).isTrue();
        assertThat(next.address()).isEqualTo(block.address());
    }

    @Test
    void aBlockIsFreedWithItsLastPortAndBothEventsNameItsHost() {
        logging(Snat.to(POOL).ports(1000, 1100).block(64));
        pass(1);
        out(REQUEST.vlans(7, 8)).leaves("wan");
        pass(100);
        out(Frame.udp("10.0.0.5:1", SERVER).vlans(7, 8)).leaves("wan");
        pass(100);
        poll();
        assertThat(events).hasSize(1);
        pass(21);
        poll();

        Address host = Address.of("10.0.0.5");
        assertThat(events)
                .containsExactly(
                        new PortBlock(true, 1_000_000_000L, "lan", List.of(7, 8), host, Address.of(POOL), 1024, 1087),
                        new PortBlock(false, now, "lan", List.of(7, 8), host, Address.of(POOL), 1024, 1087));
    }

    @Test
    void everyBlockOfThePoolCanBeHadAndAHostNeverSpillsToAnotherAddress() {
        logging(Snat.to("203.0.113.0/31").ports(1024, 1027).block(2));
        IntStream.range(0, 4).forEach(n -> lease("10.0.0.5", n));

        out(Frame.udp("10.0.0.5:9", SERVER)).isDropped(DropReason.NAT_PORTS_EXHAUSTED);
        lease("10.0.0.6", 0);
        lease("10.0.0.7", 0);
        out(Frame.udp("10.0.0.8:9", SERVER)).isDropped(DropReason.NAT_PORTS_EXHAUSTED);
        assertThat(poll())
                .hasSize(2)
                .allSatisfy(
                        answer -> assertThat(answer.leaves("lan").icmpType()).isEqualTo(3));
        pass(121);
        poll();
        lease("10.0.0.8", 0);
    }

    @Test
    void aSourceLimitCountsPorts() {
        logging(Snat.to(POOL).block(4).portsPerSource(6));
        IntStream.range(0, 6).forEach(n -> lease("10.0.0.5", n));

        out(Frame.udp("10.0.0.5:9", SERVER)).isDropped(DropReason.NAT_SOURCE_LIMIT);
        assertThat(events).hasSize(2);
    }

    @Test
    void aFreedBlockRestsWhileThereIsAnother() {
        logging(Snat.to(POOL).ports(1024, 1055).block(4));
        IntStream.range(0, 7).forEach(n -> lease("10.0.1." + n, 0));
        List<Integer> used = events.stream().map(PortBlock::firstPort).toList();
        pass(121);
        poll();

        assertThat(lease("10.0.2.1", 0).port() / 4 * 4).isNotIn(used);
        assertThat(lease("10.0.2.2", 0).port() / 4 * 4).isIn(used);
    }

    @Test
    void closedConnectionsGiveUpTheLastBlock() {
        logging(Snat.to(POOL).ports(1024, 1027).block(4));
        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(1)).leaves("wan");
        out(Frame.tcp(CLIENT, SERVER).flags("R").seq(2)).leaves("wan");

        out(Frame.tcp("10.0.0.6:1", SERVER).flags("S")).leaves("wan");

        assertThat(events).extracting(PortBlock::taken).containsExactly(true, false, true);
    }

    @Test
    void forwardsPortsArePassedOverAndOtherPoolsKeepOutOfBlocks() {
        Snat plain = Snat.to(POOL).ports(1024, 1031).match(Match.any().src("10.1.0.0/16"));
        Snat blocks = Snat.to(POOL).ports(1024, 1031).block(4).match(Match.any().src("10.0.0.0/16"));
        logging(Dnat.of(Match.any().dst(POOL).dstPort("1024-1028"), "10.0.0.9"), plain, blocks);

        assertThat(lease("10.0.0.5", 0).port()).isBetween(1029, 1031);
        out(Frame.udp("10.1.0.5:1", SERVER)).isDropped(DropReason.NAT_PORTS_EXHAUSTED);
        assertThat(events).hasSize(1);
    }

    @Test
    void aReloadKeepsBlocksAndANewSizeLeavesOldConnectionsTheirPorts() {
        logging(Snat.to(POOL).block(64));
        String outside = confirm(CLIENT);

        replace(Snat.to(POOL).block(64));
        assertThat(holds(events.get(0), lease("10.0.0.5", 1))).isTrue();
        replace(Snat.to(POOL).block(16));
        assertThat(confirm(CLIENT)).isEqualTo(outside);
        Endpoint later = lease("10.0.0.5", 2);
        assertThat(events).hasSize(2);
        assertThat(holds(events.get(1), later)).isTrue();
        assertThat(holds(events.get(0), later)).isFalse();
    }

    @Test
    void anExplanationForeseesThePortAndTakesNoBlock() {
        logging(Snat.to("203.0.113.0/28").block(64));

        for (Frame frame : List.of(REQUEST, Frame.udp("10.0.0.5:1", SERVER))) {
            int before = events.size();
            byte[] foreseen =
                    worker.explain(engine.port("lan"), frame.buffer(), now).result();
            assertThat(events).hasSize(before);
            assertThat(out(frame).bytes()).isEqualTo(foreseen);
        }
    }

    @Test
    void aTunnelCouldNotBeTracedAndIsDropped() {
        logging(Snat.to(POOL).block(64));

        out(REQUEST.inVxlan("10.0.0.5", "192.0.2.2", 7)).isDropped(DropReason.UNTRANSLATABLE);
    }

    @Test
    void aListenerThatThrowsCostsNoPacket() {
        List<Throwable> errors = new ArrayList<>();
        start(builder()
                .onError(errors::add)
                .onPortBlock(block -> {
                    throw new IllegalStateException("full");
                })
                .port("lan", Snat.to(POOL).block(64)));

        out(REQUEST).leaves("wan");
        assertThat(errors).hasSize(1);
    }

    @Test
    void aBlockMustFitThePorts() {
        assertThatThrownBy(() -> Snat.to(POOL).ports(1001, 1100).block(100)).hasMessageContaining("make it smaller");
        assertThatThrownBy(() -> Snat.to(POOL).block(64).ports(1, 100)).hasMessageContaining("widen the ports");
        assertThatThrownBy(() -> Snat.to(POOL).block(0)).hasMessageContaining("at least 1");
    }

    @Test
    @Tag("slow")
    void twoWorkersNeverShareABlockOrLeaveOneBehind() {
        logging(Snat.to("203.0.113.0/31").ports(1024, 1087).block(4).filtering(ENDPOINT_INDEPENDENT));
        worker.close();
        AtomicLong clock = new AtomicLong();

        CompletableFuture<Void> other = CompletableFuture.runAsync(() -> churn(1, clock));
        churn(2, clock);
        other.join();
        worker = engine.newWorker();
        now = clock.get();
        pass(1000);
        poll();

        Map<Endpoint, Address> holders = new HashMap<>();
        for (PortBlock event : events) {
            Endpoint block = new Endpoint(event.address(), event.firstPort());
            assertThat(event.taken() ? holders.put(block, event.host()) : holders.remove(block))
                    .isEqualTo(event.taken() ? null : event.host());
        }
        assertThat(events).hasSizeGreaterThan(1000);
        assertThat(holders).isEmpty();
        Set<Endpoint> all = new HashSet<>();
        IntStream.range(0, 32).forEach(host -> all.add(lease("10.9.0." + host, 0)));
        assertThat(all).hasSize(32);
    }

    /**
     * Few hosts with few ports, on a clock so fast that their connections keep expiring. A stranger calls what they
     * lease.
     */
    private void churn(int seed, AtomicLong clock) {
        SplittableRandom random = new SplittableRandom(seed);
        try (Worker own = engine.newWorker()) {
            var polled = new Burst();
            for (int step = 0; step < 30_000; step++) {
                long time = clock.addAndGet(3_000_000_000L);
                String client = "10.0.0.%d:%d".formatted(1 + random.nextInt(8), 1 + random.nextInt(12));
                ByteBuffer packet = Frame.udp(client, SERVER).buffer();
                if (own.process(engine.port("lan"), packet, time) == Verdict.FORWARD && step % 4 == 0) {
                    own.process(
                            engine.port("wan"),
                            Frame.udp("192.0.2.9:7", Dissection.ofBuffer(packet).source())
                                    .buffer(),
                            time);
                }
                own.poll(polled.clear(), time);
            }
        }
    }

    private void logging(Layer... layers) {
        start(builder().onPortBlock(events::add).port("lan", layers));
    }

    private Endpoint lease(String host, int number) {
        return source(Frame.udp(host + ":" + (30_000 + number), SERVER));
    }

    private Endpoint source(Frame frame) {
        return Endpoint.of(out(frame).leaves("wan").source());
    }

    private static boolean holds(PortBlock block, Endpoint outside) {
        return block.address().equals(outside.address())
                && outside.port() >= block.firstPort()
                && outside.port() <= block.lastPort();
    }
}
