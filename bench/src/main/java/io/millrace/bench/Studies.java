package io.millrace.bench;

import static io.millrace.bench.Gateway.HOP;
import static io.millrace.bench.Gateway.SNAT;
import static java.util.Map.entry;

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
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;

/** Measurements that are more than one workload's rate. Each returns {@code name value} pairs, the main one last. */
final class Studies {
    interface Study {
        String run(int flows, double seconds);
    }

    static final Map<String, Study> ALL = Map.ofEntries(
            entry("two-workers", Comparisons::twoWorkers),
            entry(
                    "tenfold",
                    (flows, seconds) -> Comparisons.of(
                            Workloads.nat(10 * flows).playRound(10 * flows),
                            Workloads.nat(flows).playRound(flows),
                            seconds)),
            entry("l1", Comparisons::thrashingL1),
            entry("churn", (flows, seconds) -> latency(new Churn(flows), seconds)),
            entry("branches", (prefixes, seconds) -> Branching.againstTen(prefixes, true, seconds)),
            entry("distinct-branches", (prefixes, seconds) -> Branching.againstTen(prefixes, false, seconds)),
            entry("services", Balancing::againstTen),
            entry("service-counters", Balancing::counting),
            entry("peer-loading", PeerChanges::loading),
            entry("peer-table", PeerChanges::againstFixed),
            entry("peer-changes", PeerChanges::underTraffic),
            entry("reloads", Studies::reloads),
            entry("shaper-accuracy", Studies::shaperAccuracy),
            entry(
                    "allocation",
                    (flows, seconds) -> "bytes-per-packet %.4f bytes-per-connection %.4f"
                            .formatted(allocation(Workloads.nat(flows)), allocation(new WholeConnections(flows)))),
            entry("memory", (flows, seconds) -> memory(flows)),
            entry("soak", Soak::measure),
            entry("start-up", Studies::startUp),
            entry("save-restore", StoreStudies::saveAndRestore),
            entry("standby-join", StandbyStudies::join),
            entry("standby-opens", StandbyStudies::opens),
            entry("standby-churn", StandbyStudies::churn),
            entry("handover", StoreStudies::handover));

    private static final int RULES = 10_000;
    private static final int CHANGES_PER_SECOND = 10;
    private static final int RELOAD_WARM_UP_SECONDS = 3;

    private Studies() {}

    /** Every connection passes all the rules. Each change compiles new ones, on another thread. */
    private static String reloads(int flows, double seconds) {
        Gateway gateway = new Gateway(Gateway.engine(flows, acl(0), SNAT, HOP).build(), Shape.IPV4);
        ScheduledExecutorService operator = Executors.newSingleThreadScheduledExecutor();
        AtomicInteger changes = new AtomicInteger();
        try (Forwarding traffic = new Forwarding(gateway, flows)) {
            Timing.warmUp(traffic);
            double undisturbed = rateOf(Timing.eachBurst(traffic, seconds), seconds);
            var unused = operator.scheduleAtFixedRate(
                    () -> gateway.lan.replace(acl(changes.incrementAndGet()), SNAT, HOP),
                    0,
                    1000 / CHANGES_PER_SECOND,
                    TimeUnit.MILLISECONDS);
            Timing.eachBurst(traffic, RELOAD_WARM_UP_SECONDS);
            int before = changes.get();
            Histogram bursts = Timing.eachBurst(traffic, seconds);
            return "changes %d %s against %.2f ratio %.3f"
                    .formatted(
                            changes.get() - before,
                            describe(bursts, seconds),
                            undisturbed,
                            rateOf(bursts, seconds) / undisturbed);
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
                        rateOf(bursts, seconds));
    }

    private static double rateOf(Histogram bursts, double seconds) {
        return bursts.getTotalCount() * Workload.BURST / seconds / 1e6;
    }

    /** All that the process's resident memory grows by, after a first engine has paid for classes and compiled code. */
    private static String memory(int flows) {
        try (Workload first = Workloads.nat(Math.min(flows, 65_536))) {
            Timing.warmUp(first);
            long before = residentBytes();
            try (Workload full = Workloads.nat(flows)) {
                Timing.millionsPerSecond(full, 1);
                return "bytes-per-connection %.1f"
                        .formatted((residentBytes() - before) / (double) flows - 2 * Sender.BYTES_PER_FLOW);
            }
        }
    }

    /** Heap bytes an operation, by the JVM's own count. */
    private static double allocation(Workload workload) {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        int bursts = 10_000;
        try (workload) {
            Timing.warmUp(workload);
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

    /** From the JVM's start to the end of the first tenth of a second in which {@code nat} runs at four fifths of its final rate. */
    private static String startUp(int flows, double seconds) {
        var runtime = ManagementFactory.getRuntimeMXBean();
        try (Workload workload = Workloads.nat(flows)) {
            long ready = runtime.getUptime();
            List<Double> rates = new ArrayList<>();
            List<Long> times = new ArrayList<>();
            while (runtime.getUptime() - ready < seconds * 1000) {
                rates.add(Timing.millionsPerSecond(workload, 0.1));
                times.add(runtime.getUptime());
            }
            Timing.warmUp(workload);
            double steady = Timing.millionsPerSecond(workload, 1);
            int first = IntStream.range(0, rates.size())
                    .filter(i -> rates.get(i) >= 0.8 * steady)
                    .findFirst()
                    .orElseThrow(() -> new IllegalStateException("it was still speeding up; give it more seconds"));
            return "rate %.2f ready-ms %d fast-ms %d".formatted(steady, ready, times.get(first));
        }
    }
}
