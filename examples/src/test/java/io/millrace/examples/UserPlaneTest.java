package io.millrace.examples;

import static io.millrace.examples.UserPlane.N3;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.millrace.engine.Address;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Worker;
import io.millrace.examples.UserPlane.Session;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.policy.Usage;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class UserPlaneTest {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final String STATION = "192.0.2.130";
    private static final String NEXT_STATION = "192.0.2.131";
    private static final String SERVER = "198.51.100.7:53";
    private static final String CALLER = "198.51.100.9:5060";
    private static final int MANY = 100_000;
    private static final int STRIDE = 256;
    private static final int HEADROOM = 64;

    private final UserPlane plane = new UserPlane();
    private final int[] askedAbout = new int[MANY + 1];
    private final ByteBuffer memory = ByteBuffer.allocateDirect(32 * STRIDE);
    private final Burst burst = new Burst().headroom(HEADROOM);
    private Engine engine;
    private Worker worker;
    private long now;

    @AfterEach
    void stop() {
        worker.close();
        engine.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aConnectionFollowsAHandoverWhicheverSideBeganIt(boolean subscriberBegins) {
        start(2);
        open(subscriberBegins);
        plane.handOver(engine, new Session(1, Address.of(NEXT_STATION), 0xfedc_ba98, 5));

        assertThat(send("n3", up(1, SERVER).inGtpu(NEXT_STATION, N3, 1).uplinkQfi(5)))
                .isEqualTo(Verdict.FORWARD);
        ByteBuffer packet = down(1, SERVER).buffer();
        worker.process(engine.port("n6"), packet, now);

        Dissection sent = Dissection.ofBuffer(packet);
        assertThat(sent.destination()).isEqualTo(NEXT_STATION + ":2152");
        assertThat(sent.tunnelId()).isEqualTo(0xfedc_ba98L);
        assertThat(sent.qfi()).isEqualTo(5);
        assertThat(sent.badChecksums()).isEmpty();
        assertThat(engine.counters().connectionsCreated()).isOne();
        assertThat(plane.usage.read(1)).isEqualTo(new Usage.Totals(2, 56, 2, 56));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void nobodyElseCanSendOnAConnection(boolean subscriberBegins) {
        start(2);
        open(subscriberBegins);

        send("n3", up(1, SERVER).inGtpu(STATION, N3, 2));
        send("n3", up(1, SERVER).inGtpu("203.0.113.66", N3, 1));
        send("n3", up(1, CALLER).inGtpu("203.0.113.66", N3, 1));

        assertThat(engine.counters().drops("wrong-source")).isOne();
        assertThat(engine.counters().drops(DropReason.UNKNOWN_PEER)).isEqualTo(2);
        assertThat(plane.usage.read(1).packetsOut()).isOne();
    }

    @Test
    void trafficOfNoSessionIsDroppedByName() {
        start(2);
        send("n3", up(3, SERVER).inGtpu(STATION, N3, 3));
        send("n3", up(1, SERVER).inGtpu(STATION, N3, -1));
        send("n3", up(1, SERVER).inVxlan(STATION, N3, 1));
        send("n3", up(1, SERVER));
        send("n6", down(3, SERVER));
        send("n6", Frame.udp("[2001:db8::7]:53", "[::a40:1]:53"));
        send("n6", Frame.arp());

        assertThat(engine.counters().drops("no-session")).isEqualTo(7);
    }

    @Test
    void eachSubscriberHasAMeterEachWayAndPaysOnlyForWhatPasses() {
        start(2);
        for (int i = 0; i < 40; i++) {
            for (int id = 1; id <= 2; id++) {
                String peer = i % 2 == 0 ? SERVER : CALLER;
                send("n6", down(id, CALLER).payload(972));
                send("n3", up(id, peer).payload(972).inGtpu(STATION, N3, id));
            }
        }

        assertThat(plane.usage.read(1)).isEqualTo(plane.usage.read(2)).isEqualTo(new Usage.Totals(3, 3000, 30, 30_000));
    }

    /** It takes the least of a few rounds, since the engine and the JVM set things up on their first use. */
    @Test
    @Tag("slow")
    void aHundredThousandSubscribersStayOnTheFastPathAndAllocateNothing() {
        start(MANY);
        Traffic traffic = new Traffic();
        long[] allocated = new long[4];
        for (int round = 0; round < allocated.length; round++) {
            allocated[round] = traffic.exchange() + traffic.exchange();
            assertThat(engine.counters().connectionsOpen()).isEqualTo(2 * MANY);
            now += Duration.ofMinutes(5).toNanos();
            while (worker.nextDeadline() <= now) {
                worker.poll(burst.clear(), now);
            }
        }
        long before = engine.counters().slowPath();
        traffic.exchange();
        long opening = engine.counters().slowPath() - before;
        traffic.exchange();
        long later = engine.counters().slowPath() - before - opening;

        System.out.printf(
                "%d connections: %d slow-path packets to open them, %d later; bytes allocated by round %s%n",
                2 * MANY, opening, later, Arrays.toString(allocated));
        assertThat(engine.counters().dropped()).isZero();
        assertThat(Arrays.stream(askedAbout).sum()).isEqualTo(engine.counters().connectionsCreated());
        assertThat(later).isZero();
        assertThat(Arrays.stream(allocated).min()).hasValue(0);
    }

    @Test
    @Tag("slow")
    void aHandoverAsksAboutOneSubscriberInAHundredThousand() {
        start(MANY);
        Traffic traffic = new Traffic();
        traffic.exchange();
        Arrays.fill(askedAbout, 0);
        long before = engine.counters().slowPath();

        plane.handOver(engine, new Session(77, Address.of(NEXT_STATION), 1, 9));
        traffic.exchange();

        int others = Arrays.stream(askedAbout).sum() - askedAbout[77];
        long slow = engine.counters().slowPath() - before;
        System.out.printf(
                "a handover: asked about %d of its connections and %d others; %d slow-path packets%n",
                askedAbout[77], others, slow);
        assertThat(askedAbout[77]).isEqualTo(2);
        assertThat(others).isLessThan(10); // keys can share a hash
        assertThat(slow).isLessThan(30);
        assertThat(engine.counters().dropped()).isZero();
    }

    /** Every subscriber has two connections, one begun from each side. */
    private final class Traffic {
        private final byte[][] queries =
                frames(id -> up(id, SERVER).inGtpu(STATION, N3, id).uplinkQfi(9));
        private final byte[][] answers = frames(id -> down(id, SERVER));
        private final byte[][] calls = frames(id -> down(id, CALLER));
        private final byte[][] pickUps =
                frames(id -> up(id, CALLER).inGtpu(STATION, N3, id).uplinkQfi(9));

        /** Sends a packet each way on every connection, and returns the bytes that the worker allocated. */
        long exchange() {
            return process("n3", queries) + process("n6", answers) + process("n6", calls) + process("n3", pickUps);
        }

        private long process(String port, byte[][] frames) {
            var from = engine.port(port);
            long before = THREADS.getCurrentThreadAllocatedBytes();
            for (int next = 0; next < frames.length; ) {
                burst.clear().from(from);
                for (; next < frames.length && !burst.isFull(); next++) {
                    int offset = burst.size() * STRIDE + HEADROOM;
                    burst.add(memory.put(offset, frames[next]), offset, frames[next].length);
                }
                worker.process(burst, now);
            }
            return THREADS.getCurrentThreadAllocatedBytes() - before;
        }

        private static byte[][] frames(IntFunction<Frame> ofSubscriber) {
            return IntStream.rangeClosed(1, MANY)
                    .mapToObj(ofSubscriber)
                    .map(Frame::bytes)
                    .toArray(byte[][]::new);
        }
    }

    private void start(int subscribers) {
        Layer counting = decision -> {
            plane.decide(decision);
            askedAbout[(int) decision.userData()]++;
        };
        engine = Engine.builder()
                .maxConnections(4 * subscribers + 64)
                .uplink("n6")
                .port("n3", counting)
                .build();
        worker = engine.newWorker();
        for (int id = 1; id <= subscribers; id++) {
            plane.establish(new Session(id, Address.of(STATION), 0x7000_0000 + id, 9));
        }
    }

    /** Subscriber 1 and the server each send one packet. */
    private void open(boolean subscriberBegins) {
        if (!subscriberBegins) {
            send("n6", down(1, SERVER));
        }
        send("n3", up(1, SERVER).inGtpu(STATION, N3, 1));
        if (subscriberBegins) {
            send("n6", down(1, SERVER));
        }
    }

    private Verdict send(String port, Frame frame) {
        return worker.process(engine.port(port), frame.buffer(), now);
    }

    private static Frame up(int id, String peer) {
        return Frame.udp(endpointOf(id), peer);
    }

    private static Frame down(int id, String peer) {
        return Frame.udp(peer, endpointOf(id));
    }

    private static String endpointOf(int id) {
        return Address.ipv4(0x0a40_0000 + id) + ":40000";
    }
}
