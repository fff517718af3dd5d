package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.saved.SavedConnection.REPLY;
import static io.millrace.engine.internal.saved.SavedConnection.REQUEST;

import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.saved.SavedConnection;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;

/** Turns a protected connection back into values. */
final class Saver {
    /** An envelope is written in nanoseconds, so these fail only beside a worker that is paused half way. */
    private static final int MAX_ATTEMPTS = 1 << 20;

    private final Lane lane;
    private final Scratch key = new Scratch(Keys.MAX_WORDS * Long.BYTES);
    private final TupleStack reply = new TupleStack();

    Saver(Lane lane) {
        this.lane = lane;
    }

    /** Its first packet, whose envelope is then the one loaded. Returns its ingress, or -1 if the envelope is changing. */
    int readRequest(long connection, TupleStack request) {
        int slot = ConnectionRecord.flow(connection, false);
        FlowRecord.copyKey(lane.flows, slot, key.address);
        request.readKey(key.address);
        if (!lane.envelopes.restore(slot, request)) {
            return -1;
        }
        Keys.restoreUnkeyed(ConnectionRecord.unkeyed(connection), request.groups, request.depth);
        return Keys.ingress(Memory.getLong(key.address));
    }

    /** The innermost group as its requests have been leaving. */
    Tuple readLeaving(long connection) {
        FlowRecord.copyKey(lane.flows, ConnectionRecord.flow(connection, true), key.address);
        reply.readKey(key.address);
        reply.reverse();
        return reply.innermost();
    }

    /** As {@link #readRequest}, for a thread that is off the packet path and may wait. */
    int awaitRequest(long connection, TupleStack request) {
        int ingress = readRequest(connection, request);
        for (int attempt = 0; ingress < 0 && attempt < MAX_ATTEMPTS; attempt++) {
            Thread.onSpinWait();
            ingress = readRequest(connection, request);
        }
        return ingress;
    }

    /** False if it has ended meanwhile. */
    boolean save(int index, SavedConnection saved) {
        long connection = lane.connections.records.at(index);
        int ingress = awaitRequest(connection, saved.request);
        if (ingress < 0) {
            return false;
        }
        saved.request.innermost().srcMac = ConnectionRecord.senderMac(connection, false);
        saved.request.innermost().dstMac = ConnectionRecord.senderMac(connection, true);
        saved.leaving.copyValues(readLeaving(connection));
        saved.ingress = name(ingress & ~Plan.TURNED);
        saved.turned = (ingress & Plan.TURNED) != 0;
        saved.port = name(ConnectionRecord.port(connection));
        int peer = ConnectionRecord.peerPort(connection);
        saved.peer = peer == ConnectionRecord.NONE ? null : name(peer);
        saved.installed = lane.connections.installedLayer(index) != null;
        saveTraffic(connection, saved);
        return saveLeases(connection, saved);
    }

    private void saveTraffic(long connection, SavedConnection saved) {
        saved.created = ConnectionRecord.created(connection);
        for (int direction = REQUEST; direction <= REPLY; direction++) {
            long flow = lane.connections.flow(connection, direction == REPLY);
            saved.lastSeen[direction] = FlowRecord.lastSeen(flow);
            saved.packets[direction] =
                    ConnectionRecord.packets(connection, direction == REPLY) + FlowRecord.packets(flow);
            saved.bytes[direction] = ConnectionRecord.bytes(connection, direction == REPLY) + FlowRecord.bytes(flow);
        }
        saved.tcp.readFrom(
                ConnectionRecord.tcp(connection),
                FlowRecord.tcpSide(lane.connections.flow(connection, false)),
                FlowRecord.tcpSide(lane.connections.flow(connection, true)));
    }

    /** The connection's hazard does not cover its mappings, which go the moment that it ends. */
    private boolean saveLeases(long connection, SavedConnection saved) {
        for (saved.leases = 0; saved.leases < ConnectionRecord.MAX_LEASES; saved.leases++) {
            int lease = ConnectionRecord.lease(connection, saved.leases);
            if (lease == ConnectionRecord.NONE) {
                break;
            }
            if (!lane.mappings.protect(lease, connection)) {
                return false;
            }
            saved.leaseAddresses[saved.leases] = lane.mappings.address(lease);
            saved.leasePorts[saved.leases] = lane.mappings.port(lease);
        }
        return true;
    }

    private String name(int portId) {
        return lane.core.ports.require(portId).name();
    }
}
