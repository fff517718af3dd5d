package io.millrace.bench;

import static io.millrace.bench.Gateway.HOP;
import static io.millrace.bench.Gateway.SNAT;
import static java.util.Map.entry;

import io.millrace.engine.Engine;
import io.millrace.engine.Match;
import io.millrace.policy.Acl;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;

/** Measurements that are more than one workload's rate. Each returns {@code name value} pairs, the main one last. */
final class Studies {
    interface Study {
        String run(int flows, double seconds);
    }

    static final Map<String, Study> ALL = Map.ofEntries(
            entry("two-workers", Studies::twoWorkers),
            entry("churn", (flows, seconds) -> latency(new Churn(flows), seconds)),
            entry("rules", (flows, seconds) -> rules(flows, seconds, false)),
            entry("reloads", (flows, seconds) -> rules(flows, seconds, true)),
            entry("shaper-accuracy", Studies::shaperAccuracy),
            entry(
                    "allocation",
                    (flows, seconds) -> "bytes-per-packet %.4f bytes-per-connection %.4f"
                            .formatted(allocation(Workloads.nat(flows)), allocation(new WholeConnections(flows)))),
            entry("memory", (flows, seconds) -> memory(Workloads::nat, flows)),
            entry("memory-full-key", (flows, seconds) -> memory(Workloads::natWithFullKeys, flows)),
            entry("soak", Soak::measure),
            entry("start-up", Studies::startUp),
            entry("save-restore", StoreStudies::saveAndRestore),
            entry("handover", StoreStudies::handover));

    private static final int RULES = 10_000;
    private static final int CHANGES_PER_SECOND = 10;

    private Studies() {}

    /** Each has half of the flows, as receive-side scaling would give it. */
    private static String twoWorkers(int flows, double seconds) {
        Engine engine = Gateway.engine(flows, SNAT, HOP).build();
        Gateway first = new Gateway(engine, Shape.IPV4);
        first.establish(flows);
        try (Forwarding one = new Forwarding(first, Shape.IPV4, 0, flows / 2, false);
                Forwarding other =
                        new Forwarding(new Gateway(engine, Shape.IPV4), Shape.IPV4, flows / 2, flows / 2, false)) {
            Timing.warmUp(one);
            Timing.warmUp(other);
            var otherRate = CompletableFuture.supplyAsync(() -> Timing.millionsPerSecond(other, seconds));
            double rate = Timing.millionsPerSecond(one, seconds) + otherRate.join();
            one.verify();
            return "rate %.2f".formatted(rate);
        }
    }

    /** Every connection passes all the rules. Each change compiles new ones, on another thread. */
    private static String rules(int flows, double seconds, boolean changing) {
        Gateway gateway = new Gateway(Gateway.engine(flows, acl(0), SNAT, HOP).build(), Shape.IPV4);
        Forwarding traffic = Forwarding.of(gateway, Shape.IPV4, flows, false);
        ScheduledExecutorService operator = Executors.newSingleThreadScheduledExecutor();
        AtomicInteger changes = new AtomicInteger();
        try (gateway) {
            if (changing) {
                var unused = operator.scheduleAtFixedRate(
                        () -> gateway.lan.replace(acl(changes.incrementAndGet()), SNAT, HOP),
                        0,
                        1000 / CHANGES_PER_SECOND,
                        TimeUnit.MILLISECONDS);
            }
            Timing.eachBurst(traffic, 3);
            int before = changes.get();
            Histogram bursts = Timing.eachBurst(traffic, seconds);
            return "changes %d dropped %d %s"
                    .formatted(changes.get() - before, gateway.engine.counters().dropped(), describe(bursts, seconds));
        } finally {
            operator.shutdownNow();
        }
    }

    /** Near misses: the clients' own networks and the server's, with other ports. */
    private static Acl acl(int version) {
        Acl.Builder acl = Acl.builder().in(Acl.Action.DENY, Match.any());
        for (int rule = 1; rule < RULES; rule++) {
            Match match = Match.any().proto(6).dstPort(1024 + (rule * 7 + version) % 60_000);
            acl.out(
                    Acl.Action.DENY,
                    rule % 2 == 0
                            ? match.src("10.0." + rule / 2 % 256 + ".0/24")
                            : match.dst("198.51." + (90 + rule / 256) + "." + rule % 256));
        }
        return acl.build();
    }

    private static String shaperAccuracy(int flows, double simulatedSeconds) {
        try (Shaping shaping = new Shaping(flows)) {
            return shaping.measure(simulatedSeconds);
        }
    }

    private static String latency(Workload workload, double seconds) {
        try (workload) {
            Timing.warmUp(workload);
            Timing.eachBurst(workload, 1);
            Histogram bursts = Timing.eachBurst(workload, seconds);
            workload.verify();
            return describe(bursts, seconds);
        }
    }

    private static String describe(Histogram bursts, double seconds) {
        return "p50-us %.2f p99-us %.2f p99.9-us %.2f max-us %.0f rate %.2f"
                .formatted(
                        bursts.getValueAtPercentile(50) / 1e3,
                        bursts.getValueAtPercentile(99) / 1e3,
                        bursts.getValueAtPercentile(99.9) / 1e3,
                        bursts.getMaxValue() / 1e3,
                        bursts.getTotalCount() * Workload.BURST / seconds / 1e6);
    }

    /** All that the process's resident memory grows by, after a first engine has paid for classes and compiled code. */
    private static String memory(IntFunction<Forwarding> workload, int flows) {
        try (Workload first = workload.apply(Math.min(flows, 65_536))) {
            Timing.warmUp(first);
            long before = residentBytes();
            try (Workload full = workload.apply(flows)) {
                Timing.millionsPerSecond(full, 0.2);
                return "bytes-per-connection %.1f".formatted((residentBytes() - before) / (double) flows);
            }
        }
    }

    /** Heap bytes an operation, by the JVM's own count. */
    private static double allocation(Workload workload) {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        int bursts = 10_000;
        try (workload) {
            Timing.millionsPerSecond(workload, 1);
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < bursts; i++) {
                workload.burst();
            }
            return (threads.getCurrentThreadAllocatedBytes() - before) / (double) (bursts * Workload.BURST);
        }
    }

    static long residentBytes() {
        try (var lines = Files.lines(Path.of("/proc/self/status"))) {
            return 1024
                    * lines.filter(line -> line.startsWith("VmRSS:"))
                            .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                            .sum();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** From the JVM's start to the end of the first 20 ms in which {@code nat} runs at nine tenths of its final rate. */
    private static String startUp(int flows, double seconds) {
        var runtime = ManagementFactory.getRuntimeMXBean();
        try (Workload workload = Workloads.nat(flows)) {
            long ready = runtime.getUptime();
            List<Double> rates = new ArrayList<>();
            List<Long> times = new ArrayList<>();
            while (runtime.getUptime() - ready < seconds * 1000) {
                rates.add(Timing.millionsPerSecond(workload, 0.02));
                times.add(runtime.getUptime());
            }
            double steady = Timing.millionsPerSecond(workload, 0.5);
            int first = IntStream.range(0, rates.size())
                    .filter(i -> rates.get(i) >= 0.9 * steady)
                    .findFirst()
                    .orElseThrow(() -> new IllegalStateException("it was still speeding up; give it more seconds"));
            return "ready-ms %d full-speed-ms %d".formatted(ready, times.get(first));
        }
    }
}
