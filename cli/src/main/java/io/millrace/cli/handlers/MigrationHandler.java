package io.millrace.cli.handlers;

import io.millrace.cli.CommandException;
import io.millrace.cli.UsageException;
import io.millrace.cli.report.Formats;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.cli.socket.StalledClients;
import io.millrace.engine.Port;
import io.millrace.store.Migration;
import io.millrace.store.Restoration;
import io.millrace.store.StateException;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Exports and imports a port's connections. Each transfer takes a worker. Two may run at once, so that an export can be
 * piped into an import. If both slots are taken, a stalled transfer is disconnected to make room.
 */
final class MigrationHandler {
    static final int STREAMS = 2;

    private static final long SLOT_WAIT_MILLIS = 250;
    /** Enough attempts for a transfer that has only just stopped to count as stalled. */
    private static final int SLOT_ATTEMPTS = 8;

    private final ManagedEngine managed;
    private final Set<Reply> streams = ConcurrentHashMap.newKeySet();
    private final Semaphore slot = new Semaphore(STREAMS);

    MigrationHandler(ManagedEngine managed) {
        this.managed = managed;
    }

    void exportConnections(Request request, Reply reply) throws IOException {
        Port port = begin(request, reply);
        try {
            long exported = Migration.exportPort(managed.engine(), port, reply.out(), managed.now());
            reply.note("exported " + Formats.count(exported, "connection"));
        } finally {
            end(reply);
        }
    }

    void importConnections(Request request, Reply reply) throws IOException {
        String name = request.value("name").orElseThrow();
        Port port = begin(request, reply);
        try {
            Restoration taken = Migration.importPort(managed.engine(), port, request.upload(), managed.now());
            if (!taken.refused().isEmpty()) {
                throw new CommandException(name + ": " + taken);
            }
            reply.print(taken + "\n");
        } catch (StateException e) {
            throw new CommandException(name + ": " + e.getMessage(), e);
        } finally {
            end(reply);
        }
    }

    private Port begin(Request request, Reply reply) throws CommandException {
        Port port = managed.port("PORT", request.value("port").orElseThrow());
        if (port.name().equals(managed.policy().uplink())) {
            throw new UsageException(
                    "\"" + port.name() + "\" is the uplink; a connection belongs to a port with a policy");
        }
        if (!awaitSlot()) {
            throw new CommandException("two exports or imports are under way; try again when one is done");
        }
        streams.add(reply);
        return port;
    }

    private boolean awaitSlot() {
        try {
            boolean madeRoom = false;
            for (int attempt = 0; attempt < SLOT_ATTEMPTS; attempt++) {
                if (slot.tryAcquire(SLOT_WAIT_MILLIS, TimeUnit.MILLISECONDS)) {
                    return true;
                }
                madeRoom = madeRoom
                        || StalledClients.disconnectLongestStalled(streams)
                                .map(streams::remove)
                                .orElse(false);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return false;
    }

    private void end(Reply reply) {
        streams.remove(reply);
        slot.release();
    }
}
