package io.millrace.bench;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** The table and the whole pipeline. Any workload of {@code bench/run} can be named with {@code -p workload=}. */
@SuppressWarnings("NullAway.Init")
public class PipelineBenchmark extends Defaults {
    @Param({"lookup", "nat", "connections"})
    public String workload;

    @Param({"1024", "1048576"})
    public int flows;

    private Workload running;

    @Setup
    public void setUp() {
        running = Workloads.named(workload, flows);
    }

    @Benchmark
    @OperationsPerInvocation(Workload.BURST)
    public void operation() {
        running.burst();
    }

    @TearDown
    public void tearDown() {
        running.verify();
        running.close();
    }
}
