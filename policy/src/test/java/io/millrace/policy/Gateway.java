package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;

/** A small engine between "lan" and "wan", which a test drives a frame at a time. */
abstract class Gateway {
    static final String CLIENT = "10.0.0.5:40000";
    static final String SERVER = "198.51.100.7:80";
    static final String POOL = "203.0.113.1";
    static final Frame REQUEST = Frame.udp(CLIENT, SERVER);
    static final Frame REPLY = Frame.udp(SERVER, CLIENT);

    private static final int HEADROOM = 128;

    Engine engine;
    Worker worker;
    long now;

    private final Burst burst = new Burst(1).headroom(HEADROOM);

    /** What became of a packet: the name of its port, the label of its drop reason, or another verdict. */
    @SuppressWarnings("ArrayRecordComponent")
    record Fate(String outcome, byte[] bytes) {
        Dissection leaves(String port) {
            assertThat(outcome).isEqualTo(port);
            Dissection frame = Dissection.of(bytes);
            assertThat(frame.badChecksums()).isEmpty();
            return frame;
        }

        void leavesAs(String port, Frame expected) {
            leaves(port);
            assertThat(bytes).isEqualTo(expected.bytes());
        }

        void isDropped(DropReason reason) {
            assertThat(outcome).isEqualTo(reason.label());
        }
    }

    static Engine.Builder builder() {
        return Engine.builder()
                .maxConnections(1000)
                .maxWorkers(2)
                .exceptionQueueBytes(1 << 16)
                .seed(1)
                .uplink("wan");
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

    void replace(Layer... layers) {
        engine.port("lan").replace(layers);
    }

    Fate out(Frame frame) {
        return send("lan", frame.bytes());
    }

    Fate in(Frame frame) {
        return send("wan", frame.bytes());
    }

    Fate send(String port, byte[] frame) {
        byte[] buffer = ByteBuffer.allocate(HEADROOM + frame.length)
                .put(HEADROOM, frame)
                .array();
        burst.clear().from(engine.port(port)).add(buffer, HEADROOM, frame.length);
        worker.process(burst, now);
        return fate(burst, 0);
    }

    /** Polls until there is no more work, and returns the packets that came out. */
    List<Fate> poll() {
        List<Fate> polled = new ArrayList<>();
        while (worker.poll(burst.clear(), now) > 0) {
            IntStream.range(0, burst.size()).forEach(i -> polled.add(fate(burst, i)));
        }
        return polled;
    }

    Fate fate(Burst from, int index) {
        String outcome = switch (from.verdict(index)) {
            case FORWARD -> engine.port(from.egress(index)).name();
            case DROP -> from.dropReason(index).label();
            default -> from.verdict(index).name();
        };
        return new Fate(outcome, from.toArray(index));
    }

    /** A request, its reply and another request, after which the connection is never evicted. Returns its outside endpoint. */
    String confirm(String client) {
        String outside = out(Frame.udp(client, SERVER)).leaves("wan").source();
        in(Frame.udp(SERVER, outside)).leaves("lan");
        out(Frame.udp(client, SERVER)).leaves("wan");
        return outside;
    }

    void pass(int seconds) {
        now += Duration.ofSeconds(seconds).toNanos();
    }

    int open() {
        return engine.counters().connectionsOpen();
    }

    /** Something of each connection. */
    <T> List<T> connections(Function<Connection, T> part) {
        List<T> parts = new ArrayList<>();
        for (ConnectionCursor cursor = new ConnectionCursor(); !cursor.isDone(); ) {
            worker.walk(cursor, now, 1000, connection -> parts.add(part.apply(connection)));
        }
        return parts;
    }

    static String client(int number) {
        return "10.0.%d.%d:40000".formatted(1 + (number >> 8), number & 0xff);
    }

    /** An endpoint without its port. */
    static String host(String endpoint) {
        return Endpoint.of(endpoint).address().toString();
    }
}
