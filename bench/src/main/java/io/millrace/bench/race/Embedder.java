package io.millrace.bench.race;

import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToLongFunction;
import org.agrona.UnsafeApi;

/** Millrace's side of the race: the loop that an embedder would write. All of it is inside Millrace's time. */
final class Embedder {
    // As in race.h, where a struct packet is its data's address, its length and its port.
    private static final int BURST = 32;
    private static final int HEADROOM = 128;
    private static final int LENGTH = Long.BYTES;
    private static final int PORT = LENGTH + Integer.BYTES;
    private static final int PACKET_BYTES = PORT + Integer.BYTES;
    private static final int DROPPED = -1;

    private final Engine engine;
    private final Worker worker;
    private final Burst burst = new Burst().headroom(HEADROOM);
    /** By the traffic's numbers, in which the uplink is 0. */
    private final Port[] ports;
    /** Those numbers, by the engine's ids. */
    private final int[] portNumbers;

    private final long packets;

    Embedder(List<PortPolicy> policies, int maxConnections, long packets) {
        Engine.Builder builder = Engine.builder().maxConnections(maxConnections).uplink("wan");
        policies.forEach(builder::port);
        engine = builder.build();
        worker = engine.newWorker();
        this.packets = packets;
        ports = new Port[policies.size() + 1];
        Arrays.setAll(
                ports, i -> engine.port(i == 0 ? "wan" : policies.get(i - 1).name()));
        portNumbers = new int[Arrays.stream(ports).mapToInt(Port::id).max().orElseThrow() + 1];
        for (int i = 0; i < ports.length; i++) {
            portNumbers[ports[i].id()] = i;
        }
    }

    void forward(int count, long nowNanos) {
        for (int first = 0; first < count; first += BURST) {
            forwardBurst(packets + (long) first * PACKET_BYTES, nowNanos);
        }
        worker.poll(burst.clear(), nowNanos);
        engine.exceptions().poll(copy -> {}, count);
    }

    long sumOverConnections(ToLongFunction<Connection> figure) {
        long sum = 0;
        var cursor = new ConnectionCursor();
        for (Connection connection = worker.next(cursor); connection != null; connection = worker.next(cursor)) {
            sum += figure.applyAsLong(connection);
        }
        return sum;
    }

    private void forwardBurst(long first, long nowNanos) {
        burst.clear().from(ports[UnsafeApi.getInt(first + PORT)]);
        for (int i = 0; i < BURST; i++) {
            long packet = first + (long) i * PACKET_BYTES;
            burst.addNative(UnsafeApi.getLong(packet), UnsafeApi.getInt(packet + LENGTH));
        }
        worker.process(burst, nowNanos);
        for (int i = 0; i < BURST; i++) {
            long packet = first + (long) i * PACKET_BYTES;
            UnsafeApi.putLong(packet, UnsafeApi.getLong(packet) + burst.offset(i));
            UnsafeApi.putInt(packet + LENGTH, burst.length(i));
            UnsafeApi.putInt(
                    packet + PORT, burst.verdict(i) == Verdict.FORWARD ? portNumbers[burst.egress(i)] : DROPPED);
        }
    }
}
