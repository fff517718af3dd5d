package io.millrace.engine.internal.nat;

import static io.millrace.engine.internal.nat.References.AGAIN;
import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.Address;
import io.millrace.engine.NatPool;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One worker's access to NAT mappings. An inside endpoint keeps one outside address and port for every destination (RFC
 * 4787, REQ-1), shares it with no other (REQ-3), and loses it with its last connection. A lease is one counted
 * reference, named by the mapping's slot.
 *
 * <p>An endpoint needs a second mapping when a pool does not permit its first: under two NAT layers, or while old
 * connections outlast a change of pool. These are numbered variants of one key.
 */
public final class Mappings {
    /** The most leases that one connection holds. */
    public static final int MAX_LEASES = 2;

    public static final int EXHAUSTED = -1;
    public static final int OVER_SOURCE_LIMIT = -2;

    /** Another endpoint has the mapping that was asked for. */
    public static final int TAKEN = -4;

    /** Stands for a mapping that {@link #foresee} found would be made. */
    private static final int FORESEEN = Integer.MAX_VALUE;

    private static final int MAX_VARIANTS = 16;
    private static final int MAX_ATTEMPTS = 16;

    /** The outside ports that something else answers on, and that are never leased. */
    public interface Reserved {
        boolean isReserved(Address address, int proto, int port);
    }

    private final NatTable shared;
    private final int thread;
    private final References mappings;
    private final Reserved reserved;
    private final PortChooser chooser;
    private final Scratch scratch = new Scratch(MappingRecord.MAX_KEY_WORDS * Long.BYTES);
    private final long key = scratch.address;
    private final Tuple wanted = new Tuple();
    private final @Nullable BlockListener listener;
    // Few engines need these, so each is made at its first use.
    private @Nullable Hosts hosts;
    private @Nullable OutsideIndex index;

    private @Nullable NatPool lastPool;
    private boolean foreseeing;
    private long blocksMissed;

    public Mappings(
            NatTable shared, int thread, LongSupplier clock, Reserved reserved, @Nullable BlockListener listener) {
        this.listener = listener;
        this.reserved = reserved;
        chooser = new PortChooser(shared, clock, reserved);
        this.shared = shared;
        this.thread = thread;
        mappings = shared.mappings(thread);
    }

