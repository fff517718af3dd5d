package io.millrace.cli.control;

import io.millrace.cli.CommandException;
import io.millrace.cli.handlers.ManagedEngine;
import io.millrace.engine.Metric;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/**
 * The exports that the flags ask for. They listen to the engine from before it is built, and the {@link ManagementPlane}
 * then opens them and tells them what the process is doing.
 */
public final class Exports {
    /** The IPFIX exporter takes one of the engine's workers. */
    static final int WORKERS = 1;

    interface Opener {
        Export open(ManagedEngine managed, Consumer<String> log) throws CommandException;
    }

    private final List<Opener> openers;
    private final List<Export> open = new CopyOnWriteArrayList<>();
    private boolean forwarding;
    private boolean active = true;
    private boolean started;
    private boolean closed;
    private volatile boolean persistent;
    private volatile boolean handedOver;

    Exports(List<Opener> openers) {
        this.openers = List.copyOf(openers);
    }

    void open(ManagedEngine managed, Consumer<String> log) throws CommandException {
        for (Opener opener : openers) {
            open.add(opener.open(managed, log));
        }
    }

    synchronized void forwarding() {
        forwarding = true;
        startIfDue();
    }

    synchronized void setActive(boolean wanted) {
        if (wanted != active && !closed && !handedOver) {
            active = wanted;
            open.forEach(wanted ? Export::resume : Export::pause);
            startIfDue();
        }
    }

    void keepingState() {
        persistent = true;
    }

    void handedOver() {
        handedOver = true;
        open.forEach(Export::handedOver);
    }

    List<Metric> metrics() {
        return open.stream().flatMap(export -> export.metrics().stream()).toList();
    }

    /** A process that never forwarded ends no connection, since those that it has loaded are not its own. */
    synchronized void close() {
        if (!closed) {
            closed = true;
            open.forEach(export -> export.close(started && !persistent && !handedOver));
        }
    }

    private void startIfDue() {
        if (forwarding && active && !started && !closed) {
            started = true;
            open.forEach(Export::start);
        }
    }
}
