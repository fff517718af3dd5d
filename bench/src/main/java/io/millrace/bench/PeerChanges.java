package io.millrace.bench;

import static io.millrace.bench.OneDirection.FIRST_HOST;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import io.millrace.parser.TunnelType;
import io.millrace.policy.Peers;
import io.millrace.policy.Tunnel;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** What it costs to load a tunnel's peers, and to change them under traffic. Each peer is one host, behind one of 65,536 endpoints. */
final class PeerChanges {
    private static final int PEERS = 1 << 20;
    private static final int ENDPOINTS = 1 << 16;
    private static final long NANOS_PER_CHANGE = 100_000;
    private static final long PAUSE_NANOS = 1_000_000;
    private static final double TURN_SECONDS = 0.06;

    /** Enough revalidations for the JIT compiler to have finished with them. */
    private static final int WARM_UP_TURNS = 100;

    /** Tells the changing thread to stop. */
    private static final long DONE = -1;

    private final Peers peers = load(PEERS);

    /** How many changes are due by the end of this turn. Only the forwarding thread writes it. */
    private volatile long due;

    private volatile long made;

    private PeerChanges() {}

    static String loading(int count, double unusedSeconds) {
        long before = heapInUse();
        long start = System.nanoTime();
        Peers loaded = load(count);
        long millis = (System.nanoTime() - start) / 1_000_000;
        return "bytes-per-peer %.1f ms %d".formatted((heapInUse() - before) / (double) loaded.size(), millis);
    }

    /** Forwarding with peers that may change but do not, against a peer that is fixed in the tunnel. */
    static String againstFixed(int flows, double seconds) {
        Tunnel.Builder fixed = tunnel().peer("10.0.0.0/8", endpoint(0).toString());
        return Comparisons.of(through(load(PEERS), flows), OneDirection.outbound(flows, fixed.build()), seconds);
    }

    /**
     * Forwarding while another thread moves 10,000 hosts a second, against none. Each side has an engine of its own, since a
     * connection pays for a change only at its next packet, which may come in a later turn.
     */
    static String underTraffic(int flows, double seconds) {
        Workload.require(flows <= PEERS, "each connection needs a peer");
        PeerChanges changes = new PeerChanges();
        try (OneDirection changed = through(changes.peers, flows);
                OneDirection still = through(load(PEERS), flows)) {
            CompletableFuture<Void> controller = CompletableFuture.runAsync(changes::change);
            try {
                for (int turn = 0; turn < WARM_UP_TURNS; turn++) {
                    changes.turn(changed);
                }
                Timing.warmUp(still);
                String result = Timing.inTurns(
                        () -> changes.turn(changed), () -> Timing.millionsPerSecond(still, TURN_SECONDS), seconds);
                changed.verify();
                Workload.require(changes.made > 0.95 * (double) changes.due, "the changes fell behind");
                return "changes %d revalidations %d %s".formatted(changes.made, changed.revalidations(), result);
            } finally {
                changes.due = DONE;
                controller.join();
            }
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate")
    private double turn(Workload traffic) {
        due += (long) (TURN_SECONDS * 1e9) / NANOS_PER_CHANGE;
        return Timing.millionsPerSecond(traffic, TURN_SECONDS);
    }

    /** Makes the changes that are due, at their pace. */
    @SuppressWarnings("NonAtomicVolatileUpdate")
    private void change() {
        SplittableRandom random = new SplittableRandom(1);
        for (long next = System.nanoTime(); due != DONE; LockSupport.parkNanos(PAUSE_NANOS)) {
            for (long now = System.nanoTime(); next < now; next += NANOS_PER_CHANGE) {
                if (made < due) {
                    peers.put(host(random.nextInt(PEERS)), List.of(endpoint(random.nextInt(ENDPOINTS))));
                    made++;
                }
            }
        }
    }

    /** An engine reads no times of change until there has been one, so this makes one, as any real table will have had. */
    private static OneDirection through(Peers peers, int flows) {
        OneDirection traffic =
                OneDirection.outbound(flows, tunnel().peers(peers).build());
        peers.put(host(0), List.of(endpoint(1)));
        return traffic;
    }

    static Peers load(int count) {
        Peers peers = Peers.overIpv4();
        for (int peer = 0; peer < count; peer++) {
            peers.put(host(peer), List.of(endpoint(peer % ENDPOINTS)));
        }
        return peers;
    }

    private static Tunnel.Builder tunnel() {
        return Tunnel.builder(TunnelType.VXLAN, 100, "192.0.2.1").macs("02:00:00:00:01:01", "02:00:00:00:01:fe");
    }

    private static Prefix host(int number) {
        return Prefix.of(Address.ipv4(FIRST_HOST + number).toString());
    }

    private static Address endpoint(int number) {
        return Address.ipv4((172 << 24 | 16 << 16) + number);
    }

    private static long heapInUse() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
