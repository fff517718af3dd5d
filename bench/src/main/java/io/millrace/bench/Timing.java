package io.millrace.bench;

import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleSupplier;
import javax.management.JMException;
import javax.management.ObjectName;
import org.HdrHistogram.Histogram;

/** Times workloads by the wall clock. */
final class Timing {
    private static final int BURSTS_PER_READING = 250;
    private static final double WARM_UP_STEP_SECONDS = 0.25;
    private static final int MAX_WARM_UP_STEPS = 120;

    private Timing() {}

    /** Runs until the JIT compiler, which may have to share the one core, has been idle for two steps. */
    static void warmUp(Workload workload) {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        for (int step = 0, quiet = 0; quiet < 2 && step < MAX_WARM_UP_STEPS; step++) {
            long before = compiler.getTotalCompilationTime();
            millionsPerSecond(workload, WARM_UP_STEP_SECONDS);
            quiet = compiler.getTotalCompilationTime() - before < 5 && !isCompilingOurs() ? quiet + 1 : 0;
        }
    }

    static double millionsPerSecond(Workload workload, double seconds) {
        long start = System.nanoTime();
        long operations = 0;
        long elapsed;
        do {
            repeat(workload);
            operations += BURSTS_PER_READING * Workload.BURST;
            elapsed = System.nanoTime() - start;
        } while (elapsed < seconds * 1e9);
        return operations * 1e3 / elapsed;
    }

    /**
     * Two sides take turns, each giving its rate, so that a change in the machine's speed cancels out. Returns the median rates, and
     * the quartiles and median of the turns' ratios.
     */
    static String inTurns(DoubleSupplier side, DoubleSupplier other, double seconds) {
        List<Double> rates = new ArrayList<>();
        List<Double> otherRates = new ArrayList<>();
        List<Double> ratios = new ArrayList<>();
        long start = System.nanoTime();
        do {
            double rate = side.getAsDouble();
            double otherRate = other.getAsDouble();
            rates.add(rate);
            otherRates.add(otherRate);
            ratios.add(rate / otherRate);
        } while (System.nanoTime() - start < seconds * 1e9);
        return "rate %.2f against %.2f lower %.3f upper %.3f ratio %.3f"
                .formatted(
                        quartile(rates, 2),
                        quartile(otherRates, 2),
                        quartile(ratios, 1),
                        quartile(ratios, 3),
                        quartile(ratios, 2));
    }

    /** The nanoseconds of every burst, with the writing of its frames and one reading of the clock. */
    static Histogram eachBurst(Workload workload, double seconds) {
        Histogram histogram = new Histogram(60_000_000_000L, 3);
        long last = System.nanoTime();
        for (long end = last + (long) (seconds * 1e9); last < end; ) {
            workload.burst();
            long now = System.nanoTime();
            histogram.recordValue(now - last);
            last = now;
        }
        return histogram;
    }

    /** The compiler's total time moves only when a method is finished, and one may take seconds. */
    private static boolean isCompilingOurs() {
        try {
            Object queue = ManagementFactory.getPlatformMBeanServer()
                    .invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"), "compilerQueue", null, null);
            return queue.toString().contains("io.millrace");
        } catch (JMException e) {
            throw new IllegalStateException("this JVM does not show its compiler's queue", e);
        }
    }

    private static double quartile(List<Double> values, int which) {
        return values.stream().sorted().toList().get(values.size() * which / 4);
    }

    private static void repeat(Workload workload) {
        for (int i = 0; i < BURSTS_PER_READING; i++) {
            workload.burst();
        }
    }
}
