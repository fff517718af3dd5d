package io.millrace.bench;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** The ratios of two rates. Each is measured by {@link Timing#inTurns}, and has its result. */
final class Comparisons {
    private static final double TURN_SECONDS = 0.06;

    private Comparisons() {}

    /** Closes both. */
    static String of(Workload workload, Workload other, double seconds) {
        try (workload;
                other) {
            Timing.warmUp(workload);
            Timing.warmUp(other);
            Timing.warmUp(workload); // the other's branches may have sent shared code back to the compiler
            String result = Timing.inTurns(() -> turn(workload), () -> turn(other), seconds);
            workload.verify();
            other.verify();
            return result;
        }
    }

    /** One worker has the requests and another the replies, as receive-side scaling gives them behind a NAT; against one with both. */
    static String twoWorkers(int flows, double seconds) {
        ExecutorService secondThread = Executors.newSingleThreadExecutor();
        try (Forwarding nat = Workloads.nat(flows);
                Gateway second = new Gateway(nat.gateway.engine, Shape.IPV4)) {
            Workload requests = () -> nat.send(nat.gateway, true);
            Workload replies = () -> nat.send(second, false);
            Timing.warmUp(nat);
            Timing.warmUp(() -> {
                requests.burst();
                replies.burst();
            });
            String result = Timing.inTurns(
                    () -> {
                        var repliesRate = CompletableFuture.supplyAsync(() -> turn(replies), secondThread);
                        return turn(requests) + repliesRate.join();
                    },
                    () -> turn(nat),
                    seconds);
            nat.verify();
            return result;
        } finally {
            secondThread.shutdownNow();
        }
    }

    /** Lookups among more flows than the L1 holds, against the same without it. */
    static String thrashingL1(int flows, double seconds) {
        try (Lookups lookups = new Lookups(flows)) {
            Workload with = new RestingL1(lookups, true);
            Workload without = new RestingL1(lookups, false);
            Timing.warmUp(with);
            Timing.warmUp(without);
            with.verify();
            return Timing.inTurns(() -> turn(with), () -> turn(without), seconds);
        }
    }

    private static double turn(Workload workload) {
        return Timing.millionsPerSecond(workload, TURN_SECONDS);
    }
}
