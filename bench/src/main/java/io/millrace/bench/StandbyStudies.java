package io.millrace.bench;

import io.millrace.standby.ConnectionSync;
import org.HdrHistogram.Histogram;

/** How fast a standby gets a table, and how far it lags behind new connections. Both sides and the traffic share the machine. */
final class StandbyStudies {
    private static final int JOIN_CONNECTIONS_PER_SECOND = 20_000;
    private static final int OPEN = 1 << 20;
    private static final int WARM_UP_SECONDS = 5;

    private StandbyStudies() {}

    /** From the standby's start, with none of the sync compiled, until it has everything. Meanwhile connections come and go. */
    static String join(int flows, double seconds) {
        var traffic = Lifetimes.whole(flows, JOIN_CONNECTIONS_PER_SECOND);
        try (var pair = new Synced(traffic, traffic.gateway, Lifetimes.policy(flows))) {
            long opened = traffic.opened;
            int before = traffic.gateway.engine.counters().connectionsOpen();
            long began = System.nanoTime();
            pair.standbySync.startAs(ConnectionSync.Role.STANDBY);
            while (!pair.standbySync.isInStep()) {
                traffic.keepPace(began);
            }
            long millis = (System.nanoTime() - began) / 1_000_000;
            long bytes = pair.metric("sync_sent_bytes");
            pair.verify();
            return "bytes-per-connection %d ms %d".formatted(bytes / (before + traffic.opened - opened), millis);
        }
    }

    /** The lag at {@code rate} new connections a second, which stay open. The table's room bounds the run. */
    static String opens(int rate, double seconds) {
        return lag(new Lifetimes(OPEN, rate, (int) (rate * (WARM_UP_SECONDS + seconds + 1)), false), seconds);
    }

    /** The lag at {@code rate} whole connections a second. */
    static String churn(int rate, double seconds) {
        return lag(Lifetimes.whole(OPEN, rate), seconds);
    }

    /** It is read every millisecond or so. */
    private static String lag(Lifetimes traffic, double seconds) {
        try (var pair = new Synced(traffic, traffic.gateway, Lifetimes.policy(OPEN)).join()) {
            long began = System.nanoTime();
            while (System.nanoTime() - began < WARM_UP_SECONDS * 1e9) {
                traffic.keepPace(began);
            }
            var lag = new Histogram(3);
            long opened = traffic.opened;
            long bytes = pair.metric("sync_sent_bytes");
            long start = System.nanoTime();
            while (System.nanoTime() - start < seconds * 1e9) {
                traffic.keepPace(began);
                lag.recordValue(pair.sync.lag().toMillis());
            }
            opened = traffic.opened - opened;
            bytes = pair.metric("sync_sent_bytes") - bytes;
            double elapsed = (System.nanoTime() - start) / 1e9;
            pair.verify();
            return "per-second %.0f bytes-per-connection %d p50-ms %d p99-ms %d max-ms %d"
                    .formatted(
                            opened / elapsed,
                            bytes / opened,
                            lag.getValueAtPercentile(50),
                            lag.getValueAtPercentile(99),
                            lag.getMaxValue());
        }
    }
}
