package io.millrace.ipfix;

import static io.millrace.testkit.Ipfix.END_REASON;
import static io.millrace.testkit.Ipfix.NAT_EVENT;
import static io.millrace.testkit.Ipfix.OCTETS;
import static io.millrace.testkit.Ipfix.PACKETS;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.millrace.policy.Snat;
import io.millrace.testkit.Frame;
import io.millrace.testkit.Ipfix;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** A small engine with an exporter, which a test polls by a clock of its own. The interval is a minute. */
abstract class Rig {
    static final long START_SECONDS = 1_700_000_000;
    static final String HOST = "10.0.0.5:40000";
    static final String OUTSIDE = "203.0.113.1:40000";
    static final String SERVER = "198.51.100.7:53";
    static final String OUT = HOST + " > " + SERVER + " as " + OUTSIDE + " > " + SERVER;
    static final String BACK = SERVER + " > " + OUTSIDE + " as " + SERVER + " > " + HOST;
    static final Layer NAT = Snat.to("203.0.113.1");
    /** 28 bytes of IP. */
    static final Frame REQUEST = Frame.udp(HOST, SERVER);
    /** 100 bytes of IP. */
    static final Frame ANSWER = Frame.udp(SERVER, OUTSIDE).payload(72);

    private static final int HEADROOM = 64;

    @TempDir
    Path folder;

    final List<String> errors = new CopyOnWriteArrayList<>();
    final Engine.Builder builder =
            Engine.builder().maxConnections(2048).maxWorkers(4).seed(1).uplink("wan");
    final IpfixExporter.Builder ipfix = IpfixExporter.builder(builder)
            .epochClock(() -> this.clock.get())
            .onError(failure -> errors.add(failure.getMessage()));
    final AtomicLong clock = new AtomicLong(TimeUnit.SECONDS.toNanos(START_SECONDS));
    Engine engine;
    Worker worker;
    IpfixExporter exporter;

    void start(Layer... layers) throws IOException {
        builder.port("lan", layers);
        startWith(Destination.file(file()));
    }

    void startWith(Destination destination) throws IOException {
        engine = builder.build();
        worker = engine.newWorker();
        exporter = ipfix.open(engine, destination);
        exporter.poll();
    }

    @AfterEach
    void stop() {
        if (exporter != null) {
            exporter.close();
        }
        if (engine != null) {
            engine.close();
        }
    }

    Path file() {
        return folder.resolve("flows.ipfix");
    }

    void send(String port, Frame frame) {
        byte[] bytes = frame.bytes();
        ByteBuffer packet = ByteBuffer.allocate(HEADROOM + bytes.length).put(HEADROOM, bytes);
        assertThat(worker.process(engine.port(port), packet.position(HEADROOM), clock.get()))
                .isEqualTo(Verdict.FORWARD);
    }

    /** Lets time pass, ends what has then timed out, and exports what is due. */
    void pass(int seconds) {
        clock.addAndGet(TimeUnit.SECONDS.toNanos(seconds));
        var out = new Burst();
        while (worker.poll(out.clear(), clock.get()) > 0) {
            Thread.onSpinWait();
        }
        exporter.poll();
    }

    List<Ipfix.Data> records() throws IOException {
        return Ipfix.records(Files.readAllBytes(file()));
    }

    /** Closes the exporter, and describes each record of the file. */
    List<String> exported() throws IOException {
        exporter.close();
        return records().stream().map(Rig::describe).toList();
    }

    long metric(String name) {
        return exporter.metrics().stream()
                .filter(metric -> metric.name().equals(name))
                .findFirst()
                .orElseThrow()
                .value();
    }

    static Frame request(int host) {
        return Frame.udp("10.0.%d.%d:40000".formatted(1 + (host >> 8), host & 0xff), SERVER);
    }

    static String flow(String endpoints, long packets, long octets, long endReason) {
        return "%s: %d packets, %d octets, reason %d".formatted(endpoints, packets, octets, endReason);
    }

    static String event(long natEvent, String what) {
        return "event " + natEvent + ": " + what;
    }

    private static String describe(Ipfix.Data record) {
        if (record.isFlow()) {
            return flow(record.endpoints(), record.number(PACKETS), record.number(OCTETS), record.number(END_REASON));
        }
        return event(
                record.number(NAT_EVENT),
                record.has(361)
                        ? "%s has %s:%d-%d"
                                .formatted(
                                        record.address(8, 27),
                                        record.address(225, 281),
                                        record.number(361),
                                        record.number(362))
                        : record.endpoints());
    }
}