    /**
     * A lease on the mapping of a packet's source, or {@link #EXHAUSTED} or {@link #OVER_SOURCE_LIMIT}.
     *
     * @param previous how its connection has been leaving, if it has one; that mapping comes before the endpoint's others
     */
    public int lease(int owner, Tuple inside, NatPool pool, @Nullable Tuple previous) {
        if (lastPool != pool) { // spares the collector's write barrier
            lastPool = pool;
        }
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            Table newest = mappings.table();
            int kept = previous == null ? NONE : findUsed(owner, inside, pool, previous);
            int lease = kept == NONE ? tryLease(owner, inside, pool) : mappings.share(kept, Integer.MAX_VALUE);
            if (lease >= 0 && mappings.table() != newest) {
                release(lease); // the engine has grown, and inserts into two tiers do not see each other
            } else if (lease != AGAIN) {
                return complete(lease, owner, inside, pool);
            }
        }
        return EXHAUSTED;
    }

    /** What {@link #lease} would give, with nothing taken. The result can be read until the next call, and is not released. */
    public int foresee(int owner, Tuple inside, NatPool pool, @Nullable Tuple previous) {
        int kept = previous == null ? NONE : findUsed(owner, inside, pool, previous);
        foreseeing = true;
        try {
            return kept == NONE ? tryLease(owner, inside, pool) : kept;
        } finally {
            foreseeing = false;
        }
    }

    /** A lease on this very mapping, which the pool permits, even over the source's limit; or a negative code. */
    public int resume(int owner, Tuple inside, NatPool pool, Address address, int port) {
        wanted.srcHigh = address.high();
        wanted.srcLow = address.low();
        wanted.srcPort = port;
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            int kept = findUsed(owner, inside, pool, wanted);
            int lease = kept == NONE
                    ? recreate(owner, inside, pool, address, port)
                    : mappings.share(kept, Integer.MAX_VALUE);
            if (lease != AGAIN) {
                return complete(lease, owner, inside, pool);
            }
        }
        return EXHAUSTED;
    }

    /** How many mappings {@link #resume} has had to leave outside any block. */
    public long blocksMissed() {
        return blocksMissed;
    }

    /** The id of the port whose mapping anyone may reach at a packet's destination, or {@code NONE}. */
    public int ownerAt(Tuple packet) {
        int slot = findAt(packet);
        return slot == NONE ? NONE : MappingRecord.owner(mappings.record(slot));
    }

    /**
     * A lease on the owner's mapping that anyone may reach at a packet's destination, or {@code NONE}.
     *
     * @param inside gets the mapping's inside endpoint as its source
     * @param dry whether to take nothing, as {@link #foresee} does
     */
    public int leaseAt(int owner, Tuple packet, NatPool pool, Tuple inside, boolean dry) {
        int slot = findAt(packet);
        if (slot == NONE
                || MappingRecord.owner(mappings.record(slot)) != owner
                || !pool.permits(address(slot), port(slot))) {
            return NONE;
        }
        mappings.copyKey(slot, key);
        if (MappingRecord.readInside(key, inside).vlans != packet.vlans || inside.ipVersion != packet.ipVersion) {
            return NONE;
        }
        return dry ? slot : Math.max(NONE, mappings.share(slot, Integer.MAX_VALUE));
    }

    private int findAt(Tuple packet) {
        int slot = shared.hasIndex() && Wire.hasPorts(packet.proto) && !packet.isTunnel() ? index().find(packet) : NONE;
        return slot == NONE || reserved.isReserved(address(slot), packet.proto, packet.dstPort) ? NONE : slot;
    }

    /** Makes a lease safe to read until the next call, if its connection is still alive when the caller next checks. */
    public void protect(int lease) {
        mappings.protect(lease);
    }

    public Address address(int lease) {
        return lease == FORESEEN
                ? chooser.address
                : shared.outside(MappingRecord.outsideAddressId(mappings.record(lease))).address;
    }

    public int port(int lease) {
        return lease == FORESEEN ? chooser.port : MappingRecord.outsidePort(mappings.record(lease));
    }

    /** Needs no hazard: the reference itself keeps the record. */
    public void release(int lease) {
        if (lease != NONE && mappings.drop(lease)) {
            long record = mappings.record(lease);
            int source = mappings.source(lease);
            OutsideAddress outside = shared.outside(MappingRecord.outsideAddressId(record));
            if (outside.indexed) {
                index().remove(outside.address, MappingRecord.proto(record), port(lease));
            }
            shared.free(outside, MappingRecord.proto(record), port(lease));
            mappings.free(lease);
            uncount(source);
        }
    }

    /** Keeps a lease's port from other hosts for a while after it is released. The caller still holds it. */
    public void rest(int lease) {
        chooser.rest(address(lease), MappingRecord.proto(mappings.record(lease)), port(lease), hostOf(lease));
    }

    /** Whether the end of a lease would help. It needs no hazard, and without one the answer is only a guess. */
    public boolean relieves(int lease, Shortage shortage) {
        if (!mappings.isId(lease)) {
            return false;
        }
        return shortage.ofHost
                ? MappingRecord.hasSource(mappings.record(lease))
                        && hostOf(lease) == hostOf(shortage.owner, shortage.inside)
                : MappingRecord.proto(mappings.record(lease)) == shortage.inside.proto
                        && mayShare(lease, shortage.pool);
    }

    /** As much of a guess as {@link #relieves}. */
    public int holders(int lease) {
        return mappings.isId(lease) && lease >= 0 ? MappingRecord.references(mappings.record(lease)) : 0;
    }

    public boolean hasLeased() {
        return lastPool != null;
    }

    /** Adds the addresses that finding a lease's mapping reads to a list, and returns its new size. {@code NONE} adds none. */
    public int listLines(int lease, long[] lines, int size) {
        return lease < 0 ? size : mappings.listLines(lease, lines, size);
    }

    /** Reads what freeing a lease's port will write. It needs no hazard, and does nothing for {@code NONE}. */
    public long touchPort(int lease) {
        if (lease < 0) {
            return 0;
        }
        long record = mappings.record(lease);
        return shared.outside(MappingRecord.outsideAddressId(record)).isFree(MappingRecord.proto(record), port(lease))
                ? 1
                : 0;
    }

    /** Gives a packet the source that the last pool to be asked would most likely give it. Returns that address's ports, or null. */
    public @Nullable OutsideAddress guessSource(Tuple packet) {
        NatPool pool = lastPool;
        if (pool == null || pool.ipVersion() != packet.ipVersion) {
            return null;
        }
        Address address = pool.addressFor(packet.srcHigh, packet.srcLow, 0);
        packet.srcHigh = address.high();
        packet.srcLow = address.low();
        return shared.peek(address);
    }

    /** Where a packet's mapping would be, for {@link #touchAll}. */
    public long hashOf(int owner, Tuple inside) {
        MappingRecord.writeKey(key, owner, inside, 0);
        return mappings.table().hash(key, MappingRecord.keyWords(key));
    }

    /** Fetches together what several new mappings will need one by one. */
    public long touchAll(long[] hashes, int count) {
        return mappings.table().touchAll(hashes, count);
    }

    public void releaseHazards() {
        mappings.releaseHazards();
        if (hosts != null) {
            hosts.releaseHazards();
        }
        if (index != null) {
            index.releaseHazards();
        }
    }

    private int findUsed(int owner, Tuple inside, NatPool pool, Tuple previous) {
        for (int variant = shared.variants.get() - 1; variant >= 0; variant--) {
            MappingRecord.writeKey(key, owner, inside, variant);
            int slot = mappings.find(key);
            if (slot != NONE && isSourceOf(slot, previous) && pool.permits(address(slot), port(slot))) {
                return slot;
            }
        }
        return NONE;
    }

    private boolean isSourceOf(int slot, Tuple packet) {
        return port(slot) == packet.srcPort
                && address(slot).low() == packet.srcLow
                && address(slot).high() == packet.srcHigh;
    }

    private int tryLease(int owner, Tuple inside, NatPool pool) {
        int variants = shared.variants.get();
        int vacant = variants;
        int sourceLimit = pool.portsPerSource();
        for (int variant = 0; variant < variants; variant++) {
            MappingRecord.writeKey(key, owner, inside, variant);
            int slot = mappings.find(key);
            if (slot == NONE) {
                vacant = Math.min(vacant, variant);
            } else if (mayShare(slot, pool)) {
                return foreseeing ? slot : mappings.share(slot, Integer.MAX_VALUE);
            } else if (MappingRecord.hasSource(mappings.record(slot))) {
                sourceLimit = NatPool.UNLIMITED; // the new port replaces one that is counted
            }
        }
        if (foreseeing) {
            return foreseeNew(owner, inside, pool, sourceLimit);
        }
        return openVariant(vacant) ? create(owner, inside, pool, vacant, sourceLimit) : EXHAUSTED;
    }

    private boolean mayShare(int slot, NatPool pool) {
        return pool.permits(address(slot), port(slot))
                && !reserved.isReserved(address(slot), MappingRecord.proto(mappings.record(slot)), port(slot));
    }

    /** Makes searches reach a variant, which is at most one past those that they do. */
    private boolean openVariant(int variant) {
        if (variant < MAX_VARIANTS && variant == shared.variants.get()) {
            shared.variants.compareAndSet(variant, variant + 1);
        }
        return variant < MAX_VARIANTS;
    }

    private int recreate(int owner, Tuple inside, NatPool pool, Address address, int port) {
        int variant = 0;
        MappingRecord.writeKey(key, owner, inside, variant);
        while (mappings.find(key) != NONE) {
            MappingRecord.writeKey(key, owner, inside, ++variant);
        }
        if (!openVariant(variant)) {
            return EXHAUSTED;
        }
        OutsideAddress outside = shared.take(address, inside.proto, port);
        if (outside == null) {
            return shared.peek(address).isFree(inside.proto, port) ? AGAIN : TAKEN;
        }
        return insert(
                inside,
                outside,
                port,
                pool.blockPorts() == NatPool.NO_BLOCKS ? NONE : rejoinBlock(owner, inside, pool, address, port));
    }

    /**
     * The source for a restored mapping. If its block cannot be had, it goes on outside any, as after a change of
     * policy.
     */
    private int rejoinBlock(int owner, Tuple inside, NatPool pool, Address address, int port) {
        int host = AGAIN;
        int block = AGAIN;
        for (int attempt = 0; attempt < MAX_ATTEMPTS && block == AGAIN; attempt++) {
            host = host >= 0 ? host : hosts().count(owner, inside, NatPool.UNLIMITED);
            block = host < 0 ? host : hosts().enterBlockOf(host, owner, inside, pool, address, port);
        }
        blocksMissed += block < 0 ? 1 : 0;
        return block >= 0 ? block : Math.max(NONE, host);
    }

    private int foreseeNew(int owner, Tuple inside, NatPool pool, int sourceLimit) {
        if (sourceLimit != NatPool.UNLIMITED && hosts().mappings(owner, inside) >= sourceLimit) {
            return OVER_SOURCE_LIMIT;
        }
        boolean found = pool.blockPorts() == NatPool.NO_BLOCKS
                ? chooser.choose(inside, pool, hostOf(owner, inside))
                : hosts().foreseeBlock(owner, inside, pool);
        return found ? FORESEEN : EXHAUSTED;
    }

    private int create(int owner, Tuple inside, NatPool pool, int variant, int sourceLimit) {
        int source = NONE;
        if (pool.portsPerSource() != NatPool.UNLIMITED || pool.blockPorts() != NatPool.NO_BLOCKS) {
            source = hosts().count(owner, inside, sourceLimit);
            if (source < 0) {
                return source;
            }
            if (pool.blockPorts() != NatPool.NO_BLOCKS) {
                return createInBlock(source, owner, inside, pool, variant);
            }
        }
        long host = hostOf(owner, inside);
        // It goes round again only when another worker has taken the port.
        for (int attempt = 0; attempt < MAX_ATTEMPTS && chooser.choose(inside, pool, host); attempt++) {
            OutsideAddress outside = shared.take(chooser.address, inside.proto, chooser.port);
            if (outside != null) {
                MappingRecord.writeKey(key, owner, inside, variant);
                return insert(inside, outside, chooser.port, source);
            }
        }
        uncount(source);
        return EXHAUSTED;
    }

    /** For a host that has been counted. If it fails, it gives that back. */
    private int createInBlock(int host, int owner, Tuple inside, NatPool pool, int variant) {
        int block = hosts().enterBlock(host, owner, inside, pool);
        if (block < 0) {
            uncount(host);
            return block;
        }
        OutsideAddress outside = shared.take(chooser.address, inside.proto, chooser.port);
        if (outside == null) {
            uncount(block);
            return AGAIN;
        }
        MappingRecord.writeKey(key, owner, inside, variant);
        return insert(inside, outside, chooser.port, block);
    }

    /** Under the key last written. If it fails, it gives back the port and the count. */
    private int insert(Tuple inside, OutsideAddress outside, int port, int source) {
        int lease = mappings.insert(key, MappingRecord.outside(outside.id, port), source);
        if (lease < 0) {
            shared.free(outside, inside.proto, port);
            uncount(source);
        }
        return lease;
    }

    private long hostOf(int owner, Tuple inside) {
        MappingRecord.writeCountKey(key, owner, inside);
        return MappingRecord.host(key);
    }

    private long hostOf(int lease) {
        mappings.copyKey(lease, key);
        return MappingRecord.host(key);
    }

    /**
     * Brings a lease up to its pool's settings, which may be newer than the mapping. One from before a limit goes on,
     * even over the limit, but counts toward it.
     */
    private int complete(int lease, int owner, Tuple inside, NatPool pool) {
        if (lease >= 0
                && pool.portsPerSource() != NatPool.UNLIMITED
                && !MappingRecord.hasSource(mappings.record(lease))) {
            int source = hosts().count(owner, inside, NatPool.UNLIMITED);
            if (source >= 0 && !mappings.addSource(lease, source)) {
                uncount(source);
            }
        }
        if (lease >= 0 && pool.filtering() == NatPool.Filtering.ENDPOINT_INDEPENDENT && Wire.hasPorts(inside.proto)) {
            index().add(
                            lease,
                            shared.outside(MappingRecord.outsideAddressId(mappings.record(lease))),
                            inside.proto,
                            port(lease));
        }
        return lease;
    }

    private void uncount(int source) {
        if (source != NONE) {
            hosts().release(source);
        }
    }

    private Hosts hosts() {
        if (hosts == null) {
            hosts = new Hosts(shared, thread, chooser, reserved, listener);
        }
        return hosts;
    }

    private OutsideIndex index() {
        if (index == null) {
            index = new OutsideIndex(shared.index(thread), mappings);
        }
        return index;
    }
}
