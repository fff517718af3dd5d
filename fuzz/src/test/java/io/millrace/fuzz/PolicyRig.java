package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.engine.Explanation;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.vm.internal.Routines;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;

/** An engine with one worker that reports what becomes of packets, and whose tables can be inspected. */
final class PolicyRig implements AutoCloseable {
    static {
        Routines.compileEagerly(true);
    }

    private static final int HEADROOM = 128;

    final Engine engine;
    final Worker worker;
    private final Burst burst = new Burst(64).headroom(HEADROOM);
    private final List<Throwable> errors = new ArrayList<>();
    private long ends;

    @SuppressWarnings("ArrayRecordComponent")
    record Arrival(String port, byte[] bytes) {
        @Override
        public String toString() {
            return "from " + port + ": " + HexFormat.of().formatHex(bytes);
        }
    }

    /** The outcome is a port's name, a drop reason or another verdict. Only a forwarded packet has bytes. */
    record Fate(String outcome, String hex) {
        boolean isForwarded() {
            return !hex.isEmpty();
        }

        byte[] bytes() {
            return HexFormat.of().parseHex(hex);
        }
    }

    PolicyRig(Engine.Builder builder) {
        engine = builder.onError(errors::add)
                .onConnectionEnd((connection, why) -> ends++)
                .build();
        worker = engine.newWorker();
    }

    List<Fate> process(List<Arrival> arrivals, long now) {
        burst.clear();
        for (Arrival arrival : arrivals) {
            byte[] buffer = ByteBuffer.allocate(HEADROOM + arrival.bytes.length)
                    .put(HEADROOM, arrival.bytes)
                    .array();
            burst.from(engine.port(arrival.port)).add(buffer, HEADROOM, arrival.bytes.length);
        }
        worker.process(burst, now);
        return fates();
    }

    Explanation explain(Arrival arrival, long now) {
        byte[] buffer = ByteBuffer.allocate(HEADROOM + arrival.bytes.length)
                .put(HEADROOM, arrival.bytes)
                .array();
        burst.clear().from(engine.port(arrival.port)).add(buffer, HEADROOM, arrival.bytes.length);
        Explanation explanation = worker.explain(burst, 0, now);
        assertThat(burst.toArray(0)).isEqualTo(arrival.bytes);
        return explanation;
    }

    List<Fate> poll(long now) {
        List<Fate> polled = new ArrayList<>();
        while (worker.poll(burst.clear(), now) > 0) {
            polled.addAll(fates());
        }
        engine.exceptions().poll(packet -> {}, Integer.MAX_VALUE);
        return polled;
    }

    void assertNothingIsLeftAfter(long now) throws ReflectiveOperationException {
        Leftovers.assertNoneAfterExpiry(engine, worker, now);
        assertThat(errors).isEmpty();
        assertThat(ends).isEqualTo(engine.counters().connectionsCreated());
    }

    @Override
    public void close() {
        engine.close();
    }

    private List<Fate> fates() {
        return IntStream.range(0, burst.size())
                .mapToObj(i -> switch (burst.verdict(i)) {
                    case FORWARD ->
                        new Fate(
                                engine.port(burst.egress(i)).name(),
                                HexFormat.of().formatHex(burst.toArray(i)));
                    case DROP -> new Fate(burst.dropReason(i).label(), "");
                    default -> new Fate(burst.verdict(i).name(), "");
                })
                .toList();
    }
}
