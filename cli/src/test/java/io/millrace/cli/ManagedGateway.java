package io.millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.control.Exports;
import io.millrace.cli.control.ManagementOptions;
import io.millrace.cli.control.ManagementPlane;
import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.engine.Engine;
import io.millrace.engine.Metric;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import picocli.CommandLine;

/** An engine with its management plane, as in {@code millrace run}. The test feeds it packets and moves its clock. */
final class ManagedGateway implements AutoCloseable {
    final Engine engine;
    final ManagementPlane management;
    final List<String> log = new CopyOnWriteArrayList<>();
    final List<Metric> moreMetrics = new CopyOnWriteArrayList<>();

    private final Path control;
    private final Worker worker;
    private final AtomicLong clock = new AtomicLong(TimeUnit.DAYS.toNanos(3));

    /** Starts it on standby. */
    ManagedGateway(Path control, String policyText, String... flags) throws IOException {
        Policy policy = PolicyFile.read(policyText.getBytes(UTF_8), "gateway.yaml");
        this.control = control;
        var options = new ManagementOptions();
        new CommandLine(options)
                .registerConverter(FileName.class, FileName::new)
                .parseArgs(withControl(flags));
        Engine.Builder builder = policy.applyTo(Engine.builder());
        Exports exports = options.exportsOf(builder);
        engine = builder.maxConnections(2048)
                .maxWorkers(1 + ManagementPlane.WORKERS)
                .build();
        worker = engine.newWorker();
        try {
            management =
                    ManagementPlane.start(options, engine, exports, policy, clock::get, () -> moreMetrics, log::add);
        } catch (IOException | RuntimeException e) {
            engine.close();
            throw e;
        }
    }

    static ManagedGateway forwarding(Path control, String policyText, String... flags) throws IOException {
        var served = new ManagedGateway(control, policyText, flags);
        served.management.forwarding();
        return served;
    }

    /** Returns the packet that leaves, or null. */
    Dissection send(String port, Frame frame) {
        ByteBuffer packet = ByteBuffer.wrap(frame.bytes());
        Verdict verdict = worker.process(engine.port(port), packet, clock.get());
        return verdict == Verdict.FORWARD ? Dissection.of(packet.array()) : null;
    }

    void pass(int seconds) {
        clock.addAndGet(TimeUnit.SECONDS.toNanos(seconds));
    }

    /** Ends the connections that are past their timeouts. */
    void expire() {
        var out = new Burst();
        while (worker.poll(out.clear(), clock.get()) > 0) {
            Thread.onSpinWait();
        }
    }

    /** Runs a command against it. */
    Run ask(String... args) {
        return Run.of(withControl(args));
    }

    String[] withControl(String... args) {
        return Stream.concat(Stream.of(args), Stream.of("--control=" + control)).toArray(String[]::new);
    }

    static void await(String what, Callable<Boolean> condition) throws Exception {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
        while (!condition.call()) {
            assertThat(System.nanoTime() - deadline).as("waiting for " + what).isNegative();
            Thread.sleep(10);
        }
    }

    @Override
    public void close() {
        management.close();
        engine.close();
    }
}
