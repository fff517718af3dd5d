package io.millrace.fuzz.simulation;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Engine;
import io.millrace.engine.Worker;
import io.millrace.fuzz.simulation.Connection.Summary;
import io.millrace.fuzz.simulation.Reference.Ending;
import io.millrace.parser.Burst;
import io.millrace.vm.internal.Routines;
import java.util.ArrayList;
import java.util.List;

/** An engine with two workers, read in the reference's terms. One thread drives both, so that each has a stale cache. */
final class Subject implements AutoCloseable {
    static {
        Routines.compileEagerly(true);
    }

    final Engine engine;
    final List<Worker> workers;
    /** The ends that it has reported since this was last cleared. */
    final List<Ending> reported = new ArrayList<>();

    private final Burst polled = new Burst();

    Subject(Engine.Builder builder) {
        engine = builder.maxWorkers(3)
                .onConnectionEnd((connection, why) -> reported.add(new Ending(summaryOf(connection), why)))
                .build();
        workers = List.of(engine.newWorker(), engine.newWorker());
    }

    /** Polls until there is nothing left to do, and returns how many packets came back. */
    int settle(int first, long now) {
        int packets = 0;
        for (int turn = 0; turn < workers.size(); turn++) {
            while (workers.get(first ^ turn).poll(polled.clear(), now) > 0) {
                packets += polled.size();
            }
        }
        return packets;
    }

    List<Summary> connections(long now) {
        List<Summary> all = new ArrayList<>();
        for (var cursor = new ConnectionCursor(); !cursor.isDone(); ) {
            workers.get(0).walk(cursor, now, 50, connection -> all.add(summaryOf(connection)));
        }
        return all;
    }

    static Tuple tuple(int protocol, long source, int sourcePort, long destination, int destinationPort) {
        return protocol == Tuple.TCP || protocol == Tuple.UDP
                ? new Tuple(protocol, (int) source, sourcePort, (int) destination, destinationPort)
                : new Tuple(Tuple.ECHO, (int) source, sourcePort, (int) destination, 0);
    }

    @Override
    public void close() {
        engine.close();
    }

    private static Summary summaryOf(io.millrace.engine.Connection its) {
        return new Summary(
                tuple(its.protocol(), its.client(), its.server()),
                tuple(its.protocol(), its.translatedClient(), its.translatedServer()),
                its.clientPackets(),
                its.serverPackets(),
                its.lastSeenNanos(),
                its.tcpState());
    }

    private static Tuple tuple(int protocol, Endpoint from, Endpoint to) {
        return tuple(protocol, from.address().low(), from.port(), to.address().low(), to.port());
    }
}
