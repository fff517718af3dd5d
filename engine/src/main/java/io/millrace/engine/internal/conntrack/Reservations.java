package io.millrace.engine.internal.conntrack;

import static io.millrace.engine.internal.conntrack.Connections.NONE;

import io.millrace.engine.Address;
import io.millrace.engine.Endpoint;
import io.millrace.engine.NatPool;
import io.millrace.engine.internal.base.Quota;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.nat.Shortage;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Tuple;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The NAT ports and the room that one evaluation holds for a connection. A commit hands them over to the connection; otherwise
 * {@link #release} gives them back. In a dry run they are only foreseen.
 */
public final class Reservations {
    /** A port is free only when all its connections have ended, so one end may not be enough. */
    private static final int MAX_RECLAIMS = 1024;

    public final boolean dry;

    private final Conntrack conntrack;
    private final Mappings mappings;
    private final Evictor evictor;
    private final Shortage shortage = new Shortage();
    private final int[] leases = new int[Mappings.MAX_LEASES];
    private int leaseCount;
    private boolean reclaims = true;
    private boolean putOff;
    private final @Nullable Quota[] room = new Quota[3];
    private int roomCount;

    public Reservations(Conntrack conntrack, Mappings mappings, Evictor evictor, boolean dry) {
        this.conntrack = conntrack;
        this.mappings = mappings;
        this.evictor = evictor;
        this.dry = dry;
    }

    public long now() {
        return conntrack.clock.now;
    }

    /** For an evaluation that runs ahead of earlier packets, whose connections it must not end to free a NAT port. */
    public Reservations withoutReclaiming() {
        reclaims = false;
        return this;
    }

    /** Whether the last lease was refused where reclaiming might have helped, so that the evaluation means nothing. */
    public boolean isPutOff() {
        return putOff;
    }

    public boolean canLease() {
        return leaseCount < leases.length;
    }

    /**
     * Leases the mapping of a packet's source. Returns the lease, or one of {@link Mappings}' refusals.
     *
     * @param previous how its connection has been leaving, if it has one
     * @param saved the mappings that it had in another engine
     */
    public int lease(int portId, Tuple packet, NatPool pool, @Nullable Tuple previous, List<Endpoint> saved) {
        int lease = dry ? foresee(portId, packet, pool, previous) : take(portId, packet, pool, previous, saved);
        putOff = !reclaims && lease < 0;
        for (int i = 0; !dry && reclaims && lease < 0 && lease != Mappings.TAKEN && i < MAX_RECLAIMS; i++) {
            if (!evictor.freeNatPort(conntrack.newest(), shortage.set(lease, portId, packet, pool))) {
                break;
            }
            lease = take(portId, packet, pool, previous, saved);
        }
        if (lease >= 0) {
            leases[leaseCount++] = lease;
        }
        return lease;
    }

    /** The id of the port whose mapping anyone may reach at a packet's destination, or {@code NONE}. */
    public int ownerAt(Tuple packet) {
        return mappings.ownerAt(packet);
    }

    /**
     * Leases that mapping, if it is this port's and of the pool, and gives {@code inside} its endpoint as the source.
     */
    public boolean leaseAt(int portId, Tuple packet, NatPool pool, Tuple inside) {
        int lease = mappings.leaseAt(portId, packet, pool, inside, dry);
        if (lease >= 0) {
            leases[leaseCount++] = lease;
        }
        return lease >= 0;
    }

    /** Of the last lease. */
    public Address address() {
        return mappings.address(leases[leaseCount - 1]);
    }

    /** Of the last lease. */
    public int port() {
        return mappings.port(leases[leaseCount - 1]);
    }

    /**
     * Takes room on one or two ports and in the engine. Returns why there is none, or null.
     *
     * @param replaced in a dry run, a connection that would have ended by then; or {@code NONE}
     */
    public @Nullable DropReason takeRoom(
            Connections table, PortConfig first, @Nullable PortConfig peer, int replaced, boolean mayEvict) {
        if (!takeRoomOnPort(table, first, replaced, mayEvict)
                || (peer != null && !takeRoomOnPort(table, peer, replaced, mayEvict))) {
            return DropReason.PORT_LIMIT;
        }
        boolean fits = dry
                ? replaced != NONE || evictor.couldTakeRoomInTable(table, first.port)
                : evictor.takeRoomInTable(table, first.port, mayEvict) && hold(table.tables.open);
        return fits ? null : DropReason.TABLE_FULL;
    }

    /** For a record that replaces another, and so may go over the port's limit. */
    void forceRoom(@Nullable PortConfig config) {
        if (config != null && config.port.connections.take(Integer.MAX_VALUE)) {
            hold(config.port.connections);
        }
    }

    /** The {@code index}th lease, or {@code NONE}. */
    int lease(int index) {
        return index < leaseCount ? leases[index] : NONE;
    }

    void handOver() {
        leaseCount = roomCount = 0;
    }

    public void release() {
        putOff = false;
        while (leaseCount > 0) {
            int lease = leases[--leaseCount];
            mappings.release(dry ? NONE : lease);
        }
        while (roomCount > 0) {
            Objects.requireNonNull(room[--roomCount]).giveBack();
        }
    }

    private boolean takeRoomOnPort(Connections table, PortConfig config, int replaced, boolean mayEvict) {
        return dry
                ? evictor.couldTakeRoomOnPort(table, config, replaced)
                : evictor.takeRoomOnPort(table, config, mayEvict) && hold(config.port.connections);
    }

    private boolean hold(Quota quota) {
        if (room[roomCount] != quota) { // spares the collector's write barrier
            room[roomCount] = quota;
        }
        roomCount++;
        return true;
    }

    private int take(int portId, Tuple packet, NatPool pool, @Nullable Tuple previous, List<Endpoint> saved) {
        for (int i = 0; i < saved.size(); i++) {
            Endpoint had = saved.get((leaseCount + i) % saved.size()); // first the one that a layer in this place gave
            if (pool.permits(had.address(), had.port())) {
                return mappings.resume(portId, packet, pool, had.address(), had.port());
            }
        }
        return mappings.lease(portId, packet, pool, previous);
    }

    private int foresee(int portId, Tuple packet, NatPool pool, @Nullable Tuple previous) {
        int lease = mappings.foresee(portId, packet, pool, previous);
        int freed = lease >= 0
                ? NONE
                : evictor.leaseToBeFreed(conntrack.newest(), shortage.set(lease, portId, packet, pool));
        if (freed != NONE && lease == Mappings.OVER_SOURCE_LIMIT) { // the host may then have any port
            lease = mappings.foresee(portId, packet, pool.withPortsPerSource(NatPool.UNLIMITED), previous);
        }
        return lease >= 0 || freed == NONE ? lease : freed;
    }
}
