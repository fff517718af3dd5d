package io.millrace.cli.control;

import io.millrace.cli.CommandException;
import io.millrace.engine.Metric;
import io.millrace.ports.internal.Messages;
import io.prometheus.metrics.exporter.httpserver.HTTPServer;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Serves metrics to Prometheus. During an upgrade the old process has the port, so the new one waits for it. */
final class MetricsEndpoint implements AutoCloseable {
    private static final int RETRIES_BEFORE_COMPLAINING = 40;

    private final @Nullable InetSocketAddress address;
    private final Supplier<List<Metric>> metrics;
    private final Consumer<String> log;
    private @Nullable HTTPServer server;
    private boolean waiting;
    private long retries;

    /** With no address it does nothing. */
    MetricsEndpoint(@Nullable InetSocketAddress address, Supplier<List<Metric>> metrics, Consumer<String> log) {
        this.address = address;
        this.metrics = metrics;
        this.log = log;
    }

    synchronized void open(boolean hasPredecessor) throws CommandException {
        try {
            bind();
        } catch (IOException e) {
            waiting = hasPredecessor && Messages.reason(e).startsWith("address already in use"); // Java keeps no errno
            if (!waiting) {
                throw new CommandException(refusal(e) + "; choose another address or port", e);
            }
        }
    }

    synchronized void retry(boolean standingBy) {
        try {
            if (waiting && !standingBy) {
                bind();
                waiting = false;
            }
        } catch (IOException e) {
            if (++retries == RETRIES_BEFORE_COMPLAINING) {
                log.accept(refusal(e) + "; metrics will be served once it is free");
            }
        }
    }

    @Override
    public synchronized void close() {
        waiting = false;
        if (server != null) {
            server.close();
            server = null;
        }
    }

    private void bind() throws IOException {
        if (address != null) {
            var registry = new PrometheusRegistry();
            registry.register(new MetricsCollector(metrics));
            server = HTTPServer.builder()
                    .inetAddress(address.getAddress())
                    .port(address.getPort())
                    .registry(registry)
                    .buildAndStart();
        }
    }

    private String refusal(IOException cause) {
        InetSocketAddress at = Objects.requireNonNull(address);
        return "--metrics: cannot listen on %s port %d: %s"
                .formatted(at.getHostString(), at.getPort(), Messages.reason(cause));
    }
}
