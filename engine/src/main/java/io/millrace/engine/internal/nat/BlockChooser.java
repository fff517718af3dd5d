package io.millrace.engine.internal.nat;

import io.millrace.engine.Address;
import io.millrace.engine.NatPool;
import io.millrace.parser.internal.Tuple;
import org.jspecify.annotations.Nullable;

/**
 * Chooses a port within a block, and a free block for a host, for one worker. It takes nothing, and leaves its choice
 * in the {@link PortChooser}. A block that another host has had rests as a port does.
 */
final class BlockChooser {
    /** Stands for the protocol where a block is remembered as resting. */
    private static final int ANY_PROTOCOL = 0x100;
    /** Resting blocks looked at before the best of them is taken. */
    private static final int MAX_RESTING = 4096;

    private final NatTable shared;
    private final PortChooser choice;
    private final Mappings.Reserved reserved;
    private int resting;
    private int leastTicksLeft;

    BlockChooser(NatTable shared, PortChooser choice, Mappings.Reserved reserved) {
        this.shared = shared;
        this.choice = choice;
        this.reserved = reserved;
    }

    /** False if the block has no free port for the endpoint. */
    boolean chooseWithin(OutsideAddress ports, int first, int size, Tuple inside) {
        int port = freePort(ports, ports.address, first, size, inside);
        if (port != OutsideAddress.NONE) {
            choice.address = ports.address;
            choice.port = port;
        }
        return port != OutsideAddress.NONE;
    }

    /**
     * Chooses a port in a block that nobody has: on the host's address if it has one, and else on any. False if there
     * is none.
     */
    boolean chooseBlock(Tuple inside, NatPool pool, long host, @Nullable Address own) {
        resting = 0;
        leastTicksLeft = Integer.MAX_VALUE;
        for (int attempt = 0; attempt < (own == null ? pool.size() : 1); attempt++) {
            if (search(
                    own != null ? own : pool.addressFor(inside.srcHigh, inside.srcLow, attempt), inside, pool, host)) {
                return true;
            }
        }
        return resting > 0;
    }

    void rest(Address outside, int first, long host) {
        choice.rest(outside, ANY_PROTOCOL, first, host);
    }

    /** Keeps the best block of one address, and returns whether the search is over. */
    private boolean search(Address address, Tuple inside, NatPool pool, long host) {
        OutsideAddress ports = shared.peek(address);
        BlockMap taken = ports.blocks();
        int size = pool.blockPorts();
        long stamp = taken == null ? 0 : taken.stamp(pool.firstPort(), pool.lastPort(), size);
        if (taken != null && taken.isFull(stamp)) {
            return false;
        }
        int lowest = (pool.firstPort() + size - 1) / size;
        int count = (pool.lastPort() + 1) / size - lowest;
        int start = scatter(host, count);
        boolean full = true;
        for (int i = 0; i < count; i++) {
            int first = (lowest + (start + i) % count) * size;
            if (!ports.isInBlock(first, first + size - 1)) {
                full = false;
                if (offer(address, first, freePort(ports, address, first, size, inside), host)) {
                    return true;
                }
            }
        }
        if (full && taken != null) {
            taken.noteFull(stamp);
        }
        return false;
    }

    private boolean offer(Address address, int first, int port, long host) {
        if (port == OutsideAddress.NONE) {
            return false;
        }
        int ticksLeft = choice.restLeft(address, ANY_PROTOCOL, first, host);
        if (ticksLeft < leastTicksLeft) {
            leastTicksLeft = ticksLeft;
            choice.address = address;
            choice.port = port;
        }
        return ticksLeft == 0 || ++resting >= MAX_RESTING;
    }

    /** The endpoint's own port if it can, and else one that is hard to guess (RFC 6056). */
    private int freePort(OutsideAddress ports, Address address, int first, int size, Tuple inside) {
        int last = first + size - 1;
        int own = inside.srcPort;
        int start = own >= first && own <= last ? own : first + scatter(inside.srcLow << 16 | own, size);
        int port = firstUsable(ports, address, inside.proto, start, last);
        return port != OutsideAddress.NONE ? port : firstUsable(ports, address, inside.proto, first, start - 1);
    }

    private int firstUsable(OutsideAddress ports, Address address, int proto, int from, int to) {
        int port = ports.firstFree(proto, from, to);
        while (port != OutsideAddress.NONE && reserved.isReserved(address, proto, port)) {
            port = ports.firstFree(proto, port + 1, to);
        }
        return port;
    }

    private int scatter(long value, int bound) {
        return (int) ((RecentKeys.mix(shared.secret, value) >>> 32) * bound >>> 32);
    }
}
