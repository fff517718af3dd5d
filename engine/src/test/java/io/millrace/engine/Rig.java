package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import io.millrace.vm.internal.Routines;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;

/** A small engine with one worker and a clock, which a test drives a frame at a time. */
abstract class Rig {
    static {
        Routines.compileEagerly(true);
    }

    static final String CLIENT = "10.0.0.5:40000";
    static final String SERVER = "198.51.100.7:80";
    static final Frame REQUEST = Frame.udp(CLIENT, SERVER);
    static final Frame REPLY = Frame.udp(SERVER, CLIENT);
    static final Layer DENY = Decision::drop;
    static final Layer DENY_IN = decision -> {
        if (!decision.isOutbound()) {
            decision.drop();
        }
    };

    private static final int HEADROOM = 64;

    final List<EndReason> ends = new ArrayList<>();
    final List<Throwable> errors = new ArrayList<>();
    Engine engine;
    Worker worker;
    long now = 1_000_000_000L;

    /** What became of a packet. The port is null unless it was forwarded, and the reason unless it was dropped. */
    @SuppressWarnings("ArrayRecordComponent")
    record Fate(Verdict verdict, String port, DropReason reason, Link link, byte[] bytes) {
        Dissection leaves(String expectedPort) {
            assertThat(port).as("%s %s", verdict, reason).isEqualTo(expectedPort);
            Dissection packet = link == Link.IP ? Dissection.ofIp(bytes) : Dissection.of(bytes);
            assertThat(packet.badChecksums()).isEmpty();
            return packet;
        }

        void leavesAs(String expectedPort, Frame expected) {
            leaves(expectedPort);
            assertThat(bytes).isEqualTo(link == Link.IP ? expected.ipBytes() : expected.bytes());
        }

        void isDropped(DropReason expected) {
            assertThat(reason).as("%s %s", verdict, port).isEqualTo(expected);
        }
    }

    Engine.Builder builder() {
        return Engine.builder()
                .maxConnections(64)
                .maxWorkers(2)
                .exceptionQueueBytes(1 << 16)
                .seed(1)
                .uplink("wan")
                .onConnectionEnd((connection, why) -> ends.add(why))
                .onError(errors::add);
    }

    void start(Layer... layers) {
        start(builder().port("lan", layers));
    }

    void start(Engine.Builder builder) {
        engine = builder.build();
        worker = engine.newWorker();
    }

    @AfterEach
    void stop() {
        if (engine != null) {
            engine.close();
        }
    }

    Fate out(Frame frame) {
        return send("lan", frame);
    }

    Fate in(Frame frame) {
        return send("wan", frame);
    }

    Fate send(String port, Frame frame) {
        return send(port, engine.port(port).link() == Link.IP ? frame.ipBytes() : frame.bytes());
    }

    Fate send(String port, byte[] packet) {
        return process(add(new Burst(1), port, packet)).get(0);
    }

    /** Sends a frame, whose fate its explanation must have foretold. */
    Fate explained(String port, Frame frame) {
        Explanation told = worker.explain(engine.port(port), frame.buffer(), now);
        Fate fate = send(port, frame);
        assertThat(told.verdict()).as("%s", told).isEqualTo(fate.verdict());
        assertThat(told.dropReason().orElse(null)).as("%s", told).isEqualTo(fate.reason());
        assertThat(told.egress().map(Port::name).orElse(null)).as("%s", told).isEqualTo(fate.port());
        if (fate.port() != null) {
            assertThat(told.result()).as("%s", told).isEqualTo(fate.bytes());
        }
        return fate;
    }

    Burst add(Burst burst, String port, Frame frame) {
        return add(burst, port, frame.bytes());
    }

    Burst add(Burst burst, String port, byte[] packet) {
        byte[] buffer = new byte[HEADROOM + packet.length];
        System.arraycopy(packet, 0, buffer, HEADROOM, packet.length);
        burst.from(engine.port(port)).headroom(HEADROOM).add(buffer, HEADROOM, packet.length);
        return burst;
    }

    List<Fate> process(Burst burst) {
        worker.process(burst, now);
        return fates(burst);
    }

    /** Polls until there is no more work, and returns the packets that came out. */
    List<Fate> poll() {
        List<Fate> polled = new ArrayList<>();
        Burst out = new Burst();
        while (worker.poll(out.clear(), now) > 0) {
            polled.addAll(fates(out));
        }
        return polled;
    }

    List<Fate> fates(Burst burst) {
        return IntStream.range(0, burst.size())
                .mapToObj(i -> new Fate(
                        burst.verdict(i),
                        burst.verdict(i) == Verdict.FORWARD
                                ? engine.port(burst.egress(i)).name()
                                : null,
                        burst.verdict(i) == Verdict.DROP ? burst.dropReason(i) : null,
                        burst.linkOf(i),
                        burst.toArray(i)))
                .toList();
    }

    void pass(int seconds) {
        now += Duration.ofSeconds(seconds).toNanos();
    }

    int open() {
        return engine.counters().connectionsOpen();
    }

    <T> List<T> connections(Function<Connection, T> property) {
        List<T> found = new ArrayList<>();
        var cursor = new ConnectionCursor();
        for (Connection next = worker.next(cursor); next != null; next = worker.next(cursor)) {
            found.add(property.apply(next));
        }
        return found;
    }

    /** A request, its reply and another request, after which the connection is never evicted. */
    void confirm(String port, String client) {
        String egress = send(port, Frame.udp(client, SERVER)).port();
        send(egress, Frame.udp(SERVER, client)).leaves(port);
        send(port, Frame.udp(client, SERVER)).leaves(egress);
    }

    /** Afterwards the client's next number is 101, and the server's 501. */
    void establish(String client) {
        out(Frame.tcp(client, SERVER).flags("S").seq(100)).leaves("wan");
        in(Frame.tcp(SERVER, client).flags("SA").seq(500).ack(101)).leaves("lan");
        out(data(client)).leaves("wan");
    }

    void establishAndClose(String client) {
        establish(client);
        out(data(client).flags("FA")).leaves("wan");
        in(Frame.tcp(SERVER, client).flags("FA").seq(501).ack(102)).leaves("lan");
        out(Frame.tcp(client, SERVER).seq(102).ack(502)).leaves("wan");
    }

    static Frame data(String client) {
        return Frame.tcp(client, SERVER).seq(101).ack(501);
    }

    static String client(int number) {
        return "10.0.%d.%d:40000".formatted(1 + (number >> 8), number & 0xff);
    }

    static Frame udp(int client) {
        return Frame.udp(client(client), SERVER);
    }

    static byte[] cut(byte[] bytes, int length) {
        return Arrays.copyOf(bytes, length);
    }
}
