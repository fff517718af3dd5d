package io.millrace.cli.run;

import io.millrace.ports.LivePort;
import io.millrace.ports.PortException;
import io.millrace.ports.internal.live.LinuxPort;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The live ports that {@code --port} names, opened and closed together. */
final class LivePorts implements AutoCloseable {
    private static final long HANDOVER_NANOS = 1_000_000_000;
    private static final long POLL_NANOS = 100_000;

    private final Map<String, LivePort> byPort = new LinkedHashMap<>();
    /** Ports that name the same interface share its link. */
    private final Map<String, LivePort> bySpec = new LinkedHashMap<>();

    private final Consumer<String> events;
    /** Holds link events until every port is open, so that if one fails to open, its error is the only line printed. */
    private @Nullable List<String> early = new ArrayList<>();

    private LivePorts(Consumer<String> events) {
        this.events = events;
    }

    /** Opens all or none. With {@code standBy} they take nothing from a process that has the interfaces now. */
    static LivePorts open(List<PortFlag> ports, int queues, boolean standBy, Consumer<String> events)
            throws PortException {
        LivePorts links = new LivePorts(events);
        try {
            for (PortFlag port : ports) {
                Consumer<String> named = event -> links.report(port.name() + ": " + event);
                LivePort link = links.bySpec.get(port.spec());
                if (link == null) {
                    link = standBy
                            ? LivePort.standBy(port.spec(), queues, named)
                            : LivePort.open(port.spec(), queues, named);
                    links.bySpec.put(port.spec(), link);
                }
                links.byPort.put(port.name(), link);
            }
            links.reportEarlyEvents();
            return links;
        } catch (PortException | RuntimeException e) {
            links.close();
            throw e;
        }
    }

    private synchronized void report(String event) {
        if (early == null) {
            events.accept(event);
        } else {
            early.add(event);
        }
    }

    private synchronized void reportEarlyEvents() {
        Objects.requireNonNull(early).forEach(events);
        early = null;
    }

    void forEach(BiConsumer<String, LivePort> action) {
        byPort.forEach(action);
    }

    void forEachLink(Consumer<LivePort> action) {
        bySpec.values().forEach(action);
    }

    /** Waits briefly for the old process's vhost-user front ends, since packets sent to them before that would be lost. */
    void awaitHandovers() {
        long start = System.nanoTime();
        for (LivePort link : bySpec.values()) {
            while (link instanceof LinuxPort port
                    && port.awaitsHandover()
                    && System.nanoTime() - start < HANDOVER_NANOS) {
                LockSupport.parkNanos(POLL_NANOS);
            }
        }
    }

    /**
     * Closes the ports in parallel, because each takes the kernel tens of milliseconds, and a new process may be
     * waiting.
     */
    void detach() {
        Executor ownThread = task -> new Thread(task, "millrace-detach").start();
        CompletableFuture.allOf(bySpec.values().stream()
                        .map(link -> CompletableFuture.runAsync(link::close, ownThread))
                        .toArray(CompletableFuture<?>[]::new))
                .join();
    }

    @Override
    public void close() {
        detach();
    }
}
