package io.millrace.bench;

import static io.millrace.bench.Workload.require;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Counters;
import io.millrace.engine.Engine;
import io.millrace.engine.Timeouts;
import io.millrace.policy.Acl;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.ToLongFunction;

/**
 * Two workers churn a full table through a filter and a NAT. It prints each interval's speed, and fails unless resident
 * memory stays flat, the engine's counters equal the workers' own, and the table is empty once all has expired.
 */
final class Soak implements AutoCloseable {
    private static final int MIN_CONNECTIONS = 1 << 14;
    /** Half of the pool's ports. */
    private static final int MAX_CONNECTIONS = 1 << 21;

    private static final int INTERVALS = 20;
    /** What the JIT compiler and this class's own reports may add. */
    private static final long MEMORY_TOLERANCE = 16 << 20;

    private final LongAdder ends = new LongAdder();
    private final Engine engine;
    private final SoakWorker one;
    private final SoakWorker two;
    private volatile boolean stopped;
    private CompletableFuture<Void> traffic = new CompletableFuture<>();
    private long copiesRead;

    Soak(int connections) {
        if (connections < MIN_CONNECTIONS || connections > MAX_CONNECTIONS) {
            throw new IllegalArgumentException("soak needs %d to %d flows".formatted(MIN_CONNECTIONS, MAX_CONNECTIONS));
        }
        engine = Gateway.engine(connections, Acl.denyIn(), Gateway.SNAT)
                .onConnectionEnd((connection, why) -> ends.increment())
                .build();
        one = new SoakWorker(engine, 0);
        two = new SoakWorker(engine, 1);
    }

    static String measure(int connections, double seconds) {
        try (var soak = new Soak(connections)) {
            soak.start();
            soak.runFor(seconds / INTERVALS);
            String summary = soak.watch(seconds / INTERVALS);
            soak.finish();
            Counters counters = soak.engine.counters();
            return "packets %d connections %d %s"
                    .formatted(counters.received(), counters.connectionsCreated(), summary);
        }
    }

    /** Returns once the table has been full for some time. */
    void start() {
        traffic = CompletableFuture.allOf(
                onThread(() -> {
                    one.round(two);
                    readCopies();
                }),
                onThread(() -> two.round(one)));
        while (!one.isWarm() || !two.isWarm()) {
            runFor(0.05);
        }
    }

    void finish() {
        stopped = true;
        traffic.join();
        readCopies();
        Counters counters = engine.counters();
        require(counters.connectionsOpen() > 0.9 * engine.maxConnections(), "the table was not nearly full");
        require(counters.received() == sum(worker -> worker.forwarded + worker.refused), "received is miscounted");
        require(counters.sent() == sum(worker -> worker.forwarded), "sent is miscounted");
        require(counters.dropped() == sum(worker -> worker.refused), "dropped is miscounted");
        require(counters.connectionsCreated() == sum(worker -> worker.opened), "connections are miscounted");
        require(counters.duplicated() == copiesRead, "the exception queue lost a copy");
        require(copiesRead + counters.duplicatesLost() == sum(worker -> worker.synsAndFins), "copies are miscounted");
        require(counters.errors() == 0, "a layer failed");
        expireAll();
        require(ends.sum() == counters.connectionsCreated(), "not every connection ended once");
    }

    @Override
    public void close() {
        stopped = true;
        engine.close();
    }

    private String watch(double intervalSeconds) {
        double[] rates = new double[INTERVALS];
        long[] resident = new long[INTERVALS];
        for (int i = 0; i < INTERVALS; i++) {
            rates[i] = runFor(intervalSeconds);
            resident[i] = Studies.residentBytes();
            System.out.printf(
                    "second %.0f open %d resident-mib %.1f rate %.2f%n",
                    (i + 1) * intervalSeconds, engine.counters().connectionsOpen(), mebibytes(resident[i]), rates[i]);
        }
        long growth = Arrays.stream(resident).max().orElseThrow() - resident[0];
        require(growth <= MEMORY_TOLERANCE, "resident memory grew by %.1f MiB".formatted(mebibytes(growth)));
        Arrays.sort(rates);
        return "growth-mib %.1f slowest %.2f fastest %.2f rate %.2f"
                .formatted(mebibytes(growth), rates[0], rates[INTERVALS - 1], rates[INTERVALS / 2]);
    }

    /** Returns millions of packets a second, or throws what a worker did. */
    private double runFor(double seconds) {
        long start = System.nanoTime();
        long before = engine.counters().received();
        traffic.copy()
                .completeOnTimeout(null, (long) (seconds * 1e9), TimeUnit.NANOSECONDS)
                .join();
        return (engine.counters().received() - before) * 1e3 / (System.nanoTime() - start);
    }

    private CompletableFuture<Void> onThread(Runnable step) {
        Runnable loop = () -> {
            try {
                while (!stopped) {
                    step.run();
                }
            } finally {
                stopped = true;
            }
        };
        return CompletableFuture.runAsync(loop, task -> new Thread(task).start());
    }

    private void readCopies() {
        copiesRead += engine.exceptions().poll(packet -> {}, Integer.MAX_VALUE);
    }

    private void expireAll() {
        one.gateway.now += 2 * Timeouts.DEFAULT.tcpEstablished().toNanos();
        int work;
        do {
            work = one.poll();
        } while (work > 0);
        require(
                engine.counters().connectionsOpen() == 0
                        && one.gateway.lan.connections() == 0
                        && one.gateway.worker.next(new ConnectionCursor()) == null,
                "the table is not empty");
    }

    private long sum(ToLongFunction<SoakWorker> count) {
        return count.applyAsLong(one) + count.applyAsLong(two);
    }

    private static double mebibytes(long bytes) {
        return bytes / (double) (1 << 20);
    }
}
