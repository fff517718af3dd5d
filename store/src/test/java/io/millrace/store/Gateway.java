package io.millrace.store;

import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Engine;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.millrace.policy.Acl;
import io.millrace.policy.Snat;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** An engine with one worker and a manual clock, to which a test sends one packet at a time. */
final class Gateway implements AutoCloseable {
    static final String SERVER = "198.51.100.7:443";
    static final String POOL = "203.0.113.1";
    /** 2024-01-01. */
    static final long START = 1_704_067_200_000_000_000L;

    private static final int HEADROOM = 128;

    final Engine engine;
    final Worker worker;
    final List<String> errors = new CopyOnWriteArrayList<>();
    volatile long now = START;

    private final Packets packets = new Packets(this);

    Gateway(Engine.Builder builder) {
        engine = builder.build();
        worker = engine.newWorker();
    }

    static Gateway nat() {
        return new Gateway(nat(Snat.to(POOL), 1024));
    }

    static Engine.Builder nat(Snat snat, int connections) {
        return Engine.builder()
                .maxConnections(connections)
                .uplink("wan")
                .port(PortPolicy.named("lan").layers(Acl.denyIn(), snat).strictTcp(true));
    }

    /** Returns a numbered client. All clients use the same source port, so they compete for one outside port. */
    static String client(int number) {
        return "10." + (number >> 16) + "." + (number >> 8 & 255) + "." + (number & 255) + ":40000";
    }

    Gateway after(Duration time) {
        long later = now + time.toNanos();
        now = later;
        return this;
    }

    ConnectionStore.Builder store(Path directory) {
        return ConnectionStore.builder(engine, directory)
                .epochClock(() -> now)
                .onError(failure -> errors.add(failure.getMessage()));
    }

    /** The frame as it leaves, or null if it is dropped. */
    Dissection send(String port, Frame frame) {
        byte[] bytes = frame.bytes();
        var packet = ByteBuffer.allocate(HEADROOM + bytes.length).put(HEADROOM, bytes);
        if (worker.process(engine.port(port), packet.position(HEADROOM), now) != Verdict.FORWARD) {
            return null;
        }
        return Dissection.of(Arrays.copyOfRange(packet.array(), packet.position(), packet.limit()));
    }

    /** Sends a client's datagram, and returns its outside endpoint. */
    String call(String client) {
        return packets.send("lan", Packets.DATAGRAM, Endpoint.of(client), Endpoint.of(SERVER))
                .source()
                .toString();
    }

    /** Who gets the server's datagram to an outside endpoint, or why nobody does. */
    String answer(String outside) {
        Packets.Ends sent = packets.send("wan", Packets.DATAGRAM, Endpoint.of(SERVER), Endpoint.of(outside));
        return sent != null
                ? sent.destination().toString()
                : worker.lastDropReason().name();
    }

    /** Opens a TCP connection, leaving both ends at sequence number 1. Returns the outside endpoint. */
    String handshake(String client) {
        String outside = send("lan", Frame.tcp(client, SERVER).flags("S")).source();
        send("wan", Frame.tcp(SERVER, outside).flags("SA").ack(1));
        send("lan", Frame.tcp(client, SERVER).seq(1).ack(1));
        return outside;
    }

    /** Like {@link #answer(String)}, but sends a TCP segment. */
    String answer(String outside, long seq) {
        Dissection sent = send("wan", Frame.tcp(SERVER, outside).seq(seq).ack(1).payload(1));
        return sent != null ? sent.destination() : worker.lastDropReason().name();
    }

    void remove(String client) {
        var cursor = new ConnectionCursor();
        for (Connection each = worker.next(cursor); each != null; each = worker.next(cursor)) {
            if (each.client().toString().equals(client)) {
                worker.remove(each.handle(), now);
            }
        }
    }

    void expire() {
        var out = new Burst();
        while (worker.poll(out.clear(), now) > 0) {
            Thread.onSpinWait();
        }
    }

    /** All that the API tells of each connection, with times counted back from now. */
    List<String> connections() {
        List<String> lines = new ArrayList<>();
        var cursor = new ConnectionCursor();
        for (Connection each = worker.next(cursor); each != null; each = worker.next(cursor)) {
            lines.add("%s %s %s>%s as %s>%s %s packets %s+%s bytes %s+%s ip %s+%s flags %s+%s data %s age %s idle %s"
                    .formatted(
                            each.port().name(),
                            each.protocol(),
                            each.client(),
                            each.server(),
                            each.translatedClient(),
                            each.translatedServer(),
                            each.tcpState(),
                            each.clientPackets(),
                            each.serverPackets(),
                            each.clientBytes(),
                            each.serverBytes(),
                            each.clientIpBytes(),
                            each.serverIpBytes(),
                            each.clientTcpFlags(),
                            each.serverTcpFlags(),
                            each.userData(),
                            Duration.ofNanos(now - each.createdNanos()),
                            Duration.ofNanos(now - each.lastSeenNanos())));
        }
        return lines.stream().sorted().toList();
    }

    int open() {
        return engine.counters().connectionsOpen();
    }

    @Override
    public void close() {
        worker.close();
        engine.close();
    }
}
