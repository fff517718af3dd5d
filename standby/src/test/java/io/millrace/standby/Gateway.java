package io.millrace.standby;

import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.millrace.policy.Acl;
import io.millrace.policy.Snat;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.LongSupplier;

/** An engine with one worker, to which a test sends one packet at a time. */
public final class Gateway implements AutoCloseable {
    public static final String SERVER = "198.51.100.7:443";
    public static final Snat SNAT = Snat.to("203.0.113.1");

    public final Engine engine;

    private final Worker worker;
    private final LongSupplier clock;

    public Gateway(Engine.Builder builder, LongSupplier clock) {
        engine = builder.build();
        worker = engine.newWorker();
        this.clock = clock;
    }

    public static Engine.Builder nat() {
        return with(Acl.denyIn(), SNAT);
    }

    public static Engine.Builder with(Layer... layers) {
        return Engine.builder()
                .maxConnections(2048)
                .maxWorkers(3)
                .uplink("wan")
                .port(PortPolicy.named("lan").layers(layers).strictTcp(true));
    }

    /** All clients use the same source port, so they compete for one outside port. */
    public static String client(int number) {
        return "10.0." + (number >> 8) + "." + (number & 255) + ":40000";
    }

    /** The frame as it leaves, or null if it is dropped. */
    public Dissection send(String port, Frame frame) {
        ByteBuffer packet = frame.buffer();
        Verdict verdict = worker.process(engine.port(port), packet, clock.getAsLong());
        return verdict == Verdict.FORWARD ? Dissection.ofBuffer(packet) : null;
    }

    /** Sends a client's datagram, and returns its outside endpoint, or null. */
    public String call(String client) {
        Dissection sent = send("lan", Frame.udp(client, SERVER));
        return sent == null ? null : sent.source();
    }

    /** Who gets the server's datagram to an outside endpoint, or why nobody does. */
    public String answer(String outside) {
        return deliver(Frame.udp(SERVER, outside));
    }

    public String deliver(Frame inbound) {
        Dissection sent = send("wan", inbound);
        return sent != null ? sent.destination() : worker.lastDropReason().name();
    }

    /** Opens a TCP connection, leaving both ends at sequence number 1. Returns the outside endpoint, or null. */
    public String handshake(String client) {
        Dissection syn = send("lan", Frame.tcp(client, SERVER).flags("S"));
        if (syn == null) {
            return null;
        }
        send("wan", Frame.tcp(SERVER, syn.source()).flags("SA").ack(1));
        send("lan", Frame.tcp(client, SERVER).seq(1).ack(1));
        return syn.source();
    }

    public void reset(String client) {
        send("lan", Frame.tcp(client, SERVER).flags("RA").seq(1).ack(1));
    }

    public void remove(String client) {
        each(c -> c.client().toString().equals(client) ? c.handle() : 0L)
                .forEach(handle -> worker.remove(handle, clock.getAsLong()));
    }

    public void expire() {
        var out = new Burst();
        while (worker.poll(out.clear(), clock.getAsLong()) > 0) {
            Thread.onSpinWait();
        }
    }

    /** What a standby must have of each connection. */
    public List<String> connections() {
        return each(c -> "%s %s>%s as %s>%s %s data %s"
                        .formatted(
                                c.protocol(),
                                c.client(),
                                c.server(),
                                c.translatedClient(),
                                c.translatedServer(),
                                c.tcpState(),
                                c.userData()))
                .stream()
                .sorted()
                .toList();
    }

    public <T> List<T> each(Function<Connection, T> read) {
        List<T> values = new ArrayList<>();
        var cursor = new ConnectionCursor();
        for (Connection each = worker.next(cursor); each != null; each = worker.next(cursor)) {
            values.add(read.apply(each));
        }
        return values;
    }

    @Override
    public void close() {
        worker.close();
        engine.close();
    }
}
