package io.millrace.bench;

import io.millrace.standby.ConnectionSync;
import io.millrace.testkit.live.Patience;
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;

/** How fast a standby gets a table, and how far it lags behind new connections. Both sides and the traffic share the machine. */
final class StandbyStudies {
    private static final int JOIN_CONNECTIONS_PER_SECOND = 20_000;
    private static final int OPEN = 1 << 20;
    private static final int WARM_UP_SECONDS = 2;
    private static final int CAUGHT_UP_MILLIS = 50;

    private StandbyStudies() {}

    /** From the standby's start, with none of the sync compiled, until it has everything. Meanwhile connections come and go. */
    static String join(int flows, double seconds) {
        var traffic = Lifetimes.whole(flows, JOIN_CONNECTIONS_PER_SECOND);
        try (var pair = new Synced(traffic, traffic.gateway, Lifetimes.policy(flows))) {
            long opened = traffic.opened;
            int before = traffic.gateway.engine.counters().connectionsOpen();
            long began = System.nanoTime();
            traffic.startPace();
            pair.standbySync.startAs(ConnectionSync.Role.STANDBY);
            while (!pair.standbySync.isInStep()) {
                traffic.keepPace();
            }
            long millis = (System.nanoTime() - began) / 1_000_000;
            long bytes = pair.metric("sync_sent_bytes");
            pair.verify();
            return "bytes-per-connection %d ms %d".formatted(bytes / (before + traffic.opened - opened), millis);
        }
    }

    /** The lag at {@code rate} first packets a second, whose connections stay. The table's room bounds the run. */
    static String opens(int rate, double seconds) {
        return lag(new Lifetimes(OPEN, rate, OPEN + (int) (rate * (WARM_UP_SECONDS + seconds + 1)), false), seconds);
    }

    /** The lag at {@code rate} whole connections a second. */
    static String churn(int rate, double seconds) {
        return lag(Lifetimes.whole(OPEN, rate), seconds);
    }

    /** It is read every millisecond or so. */
    private static String lag(Lifetimes traffic, double seconds) {
        try (var pair = new Synced(traffic, traffic.gateway, Lifetimes.policy(OPEN)).join()) {
            // Slowly at first, so that the compiler has a core.
            Timing.warmUp(() -> {
                traffic.burst();
                LockSupport.parkNanos(1_000_000);
            });
            long[] cpuBefore = syncCpuNanos();
            long unpaced = traffic.opened;
            traffic.startPace();
            long began = System.nanoTime();
            while (System.nanoTime() - began < WARM_UP_SECONDS * 1e9) {
                traffic.keepPace();
            }
            var lag = new Histogram(3);
            long opened = traffic.opened;
            long bytes = pair.metric("sync_sent_bytes");
            long start = System.nanoTime();
            while (System.nanoTime() - start < seconds * 1e9) {
                traffic.keepPace();
                lag.recordValue(pair.sync.lag().toMillis());
            }
            opened = traffic.opened - opened;
            bytes = pair.metric("sync_sent_bytes") - bytes;
            double elapsed = (System.nanoTime() - start) / 1e9;
            Patience.until(() -> pair.sync.lag().toMillis() < CAUGHT_UP_MILLIS, () -> "the standby to catch up");
            long[] cpu = syncCpuNanos();
            double thousands = 1e3 * (traffic.opened - unpaced);
            pair.verify();
            return "per-second %.0f bytes-per-connection %d p50-ms %d p99-ms %d max-ms %d active-us %.2f standby-us %.2f"
                    .formatted(
                            opened / elapsed,
                            bytes / opened,
                            lag.getValueAtPercentile(50),
                            lag.getValueAtPercentile(99),
                            lag.getMaxValue(),
                            (cpu[0] - cpuBefore[0]) / thousands,
                            (cpu[1] - cpuBefore[1]) / thousands);
        }
    }

    /** Of the active side's thread, which was made first, and of the standby's. */
    private static long[] syncCpuNanos() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("millrace-sync"))
                .mapToLong(Thread::getId)
                .sorted()
                .map(ManagementFactory.getThreadMXBean()::getThreadCpuTime)
                .toArray();
    }
}
