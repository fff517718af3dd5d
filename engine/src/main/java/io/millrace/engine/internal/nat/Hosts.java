package io.millrace.engine.internal.nat;

import static io.millrace.engine.internal.nat.References.AGAIN;
import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.Address;
import io.millrace.engine.NatPool;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Tuple;
import org.jspecify.annotations.Nullable;

/**
 * One worker's access to what inside hosts hold: their counts of mappings, and their blocks of ports. A mapping's
 * <i>source</i> is one reference to its host's record; or one to its block's, together with one to its host's.
 *
 * <p>A host's blocks have numbered places, and a new one takes the lowest that is vacant. So of two workers that each
 * find a first block for a host, one loses the insert and tries again, and the host keeps to one address.
 */
final class Hosts {
    private static final int MAX_PLACES = 1 << 16;
    private static final int NO_PORT = Integer.MIN_VALUE;

    private final NatTable shared;
    private final References records;
    private final PortChooser choice;
    private final BlockChooser chooser;
    private final @Nullable BlockListener listener;
    private final Scratch scratch = new Scratch(MappingRecord.MAX_KEY_WORDS * Long.BYTES);
    private final long key = scratch.address;
    private final Tuple holder = new Tuple();

    Hosts(
            NatTable shared,
            int thread,
            PortChooser choice,
            Mappings.Reserved reserved,
            @Nullable BlockListener listener) {
        this.shared = shared;
        this.choice = choice;
        this.listener = listener;
        records = shared.counts(thread);
        chooser = new BlockChooser(shared, choice, reserved);
    }

    /** Adds one to a host's count. Returns its record's id, or a negative code. */
    int count(int owner, Tuple inside, int limit) {
        MappingRecord.writeCountKey(key, owner, inside);
        Table newest = records.table();
        int found = records.find(key);
        int host = found == NONE ? records.insert(key, 0, NONE) : records.share(found, limit);
        if (host >= 0
                && records.table() != newest) { // the engine has grown, and two tiers' inserts do not see each other
            release(host);
            return AGAIN;
        }
        return host;
    }

    /** How many mappings a host has that are counted. */
    int mappings(int owner, Tuple inside) {
        int host = find(owner, inside);
        return host == NONE ? 0 : MappingRecord.references(records.record(host));
    }

    /** Whether {@link #enterBlock} would find a port, which is then the choice. It takes nothing. */
    boolean foreseeBlock(int owner, Tuple inside, NatPool pool) {
        int host = find(owner, inside);
        int places = host == NONE ? 0 : MappingRecord.places(records.record(host));
        return choose(owner, inside, pool, places) != NO_PORT;
    }

    /**
     * Chooses a free port in one of a counted host's blocks, or in a new one. Returns a reference to that block, which
     * then stands for the count too; or a negative code.
     */
    int enterBlock(int host, int owner, Tuple inside, NatPool pool) {
        int found = choose(owner, inside, pool, MappingRecord.places(records.record(host)));
        if (found == NO_PORT) {
            return Mappings.EXHAUSTED;
        }
        return found >= 0
                ? records.share(found, Integer.MAX_VALUE)
                : open(host, owner, inside, ~found, choice.address, choice.port, pool.blockPorts());
    }

    /**
     * As {@link #enterBlock}, for the block that has a given port. It fails if that is another host's, or not in the
     * pool.
     */
    int enterBlockOf(int host, int owner, Tuple inside, NatPool pool, Address address, int port) {
        int size = pool.blockPorts();
        int first = port - port % size;
        int places = MappingRecord.places(records.record(host));
        int vacant = places;
        for (int place = places - 1; place >= 0; place--) {
            int block = findBlock(owner, inside, place, size);
            if (block == NONE) {
                vacant = place;
            } else if (firstPortOf(block) == first && addressOf(block).address.equals(address)) {
                return records.share(block, Integer.MAX_VALUE);
            }
        }
        return permits(pool, address, first) && !shared.peek(address).isInBlock(first, first + size - 1)
                ? open(host, owner, inside, vacant, address, port, size)
                : Mappings.TAKEN;
    }

    /** Gives back a mapping's source. */
    void release(int source) {
        int host = source;
        if (MappingRecord.isBlock(records.record(source))) {
            host = records.source(source);
            leaveBlock(source);
        }
        if (records.drop(host)) {
            records.free(host);
        }
    }

    private void leaveBlock(int block) {
        if (records.drop(block)) {
            OutsideAddress outside = addressOf(block);
            int first = firstPortOf(block);
            int last = first + MappingRecord.blockPorts(records.record(block)) - 1;
            records.copyKey(block, key);
            chooser.rest(outside.address, first, MappingRecord.host(key));
            report(false, outside, first, last);
            shared.freeBlock(outside, first, last);
            records.free(block);
        }
    }

    void releaseHazards() {
        records.releaseHazards();
    }

    /**
     * Leaves a port in the choice. Returns the protected id of the host's block that has it, or the complement of the
     * place for a new block; or {@link #NO_PORT} if there is no port. The latest block comes first, since it most
     * likely has room.
     */
    private int choose(int owner, Tuple inside, NatPool pool, int places) {
        int size = pool.blockPorts();
        int vacant = places;
        Address own = null;
        for (int place = places - 1; place >= 0; place--) {
            int block = findBlock(owner, inside, place, size);
            if (block == NONE) {
                vacant = place;
            } else if (permits(pool, addressOf(block).address, firstPortOf(block))) {
                own = addressOf(block).address;
                if (chooser.chooseWithin(addressOf(block), firstPortOf(block), size, inside)) {
                    return block;
                }
            }
        }
        MappingRecord.writeCountKey(key, owner, inside);
        return vacant < MAX_PLACES && chooser.chooseBlock(inside, pool, MappingRecord.host(key), own)
                ? ~vacant
                : NO_PORT;
    }

    private int open(int host, int owner, Tuple inside, int place, Address address, int port, int size) {
        int first = port - port % size;
        int last = first + size - 1;
        OutsideAddress outside = shared.takeBlock(address, first, last);
        if (outside == null) {
            return AGAIN;
        }
        MappingRecord.raisePlaces(records.record(host), place + 1); // first, so that no search misses the block
        MappingRecord.writeBlockKey(key, owner, inside, place, size);
        int block = records.insert(key, MappingRecord.outside(outside.id, first), host);
        if (block < 0) {
            shared.freeBlock(outside, first, last);
        } else {
            report(true, outside, first, last);
        }
        return block;
    }

    /** For the block whose key was last written. */
    private void report(boolean taken, OutsideAddress outside, int first, int last) {
        if (listener != null) {
            listener.changed(
                    taken,
                    MappingRecord.owner(key),
                    MappingRecord.readInside(key, holder),
                    outside.address,
                    first,
                    last);
        }
    }

    private int find(int owner, Tuple inside) {
        MappingRecord.writeCountKey(key, owner, inside);
        return records.find(key);
    }

    private int findBlock(int owner, Tuple inside, int place, int size) {
        MappingRecord.writeBlockKey(key, owner, inside, place, size);
        return records.find(key);
    }

    private OutsideAddress addressOf(int block) {
        return shared.outside(MappingRecord.outsideAddressId(records.record(block)));
    }

    private int firstPortOf(int block) {
        return MappingRecord.outsidePort(records.record(block));
    }

    private static boolean permits(NatPool pool, Address address, int first) {
        return pool.permits(address, first) && first + pool.blockPorts() - 1 <= pool.lastPort();
    }
}
