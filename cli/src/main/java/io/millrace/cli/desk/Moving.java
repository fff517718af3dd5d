package io.millrace.cli.desk;

import io.millrace.cli.CommandException;
import io.millrace.cli.UsageException;
import io.millrace.cli.report.Figures;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.engine.Port;
import io.millrace.store.Migration;
import io.millrace.store.StateException;
import java.io.IOException;
import java.util.concurrent.Semaphore;

/** Exports and imports a port's connections. Two streams can be under way, so that one may be piped into the other. */
final class Moving {
    static final int STREAMS = 2;

    private final Subject subject;
    private final Semaphore slot = new Semaphore(STREAMS);

    Moving(Subject subject) {
        this.subject = subject;
    }

    void export(Request request, Reply reply) throws IOException {
        Port port = begin(request);
        try {
            long exported = Migration.exportPort(subject.engine(), port, reply.out(), subject.now());
            reply.note("exported " + Figures.count(exported, "connection"));
        } finally {
            slot.release();
        }
    }

    void admit(Request request, Reply reply) throws IOException {
        Port port = begin(request);
        try {
            reply.print(Migration.importPort(subject.engine(), port, request.upload(), subject.now()) + "\n");
        } catch (StateException e) {
            throw new CommandException(request.value("name").orElseThrow() + ": " + e.getMessage(), e);
        } finally {
            slot.release();
        }
    }

    private Port begin(Request request) throws CommandException {
        Port port = subject.port("PORT", request.value("port").orElseThrow());
        if (port.name().equals(subject.policy().uplink())) {
            throw new UsageException(
                    "\"" + port.name() + "\" is the uplink; a connection belongs to a port with a policy");
        }
        if (!slot.tryAcquire()) {
            throw new CommandException("two exports or imports are under way; try again when one is done");
        }
        return port;
    }
}
