package io.millrace.bench;

import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.engine.Worker;
import io.millrace.policy.Acl;
import io.millrace.standby.ConnectionSync;
import io.millrace.tcp.TcpState;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Objects;

/** Another workload, while a standby in this process keeps its engine's connections, over loopback. */
final class Synced implements Workload {
    final Gateway standby;
    final ConnectionSync sync;
    final ConnectionSync standbySync;

    private final Workload workload;
    private final Engine active;

    /** The standby has yet to {@link #join}. */
    Synced(Workload workload, Gateway gateway, Engine.Builder samePolicy) {
        this.workload = workload;
        active = gateway.engine;
        standby = new Gateway(samePolicy.maxConnections(active.maxConnections()).build(), Shape.IPV4);
        try {
            InetSocketAddress here = freeAddress();
            InetSocketAddress there = freeAddress();
            sync = open(gateway, here, there);
            standbySync = open(standby, there, here);
            sync.startAs(new ConnectionSync.Role(1, true));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Synced nat(int flows) {
        Forwarding nat = Workloads.nat(flows);
        return new Synced(nat, nat.gateway, Gateway.engine(flows, Gateway.SNAT, Gateway.HOP)).join();
    }

    static Synced connections(int others) {
        WholeConnections connections = new WholeConnections(others);
        return new Synced(connections, connections.gateway, Gateway.engine(others, Acl.denyIn(), Gateway.SNAT)).join();
    }

    Synced join() {
        standbySync.startAs(ConnectionSync.Role.STANDBY);
        Patience.until(standbySync::isInStep, () -> "the standby's copy");
        return this;
    }

    long metric(String name) {
        return sync.metrics().stream()
                .filter(metric -> metric.name().equals(name))
                .mapToLong(Metric::value)
                .sum();
    }

    @Override
    public void burst() {
        workload.burst();
    }

    /** Switches over, so that the standby has the last change, and compares the connections that are not closed. */
    @Override
    public void verify() {
        workload.verify();
        Workload.require(metric("sync_copies") == 1, "the copy started again");
        Digest expected = Digest.of(active);
        standbySync.promote().join();
        Workload.require(Digest.of(standby.engine).equals(expected), "the standby's connections differ");
    }

    @Override
    public void close() {
        try (workload;
                standby;
                standbySync) {
            sync.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static ConnectionSync open(Gateway gateway, InetSocketAddress listen, InetSocketAddress peer)
            throws IOException {
        return ConnectionSync.builder(gateway.engine, listen, peer, new byte[32])
                .clock(() -> gateway.now)
                .onEvent(line -> {})
                .open();
    }

    private static InetSocketAddress freeAddress() throws IOException {
        try (var socket = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
            return new InetSocketAddress(socket.getLocalAddress(), socket.getLocalPort());
        }
    }

    private record Digest(long connections, long sum) {
        static Digest of(Engine engine) {
            long connections = 0;
            long sum = 0;
            try (Worker worker = engine.newWorker()) {
                var cursor = new ConnectionCursor();
                for (Connection each = worker.next(cursor); each != null; each = worker.next(cursor)) {
                    if (each.tcpState() != TcpState.CLOSED) {
                        connections++;
                        sum += Objects.hash(each.client(), each.translatedClient(), each.tcpState());
                    }
                }
            }
            return new Digest(connections, sum);
        }
    }
}
