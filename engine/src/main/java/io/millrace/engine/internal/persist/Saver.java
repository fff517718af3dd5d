package io.millrace.engine.internal.persist;

import static io.millrace.engine.internal.persist.SavedConnection.REPLY;
import static io.millrace.engine.internal.persist.SavedConnection.REQUEST;

import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Counts;
import io.millrace.engine.internal.conntrack.Extras;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.port.Ports;
import io.millrace.parser.internal.TupleStack;
import java.util.function.LongSupplier;

/** Turns a protected connection back into values. */
final class Saver {
    /** Outer headers are written in nanoseconds, so these fail only beside a worker that is suspended half way. */
    private static final int MAX_ATTEMPTS = 1 << 20;

    private final LongSupplier busyUntil;
    private final Ports ports;
    private final Mappings mappings;
    private final TupleStack leaving = new TupleStack();

    /** No connection is saved as idle since before {@code busyUntil}. */
    Saver(Ports ports, Mappings mappings, LongSupplier busyUntil) {
        this.busyUntil = busyUntil;
        this.ports = ports;
        this.mappings = mappings;
    }

    /** False if it has ended meanwhile. */
    boolean save(Connections table, int index, SavedConnection saved) {
        long connection = table.record(index);
        int ingress = table.readRequest(index, saved.request);
        for (int attempt = 0; ingress < 0 && attempt < MAX_ATTEMPTS; attempt++) {
            Thread.onSpinWait();
            ingress = table.readRequest(index, saved.request);
        }
        if (ingress < 0) {
            return false;
        }
        saved.request.innermost().srcMac = ConnectionRecord.senderMac(connection, false);
        saved.request.innermost().dstMac = ConnectionRecord.senderMac(connection, true);
        saved.leaving.copyValues(table.readKey(connection, true, leaving).innermost());
        saved.ingress = ports.require(ingress & ~Plan.HAIRPIN).name();
        saved.hairpinned = (ingress & Plan.HAIRPIN) != 0;
        saved.port = ports.require(ConnectionRecord.port(connection)).name();
        int peer = ConnectionRecord.peerPort(connection);
        saved.peer = peer == ConnectionRecord.NONE ? null : ports.require(peer).name();
        saved.installed = table.shared.installedLayer(index) != null;
        saved.userData = table.extras.get(index, Extras.USER_DATA);
        saveTraffic(table, connection, saved);
        long busy = busyUntil.getAsLong();
        if (saved.lastSeen() < busy) {
            saved.lastSeen[REQUEST] = busy;
        }
        return saveLeases(connection, saved);
    }

    private static void saveTraffic(Connections table, long connection, SavedConnection saved) {
        saved.created = ConnectionRecord.created(connection);
        for (int direction = REQUEST; direction <= REPLY; direction++) {
            boolean reply = direction == REPLY;
            saved.lastSeen[direction] = FlowRecord.lastSeen(table.flow(connection, reply));
            saved.packets[direction] = Counts.get(table, connection, reply, Counts.PACKETS);
            saved.bytes[direction] = Counts.get(table, connection, reply, Counts.FRAME_BYTES);
            saved.ipBytes[direction] = Counts.get(table, connection, reply, Counts.IP_BYTES);
            saved.tcpFlags[direction] = ConnectionRecord.tcpFlags(connection, reply);
        }
        saved.tcp.readFrom(
                ConnectionRecord.tcp(connection),
                FlowRecord.tcpSide(table.flow(connection, false)),
                FlowRecord.tcpSide(table.flow(connection, true)));
    }

    /** The connection's hazard does not cover its mappings, which go the moment that it ends. */
    private boolean saveLeases(long connection, SavedConnection saved) {
        for (saved.leases = 0; saved.leases < Mappings.MAX_LEASES; saved.leases++) {
            int lease = ConnectionRecord.lease(connection, saved.leases);
            if (lease == ConnectionRecord.NONE) {
                break;
            }
            mappings.protect(lease);
            if (!ConnectionRecord.isAlive(connection)) {
                return false;
            }
            saved.leaseAddresses[saved.leases] = mappings.address(lease);
            saved.leasePorts[saved.leases] = mappings.port(lease);
        }
        return true;
    }
}
