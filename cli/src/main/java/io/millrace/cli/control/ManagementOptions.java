package io.millrace.cli.control;

import io.millrace.cli.FileName;
import io.millrace.cli.IpfixOptions;
import io.millrace.cli.OverwriteGuard;
import io.millrace.cli.UsageException;
import io.millrace.cli.policy.FlagValues;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Engine;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags that configure the {@link ManagementPlane}. */
public final class ManagementOptions {
    @Option(
            names = "--control",
            paramLabel = "DIR",
            description = "Where 'stat', 'explain' and the rest find this process"
                    + " (default: $MILLRACE_CONTROL, or /dev/shm/millrace-USER).")
    @Nullable
    FileName control;

    @Option(
            names = "--metrics",
            paramLabel = "[HOST:]PORT",
            description = "Serve Prometheus metrics, on loopback unless HOST is given.")
    @Nullable
    String metrics;

    @Option(
            names = "--connections",
            paramLabel = "FILE",
            description = "Append a JSON line for each connection that has changed, periodically, and as it ends.")
    @Nullable
    FileName export;

    @Option(
            names = "--connections-every",
            paramLabel = "TIME",
            description = "The period of --connections (default: 10s).")
    @Nullable
    String exportEvery;

    @Option(
            names = "--blocks",
            paramLabel = "FILE",
            description = "Append a JSON line as each block of NAT ports is taken or freed.")
    @Nullable
    FileName blocks;

    @Mixin
    IpfixOptions ipfix = new IpfixOptions();

    public ManagementOptions() {}

    /** Has the engine report what these flags export. The result is for {@link ManagementPlane#start}. */
    public Exports exportsOf(Engine.Builder engine) {
        Duration period = exportPeriod();
        List<Exports.Opener> openers = new ArrayList<>();
        if (export != null) { // first, since as it closes it ends connections, which the others must hear of
            openers.add(ConnectionExport.listenTo(engine, export, period));
        }
        if (blocks != null) {
            openers.add(BlockExport.listenTo(engine, blocks));
        }
        IpfixOptions.Prepared exporter = ipfix.prepare(engine);
        if (exporter != null) {
            openers.add((managed, log) -> new IpfixExport(exporter, managed, log));
        }
        return new Exports(openers);
    }

    private Duration exportPeriod() {
        if (exportEvery == null) {
            return Duration.ofSeconds(10);
        }
        if (export == null) {
            throw new UsageException("--connections-every needs --connections FILE");
        }
        Duration period = FlagValues.duration("--connections-every", exportEvery);
        if (period.toMillis() < 100) {
            throw new UsageException("--connections-every must be at least 100ms, not " + exportEvery);
        }
        return period;
    }

    public void refuseOverwriting(OverwriteGuard inputs) {
        inputs.writes("--connections", export).writes("--blocks", blocks).writes("--ipfix", ipfix.file());
    }

    /** The address for {@code --metrics}, or null without that flag. It never makes a DNS lookup. */
    @Nullable
    InetSocketAddress metricsAddress() {
        if (metrics == null) {
            return null;
        }
        try {
            Endpoint at = Endpoint.of(metrics.replaceFirst("^(localhost:|:)?(?=[0-9]+$)", "127.0.0.1:"));
            if (at.port() == 0) {
                throw new IllegalArgumentException("nobody could find port 0");
            }
            return new InetSocketAddress(InetAddress.getByName(at.address().toString()), at.port());
        } catch (IllegalArgumentException | UnknownHostException e) {
            throw new UsageException("--metrics must be like 9464, 192.0.2.1:9464 or [::]:9464, not " + metrics);
        }
    }
}
