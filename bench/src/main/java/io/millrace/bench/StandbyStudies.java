package io.millrace.bench;

import static io.millrace.bench.Gateway.SNAT;
import static io.millrace.bench.Workload.BURST;

import io.millrace.standby.ConnectionSync;
import io.millrace.engine.Engine;
import io.millrace.policy.Acl;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;

/** How fast a standby gets a table, and how far it lags behind new connections. Both sides and the traffic share the machine. */
final class StandbyStudies {
    private static final int JOIN_CONNECTIONS_PER_SECOND = 20_000;
    private static final int OPEN = 1 << 20;
    private static final int WARM_UP_SECONDS = 10;

    private StandbyStudies() {}

    /** From the standby's start, with none of the sync compiled, until it has everything. Meanwhile connections come and go. */
    static String join(int flows, double seconds) {
        var traffic = new Lifetimes(flows, JOIN_CONNECTIONS_PER_SECOND);
        try (var pair = new Synced(traffic, traffic.gateway, policy(flows))) {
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

    /** The lag, read every millisecond or so, at {@code rate} whole connections a second beside a million that stay. */
    static String churn(int rate, double seconds) {
        var traffic = new Lifetimes(OPEN, rate);
        try (var pair = new Synced(traffic, traffic.gateway, policy(OPEN)).join()) {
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
                if (Boolean.getBoolean("dbg") && lag.getTotalCount() % 700 == 0) System.err.print(pair.sync.lag().toMillis() + " ");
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

    private static Engine.Builder policy(int connections) {
        return Gateway.engine(connections, Acl.denyIn(), SNAT);
    }

    /**
     * TCP connections whose SYN, handshake, close and end are far enough apart to be a record each, as across the Internet. The
     * table is at its limit, so each new one ends a closed one.
     */
    private static final class Lifetimes implements Workload {
        private static final int STAGE_MILLIS = 50;
        private static final int ROOM = 1 << 17;
        private static final int CLIENTS = 1 << 21;

        final Gateway gateway;
        long opened;

        private final Template syn = Template.of(Shape.IPV4, true, "S", 0, 0);
        private final Template synAck = Template.of(Shape.IPV4, false, "SA", 0, 1);
        private final Template fin = Template.of(Shape.IPV4, true, "FA", 1, 1);
        private final Template finAck = Template.of(Shape.IPV4, false, "FA", 1, 2);
        private final Template lastAck = Template.of(Shape.IPV4, true, "A", 2, 2);
        private final int others;
        private final int rate;
        private final int stage;
        private final long unpaced;

        // The outside endpoints of the connections that are under way, as a ring.
        private final int[] addresses;
        private final int[] ports;

        Lifetimes(int others, int rate) {
            this.others = others;
            this.rate = rate;
            stage = Math.max(1, (int) ((long) rate * STAGE_MILLIS / 1000 / BURST)) * BURST;
            addresses = new int[3 * stage];
            ports = new int[3 * stage];
            gateway = new Gateway(policy(others + ROOM + 2 * stage).build(), Shape.IPV4);
            gateway.establish(others);
            Timing.warmUp(this);
            unpaced = opened;
        }

        void keepPace(long since) {
            long due = unpaced + (long) ((System.nanoTime() - since) / 1e9 * rate);
            while (opened < due) {
                burst();
            }
            LockSupport.parkNanos(1_000_000);
        }

        @Override
        public void burst() {
            gateway.sendOut(syn, flow(0), BURST);
            gateway.noteOutside(BURST);
            System.arraycopy(gateway.outsideAddresses, 0, addresses, place(0), BURST);
            System.arraycopy(gateway.outsidePorts, 0, ports, place(0), BURST);
            if (opened >= stage) {
                sendBack(synAck, 1);
                gateway.acknowledge(flow(1), BURST);
            }
            if (opened >= 2L * stage) {
                gateway.sendOut(fin, flow(2), BURST);
                sendBack(finAck, 2);
                gateway.sendOut(lastAck, flow(2), BURST);
            }
            gateway.engine.exceptions().poll(packet -> {}, Integer.MAX_VALUE);
            opened += BURST;
        }

        @Override
        public void verify() {
            Workload.require(gateway.engine.counters().connectionsCreated() == others + opened, "connections were shared");
        }

        @Override
        public void close() {
            gateway.close();
        }

        private void sendBack(Template template, int stagesAgo) {
            System.arraycopy(addresses, place(stagesAgo), gateway.outsideAddresses, 0, BURST);
            System.arraycopy(ports, place(stagesAgo), gateway.outsidePorts, 0, BURST);
            gateway.sendBack(template, BURST);
        }

        private int place(int stagesAgo) {
            return (int) ((opened - (long) stagesAgo * stage) % ports.length);
        }

        private int flow(int stagesAgo) {
            return others + (int) ((opened - (long) stagesAgo * stage) % CLIENTS);
        }
    }
}
