package io.millrace.engine.internal.nat;

import io.millrace.engine.Address;
import io.millrace.engine.NatPool;
import io.millrace.parser.internal.Tuple;
import java.util.function.LongSupplier;

/**
 * Chooses a free outside port for one worker: on the host's own address of the pool if it can, and the endpoint's own port
 * if it can.
 *
 * <p>A port that another host has used rests for two minutes, so that late packets do not reach a stranger (RFC 6888, REQ-8).
 * If every free port is resting, the one that has rested longest is chosen.
 */
final class PortChooser {
    /** Resting ports looked at before the best of them is taken. Nearly all are resting by then. */
    private static final int MAX_RESTING = 4096;

    /** Hosts count their ports upward, so those that rest lie in runs. An address is tried at so many places before it is scanned. */
    private static final int PROBES = 64;

    // The choice.
    Address address = OutsideAddress.UNUSED.address;
    int port;

    private final NatTable shared;
    private final LongSupplier clock;
    private final Mappings.Reserved reserved;

    /** Whether a free port was found and not taken, so that there may be others. */
    private boolean passedOver;

    private int resting;
    private int leastTicksLeft;

    PortChooser(NatTable shared, LongSupplier clock, Mappings.Reserved reserved) {
        this.shared = shared;
        this.clock = clock;
        this.reserved = reserved;
    }

    /** False if no port is free. Another worker may take the chosen one first. */
    boolean choose(Tuple inside, NatPool pool, long host) {
        resting = 0;
        passedOver = false;
        leastTicksLeft = Integer.MAX_VALUE;
        for (int attempt = 0; attempt < pool.size() && resting < MAX_RESTING / 2; attempt++) {
            if (probe(pool.addressFor(inside.srcHigh, inside.srcLow, attempt), inside, pool, host)) {
                return true;
            }
        }
        for (int attempt = 0; passedOver && attempt < pool.size(); attempt++) {
            if (scan(pool.addressFor(inside.srcHigh, inside.srcLow, attempt), inside.proto, pool, host)) {
                return true;
            }
        }
        return resting > 0;
    }

    void rest(Address outside, int proto, int outsidePort, long host) {
        shared.rest(keyOf(outside, proto, outsidePort), host, clock.getAsLong());
    }

    /** For how many ticks a port is still kept from this host. */
    int restLeft(Address outside, int proto, int outsidePort, long host) {
        long now = clock.getAsLong();
        long rest =
                shared.mayBeResting(now) ? shared.rests.find(keyOf(outside, proto, outsidePort), now) : RecentKeys.NONE;
        return RecentKeys.hasValue(rest, host) ? 0 : RecentKeys.ticksLeft(rest, now);
    }

    private boolean probe(Address candidate, Tuple inside, NatPool pool, long host) {
        OutsideAddress ports = shared.peek(candidate);
        int proto = inside.proto;
        int own = inside.srcPort;
        if (own >= pool.firstPort()
                && own <= pool.lastPort()
                && ports.isFree(proto, own)
                && offer(ports, candidate, proto, own, host)) {
            return true;
        }
        long hash = (inside.srcHigh * shared.secret + inside.srcLow << 16 ^ inside.srcLow >>> 48 ^ own) * shared.secret;
        int range = pool.lastPort() - pool.firstPort() + 1;
        for (int probe = 0; probe < Math.min(PROBES, range); probe++) {
            hash = (hash ^ hash >>> 29) * shared.secret;
            int start = pool.firstPort() + (int) ((hash >>> 32) * range >>> 32);
            int free = ports.firstFree(proto, start, pool.lastPort());
            free = free != OutsideAddress.NONE ? free : ports.firstFree(proto, pool.firstPort(), start - 1);
            if (free == OutsideAddress.NONE || offer(ports, candidate, proto, free, host)) {
                return free != OutsideAddress.NONE;
            }
            passedOver = true;
        }
        return false;
    }

    private boolean scan(Address candidate, int proto, NatPool pool, long host) {
        OutsideAddress ports = shared.peek(candidate);
        for (int free = ports.firstFree(proto, pool.firstPort(), pool.lastPort());
                free != OutsideAddress.NONE;
                free = ports.firstFree(proto, free + 1, pool.lastPort())) {
            if (offer(ports, candidate, proto, free, host)) {
                return true;
            }
        }
        return false;
    }

    /** Keeps a free port if it is the best so far, and returns whether the search is over. */
    private boolean offer(OutsideAddress ports, Address candidate, int proto, int free, long host) {
        if (ports.isInBlock(free, free) || reserved.isReserved(candidate, proto, free)) {
            return false;
        }
        int ticksLeft = restLeft(candidate, proto, free, host);
        if (ticksLeft < leastTicksLeft) {
            leastTicksLeft = ticksLeft;
            port = free;
            address = candidate;
        }
        return ticksLeft == 0 || ++resting >= MAX_RESTING;
    }

    /** Neighbouring ports fall in neighbouring sets, so that a search reads memory in order. */
    private long keyOf(Address outside, int proto, int outsidePort) {
        long hash = RecentKeys.mix(RecentKeys.mix(shared.secret + proto, outside.high()), outside.low());
        return hash + outsidePort + ((long) (outsidePort >> 8) << 56);
    }
}
