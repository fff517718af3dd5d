package io.millrace.engine.internal.judge;

import io.millrace.engine.Address;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.nat.NatPool;
import io.millrace.engine.internal.nat.Shortage;
import io.millrace.engine.internal.saved.SavedConnection;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.parser.internal.Tuple;
import org.jspecify.annotations.Nullable;

/** The NAT mappings that one ruling has leased. Every ruling ends in {@link #handOver} or {@link #release}. */
public final class Leases {
    /** Ends connections that stand in the way of a lease. */
    public interface Reclaimer {
        /** Ends connections that are over, or else a closed one that has such a port. False if there are none. */
        boolean freeNatPort(Shortage shortage);

        /** The lease of the closed connection that would be ended, or {@link ConnectionRecord#NONE}. */
        int leaseToBeFreed(Shortage shortage);
    }

    /** A port is free only when all its connections have ended, so one end may not be enough. */
    private static final int MAX_RECLAIMS = 1024;

    /** The saved connection that is being judged, which asks for the mappings that it had. */
    @Nullable
    SavedConnection resumed;

    private final Mappings mappings;
    private final int[] leases = new int[ConnectionRecord.MAX_LEASES];
    private final Shortage shortage = new Shortage();
    private @Nullable Reclaimer reclaimer;
    private int count;
    private boolean onlyForeseen;
    private boolean foundTaken;

    Leases(Mappings mappings) {
        this.mappings = mappings;
    }

    public void reclaimWith(Reclaimer evictor) {
        reclaimer = evictor;
    }

    public Address address(int lease) {
        return mappings.address(lease);
    }

    public int port(int lease) {
        return mappings.port(lease);
    }

    /** Whether another endpoint has a mapping that the connection last resumed asked for. */
    public boolean foundTaken() {
        return foundTaken;
    }

    public boolean areThoseOf(long connection) {
        for (int i = 0; i < leases.length; i++) {
            if (get(i) != ConnectionRecord.lease(connection, i)) {
                return false;
            }
        }
        return true;
    }

    /** They are the connection's only after {@link #handOver}. */
    public void writeTo(long connection) {
        for (int i = 0; i < leases.length; i++) {
            ConnectionRecord.setLease(connection, i, get(i));
        }
    }

    public void handOver() {
        count = 0;
    }

    public void release() {
        if (onlyForeseen) {
            count = 0;
        }
        while (count > 0) {
            mappings.release(leases[--count]);
        }
    }

    void resume(SavedConnection saved) {
        resumed = saved;
        foundTaken = false;
    }

    boolean isFull() {
        return count == leases.length;
    }

    /** A lease, or one of {@link Mappings}' refusals. */
    int take(int portId, Tuple packet, NatPool pool, @Nullable Tuple previous) {
        int lease = ask(portId, packet, pool, previous);
        for (int i = 0; lease < 0 && lease != Mappings.TAKEN && i < MAX_RECLAIMS && reclaimer != null; i++) {
            if (!reclaimer.freeNatPort(shortage.set(lease, portId, packet, pool))) {
                break;
            }
            lease = ask(portId, packet, pool, previous);
        }
        foundTaken |= lease == Mappings.TAKEN;
        return keep(lease, false);
    }

    /** What {@link #take} would give, without holding it. */
    int foresee(int portId, Tuple packet, NatPool pool, @Nullable Tuple previous) {
        int lease = mappings.foresee(portId, packet, pool, previous);
        if (lease < 0 && reclaimer != null) {
            int freed = reclaimer.leaseToBeFreed(shortage.set(lease, portId, packet, pool));
            if (freed != ConnectionRecord.NONE
                    && lease == Mappings.OVER_SOURCE_LIMIT) { // the host may then have any port
                lease = mappings.foresee(portId, packet, pool.withPortsPerSource(Integer.MAX_VALUE), previous);
            }
            lease = lease >= 0 || freed == ConnectionRecord.NONE ? lease : freed;
        }
        return keep(lease, true);
    }

    private int ask(int portId, Tuple packet, NatPool pool, @Nullable Tuple previous) {
        SavedConnection saved = resumed;
        for (int i = 0; saved != null && i < saved.leases; i++) {
            int turn = (count + i) % saved.leases; // first the one that a layer in this place gave
            if (pool.permits(saved.leaseAddresses[turn], saved.leasePorts[turn])) {
                return mappings.resume(portId, packet, pool, saved.leaseAddresses[turn], saved.leasePorts[turn]);
            }
        }
        return mappings.lease(portId, packet, pool, previous);
    }

    private int keep(int lease, boolean foreseen) {
        if (lease >= 0) {
            leases[count++] = lease;
            onlyForeseen = foreseen;
        }
        return lease;
    }

    private int get(int index) {
        return index < count ? leases[index] : ConnectionRecord.NONE;
    }
}
