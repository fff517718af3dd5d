package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** The fast path edits a burst's packets by groups, which must not show. */
class MixedBurstTest extends Rig {
    private static final String MAC = "02:00:00:00:00:01";
    private static final Step HOP = Step.of("dec_ttl\npush_vlan 9", "");

    @Test
    void burstsOfManyPortsAndShapesFareAsTheyDoWithoutTheFastPath() {
        List<String> fast = forwardMixedBursts(true);
        assertThat(engine.counters().slowPath()).isLessThan(200);
        engine.close();

        assertThat(fast).isEqualTo(forwardMixedBursts(false));
        assertThat(String.join(" ", fast)).contains("METERED", "TTL_EXPIRED", "FORWARD");
    }

    @Test
    void aFlowsMacsAreItsOwnUntilItIsRevalidated() {
        AtomicInteger asked = new AtomicInteger();
        start(decision -> asked.incrementAndGet());
        Frame first = REQUEST.macs("02:00:00:00:00:0a", MAC);
        Frame other = REQUEST.macs("02:00:00:00:00:0b", MAC);

        assertThat(missesOf(first, first, other, other, first)).containsExactly(1L, 0L, 1L, 0L, 0L);
        engine.port("lan").replace(decision -> asked.incrementAndGet());
        assertThat(missesOf(first, first, first, other, other)).containsExactly(1L, 0L, 0L, 1L, 0L);
    }

    private List<Long> missesOf(Frame... frames) {
        List<Long> misses = new ArrayList<>();
        for (Frame frame : frames) {
            long before = engine.counters().slowPath();
            out(frame).leavesAs("wan", frame);
            misses.add(engine.counters().slowPath() - before);
        }
        return misses;
    }

    private List<String> forwardMixedBursts(boolean fastPath) {
        Budget budget = new Budget();
        Step metered = Step.calling(budget, null);
        Layer meter = decision -> decision.run(metered);
        Layer hop = decision -> decision.run(HOP);
        start(builder()
                .fastPath(fastPath)
                .port(portOn(1000).layers(hop))
                .port(portOn(1001).layers(meter, hop))
                .port(portOn(1002).layers(hop, meter)));
        Random random = new Random(1);
        List<String> results = new ArrayList<>();
        for (int round = 0; round < 40; round++) {
            budget.bytes = 600;
            Burst burst = new Burst();
            while (!burst.isFull()) {
                int port = 1000 + random.nextInt(3);
                add(burst, "p" + port, anyFrame(random, port));
            }
            process(burst)
                    .forEach(fate -> results.add(fate.verdict() + " " + fate.reason() + " "
                            + HexFormat.of().formatHex(fate.bytes())));
        }
        var cursor = new ConnectionCursor();
        List<String> counts = new ArrayList<>();
        for (Connection c = worker.next(cursor); c != null; c = worker.next(cursor)) {
            counts.add(c.clientPackets() + " " + c.clientBytes() + " " + c.clientIpBytes());
        }
        counts.stream().sorted().forEach(results::add);
        return results;
    }

    private static PortPolicy portOn(int port) {
        return PortPolicy.named("p" + port).owns(Match.any().dstPort(port));
    }

    private static Frame anyFrame(Random random, int port) {
        boolean ipv6 = random.nextBoolean();
        String client = (ipv6 ? "[fd00::5]:" : "10.0.0.5:") + port;
        String server = ipv6 ? "[2001:db8::7]:80" : SERVER;
        Frame frame = random.nextBoolean()
                ? Frame.udp(client, server)
                : Frame.tcp(client, server).flags("A");
        return (random.nextBoolean() ? frame.vlans(7) : frame)
                .ttl(random.nextInt(10) == 0 ? 1 : 64)
                .payload(random.nextInt(40));
    }

    /** Passes packets until its bytes are spent, so the order in which it is asked decides which. */
    private static final class Budget implements Action.Policer {
        int bytes;

        @Override
        public boolean tryConform(PacketInfo packet) {
            boolean fits = packet.ipBytes() <= bytes;
            bytes -= fits ? packet.ipBytes() : 0;
            return fits;
        }

        @Override
        public DropReason run(Call call) {
            return tryConform(call) ? null : DropReason.METERED;
        }
    }
}
