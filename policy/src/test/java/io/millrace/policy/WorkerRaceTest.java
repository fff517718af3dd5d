package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Layer;
import io.millrace.engine.Port;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Two workers on two threads, for a bounded number of packets. */
class WorkerRaceTest extends Gateway {
    private static final int CLIENTS = 512;
    private static final List<byte[]> FIRST_PACKETS = IntStream.range(0, CLIENTS)
            .mapToObj(i -> Frame.udp(client(i), SERVER).bytes())
            .toList();

    private final AtomicInteger ends = new AtomicInteger();

    @Test
    void theSameFirstPacketsOnBothMakeOneConnectionEachAndNoneIsLost() {
        start(builder().port("lan", Acl.denyIn(), Snat.to(POOL)));
        worker.close();
        for (int round = 1; round <= 30; round++, pass(121)) {
            List<List<Integer>> ports = onBothWorkers((own, side) -> outsidePorts(own, FIRST_PACKETS));

            assertThat(engine.counters().dropped()).isZero();
            assertThat(engine.counters().connectionsCreated()).isEqualTo((long) round * CLIENTS);
            assertThat(ports.get(0)).isEqualTo(ports.get(1));
        }
    }

    @Test
    void rivalsForFewPortsNeverShareOneAndUseThemAll() {
        start(builder().port("lan", Snat.to(POOL).ports(5000, 5000 + CLIENTS - 1)));
        worker.close();
        for (int round = 0; round < 30; round++) {
            List<List<Integer>> ports = onBothWorkers((own, side) ->
                    outsidePorts(own, FIRST_PACKETS.subList(side * CLIENTS / 2, (side + 1) * CLIENTS / 2)));
            assertThat(ports.stream().flatMap(List::stream).distinct().count()).isEqualTo(CLIENTS);
            assertThat(engine.counters().dropped()).isZero();
            expireAll();
        }
    }

    @Test
    void churnWithChangesOfPolicyEndsEachConnectionOnceAndLeavesNothing() {
        Snat narrow = Snat.to(POOL).ports(5000, 5099);
        List<Layer> policies = List.of(narrow, narrow.portsPerSource(1), Snat.to("192.0.2.1"), Acl.denyAll());
        start(builder()
                .maxConnections(200)
                .onConnectionEnd((connection, why) -> ends.incrementAndGet())
                .port("lan", narrow));
        worker.close();
        var seconds = new AtomicInteger();
        onBothWorkers((own, side) -> {
            Random random = new Random(side);
            Burst burst = new Burst();
            for (int step = 0; step < 4000; step++) {
                burst.clear();
                while (!burst.isFull()) {
                    byte[] frame = FIRST_PACKETS.get(random.nextInt(256)).clone();
                    frame[5] = (byte) random.nextInt(6); // several flows a direction
                    burst.add(frame, 0, frame.length);
                }
                long time = seconds.addAndGet(7) * 1_000_000_000L;
                own.process(burst, time);
                own.poll(burst.clear(), time);
                if (step % 8 == 0) {
                    engine.port("lan").replace(policies.get(random.nextInt(policies.size())));
                }
            }
            return List.of();
        });
        pass(seconds.get());
        expireAll();

        assertThat(ends.longValue()).isEqualTo(engine.counters().connectionsCreated());
        assertThat(List.of(open(), engine.port("lan").connections())).containsOnly(0);
        replace(narrow.portsPerSource(1));
        worker = engine.newWorker();
        FIRST_PACKETS.subList(0, 100).forEach(frame -> send("lan", frame).leaves("wan"));
    }

    private void expireAll() {
        worker = engine.newWorker();
        pass(121);
        poll();
        worker.close();
    }

    private List<Integer> outsidePorts(Worker own, List<byte[]> frames) {
        Port lan = engine.port("lan");
        return frames.stream()
                .map(frame -> {
                    ByteBuffer packet = ByteBuffer.wrap(frame.clone());
                    own.process(lan, packet, now);
                    return (int) packet.getChar(34);
                })
                .toList();
    }

    private List<List<Integer>> onBothWorkers(BiFunction<Worker, Integer, List<Integer>> job) {
        var ready = new AtomicInteger();
        return Stream.of(0, 1)
                .map(side -> CompletableFuture.supplyAsync(
                        () -> {
                            ready.incrementAndGet();
                            try (Worker own = engine.newWorker()) {
                                while (ready.get() < 2) {
                                    Thread.onSpinWait();
                                }
                                return job.apply(own, side);
                            }
                        },
                        task -> new Thread(task).start()))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();
    }
}
