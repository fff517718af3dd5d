package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.sun.management.ThreadMXBean;
import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.NatPool;
import io.millrace.engine.Port;
import io.millrace.engine.Prefix;
import io.millrace.engine.Step;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Meters and counts under a layer's own key, which here is the low 16 bits of the host's address. */
class SubscriberTest {
    private static final String SERVER = "198.51.100.7:80";
    private static final int IP_BYTES = 1000;

    /** It refills by nothing to speak of within a test. */
    private static final Meter TWO_OUT = Meter.out(8000, 2 * IP_BYTES + 100);

    private static final Meter ONE_IN = Meter.in(8000, IP_BYTES + 100);

    @RegisterExtension
    final Border border = new Border();

    private final Usage usage = new Usage();

    @Test
    void aKeysConnectionsShareABucketEachWayWhoeverOpensThem() {
        border.start(decision -> {
            TWO_OUT.apply(decision, subscriber(decision));
            ONE_IN.apply(decision, subscriber(decision));
        });

        border.once("lan", up(1, 1)).only("wan");
        border.once("wan", down(1, 2)).only("lan");
        border.once("lan", up(1, 2)).only("wan");

        border.once("lan", up(1, 3)).isDropped(DropReason.METERED);
        border.once("wan", down(1, 1)).isDropped(DropReason.METERED);
        border.once("lan", up(2, 1)).only("wan");
        border.once("wan", down(2, 1)).only("lan");
    }

    @Test
    void aKeysTokensOutlastAReload() {
        border.start(decision -> TWO_OUT.apply(decision, -1));
        border.once("lan", up(1, 1), up(2, 1));

        border.change(engine -> engine.port("lan").replace(decision -> TWO_OUT.apply(decision, -1)));

        border.once("lan", up(1, 1)).isDropped(DropReason.METERED);
    }

    @Test
    void aReloadThatMeetsANewRateFirstLeavesTheOthersTheirTokens() {
        Meter faster = Meter.out(16_000, 64_000);
        Layer tiers = decision -> (subscriber(decision) == 1 ? TWO_OUT : faster).apply(decision, subscriber(decision));
        border.start(tiers);
        border.once("lan", up(1, 1), up(1, 1));

        border.change(engine -> engine.port("lan").replace(tiers));
        border.once("lan", up(2, 1)).only("wan");

        border.once("lan", up(1, 1)).isDropped(DropReason.METERED);
    }

    @Test
    void aLayerThatThrowsAfterItsMeterSpendsNoTokens() {
        border.startWith(builder -> builder.onError(failure -> {}).uplink("wan").port("lan", decision -> {
            TWO_OUT.apply(decision, 0);
            usage.count(decision, subscriber(decision));
        }));
        usage.open(1);

        border.once("lan", up(2, 1), up(2, 1), up(2, 1)).isDropped(DropReason.LAYER_FAILED);

        assertThat(border.once("lan", up(1, 1), up(1, 1)).sent()).hasSize(2);
    }

    @Test
    void aPortHasAThousandDifferentMeters() {
        List<Meter> meters = IntStream.range(0, 1000)
                .mapToObj(n -> Meter.out(1000 + n, IP_BYTES + 100))
                .toList();
        Layer layer = decision -> meters.get(subscriber(decision)).decide(decision);
        try (Engine engine = engine(layer);
                Worker worker = engine.newWorker()) {
            for (int round = 0; round < 3; round++) {
                for (int host = 0; host < meters.size(); host++) {
                    send(engine, worker, "lan", up(round == 2 ? 999 - host : host, 1));
                }
                assertThat(engine.counters().sent()).isEqualTo(1000);
                engine.port("lan").replace(layer);
            }
            assertThat(engine.counters().drops(DropReason.METERED)).isEqualTo(2000);
        }
    }

