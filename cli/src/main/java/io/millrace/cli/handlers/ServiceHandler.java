package io.millrace.cli.handlers;

import static java.util.stream.Collectors.joining;

import io.millrace.cli.CommandException;
import io.millrace.cli.report.Formats;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.engine.Engine;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.util.concurrent.Semaphore;

/**
 * Handles {@code millrace service}: turning the fast path on or off, growing the table, and dumping the engine's state.
 */
final class ServiceHandler {
    private final Engine engine;
    private final Semaphore growing = new Semaphore(1);

    ServiceHandler(ManagedEngine managed) {
        engine = managed.engine();
    }

    void setFastPath(Request request, Reply reply) throws IOException {
        engine.setFastPath(request.has("on"));
        reply.print(
                request.has("on")
                        ? "the fast path is on\n"
                        : "the fast path is off: every packet takes the slow path\n");
    }

    void grow(Request request, Reply reply) throws IOException {
        if (!growing.tryAcquire()) {
            throw new CommandException("the table is already growing; try again when that is done");
        }
        int before = engine.maxConnections();
        try {
            engine.grow(request.number("the new size", before, 1 << 28)
                    .orElseThrow()
                    .intValue());
        } catch (IllegalStateException e) {
            throw new CommandException(e.getMessage() + "; the table is as it was", e);
        } finally {
            growing.release();
        }
        reply.print("the table has room for %s, and had for %s\n"
                .formatted(Formats.count(engine.maxConnections(), "connection"), Formats.number(before)));
    }

    void dump(Request request, Reply reply) throws IOException {
        reply.print(engine.dump().lines().map(Messages::printable).collect(joining("\n", "", "\n")));
    }
}
