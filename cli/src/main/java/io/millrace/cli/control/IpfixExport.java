package io.millrace.cli.control;

import io.millrace.cli.CommandException;
import io.millrace.cli.IpfixOptions;
import io.millrace.cli.handlers.ManagedEngine;
import io.millrace.engine.Metric;
import io.millrace.ipfix.IpfixExporter;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;

/** Writes {@code run --ipfix}. */
final class IpfixExport implements Export {
    private final IpfixExporter exporter;

    IpfixExport(IpfixOptions.Prepared flags, ManagedEngine managed, Consumer<String> log) throws CommandException {
        try {
            exporter = flags.builder()
                    .clock(managed::now)
                    .onError(failure -> log.accept("%s: %s; forwarding goes on, and so does --ipfix"
                            .formatted(flags.name().text(), Messages.reason(failure))))
                    .open(managed.engine(), flags.destination());
        } catch (IOException e) {
            throw new CommandException(flags.name(), e);
        }
    }

    @Override
    public void start() {
        exporter.start();
    }

    @Override
    public void pause() {
        exporter.pause();
    }

    @Override
    public void resume() {
        exporter.resume();
    }

    /** No worker ends anything after a handover. The last counts wait for the close, so the links are let go first. */
    @Override
    public void handedOver() {}

    @Override
    public void close(boolean connectionsEnd) {
        try (exporter) {
            if (!connectionsEnd) {
                exporter.pause();
            }
        }
    }

    @Override
    public List<Metric> metrics() {
        return exporter.metrics();
    }
}