    @Test
    void usageSumsAKeysConnectionsAndIsNotMovedByAnExplanation() {
        usage.open(1);
        usage.open(2);
        try (Engine engine = engine(decision -> usage.count(decision, subscriber(decision)));
                Worker worker = engine.newWorker()) {
            send(engine, worker, "lan", up(1, 1), up(1, 1), up(2, 1));
            send(engine, worker, "wan", down(1, 1), down(1, 2));
            send(engine, worker, "lan", up(1, 2));
            worker.explain(engine.port("lan"), ByteBuffer.wrap(up(1, 1)), 0);
            usage.open(1);

            assertThat(usage.read(2)).isEqualTo(new Usage.Totals(1, IP_BYTES, 0, 0));
            assertThat(usage.close(1)).isEqualTo(new Usage.Totals(3, 3 * IP_BYTES, 2, 2 * IP_BYTES));
            send(engine, worker, "lan", up(1, 1));
            assertThat(engine.counters().dropped()).isZero();
            assertThatIllegalArgumentException().isThrownBy(() -> usage.read(1)).withMessageContaining("open it");
        }
    }

    @Test
    void aFirstPacketThatUsesEverythingAllocatesNothing() {
        Step wrap = Step.of(
                "wrap gtpu id $4 src 192.0.2.1 dst $0 src_mac 02:00:00:00:01:01 dst_mac 02:00:00:00:01:fe",
                "unwrap gtpu");
        Address station = Address.of("192.0.2.2");
        NatPool pool = NatPool.of(List.of(Prefix.of("203.0.113.1")));
        IntStream.range(0, 4000).forEach(usage::open);
        Port[] wan = new Port[1];
        Layer layer = decision -> {
            int key = subscriber(decision);
            if (key % 4 == 0) {
                decision.drop("no-session");
                return;
            }
            decision.setUserData(key);
            decision.dependOn(key);
            TWO_OUT.apply(decision, key);
            usage.count(decision, key);
            decision.mirror(wan[0]);
            decision.translateSource(pool);
            decision.operands().putAddress(station).putInt(key).run(wrap);
            decision.expectRepliesInTunnel(decision.inner().srcPort());
            decision.forwardTo(wan[0]);
        };
        byte[][] frames = IntStream.range(0, 4000).mapToObj(host -> up(host, 1)).toArray(byte[][]::new);
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        ByteBuffer buffer = ByteBuffer.allocateDirect(2048);
        Burst burst = new Burst().headroom(Border.HEADROOM);
        Burst out = new Burst();
        try (Engine engine = engine(layer);
                Worker worker = engine.newWorker()) {
            wan[0] = engine.port("wan");
            int allocating = 0;
            for (int n = 0; n < frames.length; n++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                burst.clear().add(buffer.put(Border.HEADROOM, frames[n]), Border.HEADROOM, frames[n].length);
                worker.process(burst, n);
                worker.poll(out.clear(), n);
                allocating += n >= 2000 && threads.getCurrentThreadAllocatedBytes() != before ? 1 : 0;
            }
            assertThat(allocating)
                    .as("the JIT compiler has this thread load a few classes")
                    .isLessThan(50);
            assertThat(engine.counters().sent()).isEqualTo(2 * 3000);
        }
    }

    private static Engine engine(Layer layer) {
        return Engine.builder()
                .maxConnections(4096)
                .maxWorkers(1)
                .uplink("wan")
                .port("lan", layer)
                .build();
    }

    private static void send(Engine engine, Worker worker, String port, byte[]... frames) {
        for (byte[] frame : frames) {
            worker.process(engine.port(port), ByteBuffer.wrap(frame), 0);
        }
    }

    private static int subscriber(Decision decision) {
        return (int) (decision.isOutbound() ? decision.srcLow() : decision.dstLow()) & 0xffff;
    }

    private static byte[] up(int host, int port) {
        return Frame.udp(endpoint(host, port), SERVER).payload(IP_BYTES - 28).bytes();
    }

    private static byte[] down(int host, int port) {
        return Frame.udp(SERVER, endpoint(host, port)).payload(IP_BYTES - 28).bytes();
    }

    private static String endpoint(int host, int port) {
        return "10.0." + (host >> 8) + "." + (host & 0xff) + ":" + port;
    }
}
