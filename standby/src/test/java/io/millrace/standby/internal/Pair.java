package io.millrace.standby.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.standby.ConnectionSync.Role;
import io.millrace.standby.Gateway;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Two sides, a link between them and a clock, all stepped by the test. */
final class Pair implements AutoCloseable {
    static final byte[] KEY = "0123456789abcdef0123456789abcdef".getBytes(US_ASCII);
    private static final long MILLISECOND = 1_000_000;

    /** One machine, whose process can be killed and started again. */
    final class Side {
        final Wire wire = new Wire();
        final List<String> log = new ArrayList<>();
        Supplier<Engine.Builder> policy;
        byte[] key = KEY;
        long dateErrorMicros;
        Gateway gateway;
        SyncAgent agent;
        Faults faults;
        boolean forwarding;
        boolean frozen;
        int announcements;
        CompletableFuture<?> preparation = CompletableFuture.completedFuture(null);

        /** Each machine's clock has its own origin. */
        private final long origin;

        Side(Supplier<Engine.Builder> policy, long origin) {
            this.policy = policy;
            this.origin = origin;
        }

        Side start() {
            kill();
            gateway = new Gateway(policy.get(), this::time);
            return startAgent(Role.STANDBY);
        }

        /** As a new process does that has the last one's connections. */
        Side startAgent(Role role) {
            if (agent != null) {
                agent.close();
            }
            forwarding = false;
            wire.arrived.clear();
            faults = new Faults(log::add);
            agent = new SyncAgent(
                    gateway.engine,
                    new Channel(wire, new SharedKey(key), random, faults),
                    random.nextLong(),
                    new Clocks(this::time, this::time, () -> 1_800_000_000_000_000L + now / 1000 + dateErrorMicros),
                    new Hooks(
                            () -> forwarding = true,
                            () -> forwarding = false,
                            () -> announcements++,
                            () -> preparation,
                            log::add),
                    faults);
            agent.begin(role);
            return this;
        }

        void kill() {
            if (agent != null) {
                agent.close();
                gateway.close();
            }
            agent = null;
            forwarding = false;
        }

        List<String> connections() {
            return gateway.connections();
        }

        long metric(String name) {
            return agent.view().metrics(faults).stream()
                    .filter(metric -> metric.name().equals(name))
                    .mapToLong(Metric::value)
                    .sum();
        }

        private long time() {
            return origin + now;
        }

        private void step() {
            if (agent != null && !frozen) {
                agent.poll();
            }
        }
    }

    final Side a;
    final Side b;
    boolean bothHaveForwarded;

    private final SplittableRandom random = new SplittableRandom(1);
    private long now;

    Pair(Supplier<Engine.Builder> policy) {
        a = new Side(policy, 5_000_000_000_000L);
        b = new Side(policy, -7_000_000_000_000L);
        Wire.join(a.wire, b.wire);
    }

    /** A forwards, and B is in step. */
    static Pair running(Supplier<Engine.Builder> policy) {
        var pair = new Pair(policy);
        pair.a.start().agent.promote();
        pair.b.start();
        return pair.settle();
    }

    Pair run(int millis) {
        for (int i = 0; i < millis; i++) {
            now += MILLISECOND;
            a.step();
            bothHaveForwarded |= a.forwarding && b.forwarding;
            b.step();
            bothHaveForwarded |= a.forwarding && b.forwarding;
        }
        return this;
    }

    /** Time passes in no step at all, as if both processes had been paused. */
    Pair skip(int seconds) {
        now += seconds * 1000L * MILLISECOND;
        return run(1);
    }

    Pair until(BooleanSupplier condition) {
        for (int millis = 0; !condition.getAsBoolean(); millis++) {
            if (millis == 20_000) {
                throw new AssertionError("it never came: " + a.log + b.log);
            }
            run(1);
        }
        return this;
    }

    Pair settle() {
        return run(100).until(() -> a.agent.view().whole() && b.agent.view().whole())
                .run(100);
    }

    Pair cut(boolean cut) {
        a.wire.cut = b.wire.cut = cut;
        return this;
    }

    @Override
    public void close() {
        a.kill();
        b.kill();
    }
}
