package io.millrace.standby.internal;

import io.millrace.engine.Metric;
import io.millrace.engine.internal.persist.Refusal;
import io.millrace.standby.ConnectionSync.Peer;
import io.millrace.standby.ConnectionSync.Role;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * What the agent last published of itself, for other threads.
 *
 * @param whole whether the side that follows has all the other's connections
 * @param ready whether a promotion would take effect without waiting for a copy
 */
public record View(
        Role role,
        Peer peer,
        boolean whole,
        boolean ready,
        long lagNanos,
        long copies,
        long bytesSent,
        long bytesReceived,
        Map<Refusal, Long> leftOut) {
    static final View INITIAL = new View(Role.STANDBY, Peer.ABSENT, false, false, 0, 0, 0, 0, Map.of());

    public List<Metric> metrics(Faults faults) {
        List<Metric> all = new ArrayList<>();
        all.add(flag("sync_promoted", "1 from a promotion until a demotion", Map.of(), role.isPromoted()));
        all.add(flag("sync_active", "1 while this side of the pair forwards", Map.of(), role.forwarding()));
        all.add(flag("sync_ready", "1 if a promotion need not wait for the peer's connections", Map.of(), ready));
        all.add(flag("sync_in_step", "1 while the standby has all the connections", Map.of(), whole));
        for (Peer state : Peer.values()) {
            var labels = Map.of("state", state.name().toLowerCase(Locale.ROOT));
            all.add(flag("sync_peer", "1 for the state that the peer is in", labels, state == peer));
        }
        all.add(gauge(
                "sync_lag_microseconds",
                "The age of the last moment up to which the standby is known to have every change",
                Map.of(),
                lagNanos / 1000));
        all.add(counter("sync_copies", "Times that all connections began to be copied, either way", Map.of(), copies));
        all.add(counter("sync_sent_bytes", "Bytes of the stream to the peer", Map.of(), bytesSent));
        all.add(counter("sync_received_bytes", "Bytes of the stream from the peer", Map.of(), bytesReceived));
        for (Refusal reason : Refusal.values()) {
            var labels = Map.of("reason", LeftOut.label(reason));
            all.add(gauge(
                    "sync_left_out",
                    "The peer's connections that this side lacks",
                    labels,
                    leftOut.getOrDefault(reason, 0L)));
        }
        for (Fault fault : Fault.values()) {
            var labels = Map.of("reason", fault.label());
            all.add(counter("sync_faults", "Input that was ignored, and failures", labels, faults.count(fault)));
        }
        return all;
    }

    private static Metric flag(String name, String help, Map<String, String> labels, boolean value) {
        return gauge(name, help, labels, value ? 1 : 0);
    }

    private static Metric gauge(String name, String help, Map<String, String> labels, long value) {
        return new Metric(name, Metric.Kind.GAUGE, help, labels, value);
    }

    private static Metric counter(String name, String help, Map<String, String> labels, long value) {
        return new Metric(name, Metric.Kind.COUNTER, help, labels, value);
    }
}
