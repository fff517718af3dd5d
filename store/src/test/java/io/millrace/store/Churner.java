package io.millrace.store;

import static io.millrace.store.Gateway.POOL;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Engine;
import io.millrace.engine.Timeouts;
import io.millrace.policy.Snat;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * A process that keeps replacing TCP connections, in a pool so small that ports change hands all the time. A byte on its
 * input stops it cleanly.
 */
final class Churner {
    static final int PORTS = 16_000;

    private static final int LIVE = 10_000;
    private static final int PER_MILLISECOND = 30;
    private static final int NONE = -1;
    private static final long MAX_LIFE_NANOS = TimeUnit.MINUTES.toNanos(5);

    private final Gateway gateway = new Gateway(engine());
    private final Packets packets = new Packets(gateway);
    private final Semaphore forwarding = new Semaphore(1, true);
    private final SplittableRandom random = new SplittableRandom();
    private final GroundTruth truth;
    private final int[] live;

    private Churner(GroundTruth truth) {
        this.truth = truth;
        int[] inherited = truth.live();
        live = Arrays.copyOf(inherited, Math.max(LIVE, inherited.length));
        Arrays.fill(live, inherited.length, live.length, NONE);
    }

    static Engine.Builder engine() {
        return Gateway.nat(Snat.to(POOL).ports(2000, 2000 + PORTS - 1), 2 * PORTS)
                .timeouts(Timeouts.DEFAULT.tcpClosing(Duration.ofMillis(10)));
    }

    public static void main(String[] args) throws Exception {
        new Churner(new GroundTruth(Path.of(args[1]))).run(Path.of(args[0]));
    }

    private void run(Path state) throws IOException, InterruptedException {
        try (var store = ConnectionStore.builder(gateway.engine, state)
                .onHandover(forwarding::acquireUninterruptibly, forwarding::release)
                .open()) {
            store.start();
            churn();
            System.out.println("churning");
            long born = System.nanoTime();
            var handedOver = store.handedOver();
            while (System.in.available() == 0 && !handedOver.isDone() && System.nanoTime() - born < MAX_LIFE_NANOS) {
                long next = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(1);
                if (forwarding.tryAcquire(1, TimeUnit.MILLISECONDS)) {
                    churn();
                    forwarding.release();
                }
                LockSupport.parkNanos(next - System.nanoTime());
            }
        }
    }

    private void churn() {
        gateway.now = System.nanoTime();
        gateway.expire();
        for (int i = 0; i < PER_MILLISECOND; i++) {
            int slot = random.nextInt(live.length);
            if (live[slot] != NONE) {
                reset(live[slot]);
            }
            live[slot] = open();
        }
    }

    private int open() {
        int id = truth.newConnection();
        Endpoint client = GroundTruth.client(id);
        Endpoint server = GroundTruth.server(id);
        Endpoint outside = packets.send("lan", Packets.SYN, client, server).source();
        packets.send("wan", Packets.SYN_ACK, server, outside);
        packets.send("lan", Packets.ACK, client, server);
        truth.established(id, outside.port(), System.nanoTime());
        return id;
    }

    private void reset(int id) {
        truth.ending(id);
        packets.send("lan", Packets.RST, GroundTruth.client(id), GroundTruth.server(id));
    }
}
