package io.millrace.engine.internal.nat;

import static io.millrace.engine.internal.nat.References.AGAIN;
import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.Address;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Tuple;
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
    public static final int EXHAUSTED = -1;
    public static final int OVER_SOURCE_LIMIT = -2;

    /** Another endpoint has the mapping that was asked for. */
    public static final int TAKEN = -4;

    /** Stands for a mapping that {@link #foresee} found would be made. */
    private static final int FORESEEN = Integer.MAX_VALUE;

    private static final int MAX_VARIANTS = 16;
    private static final int MAX_ATTEMPTS = 16;
    private static final int MAX_ADDRESSES_TRIED = 32;

    private final NatTable shared;
    private final int thread;
    private final References mappings;
    private final Scratch scratch = new Scratch(MappingRecord.MAX_KEY_WORDS * Long.BYTES);
    private final long key = scratch.address;
    private final Tuple wanted = new Tuple();
    private @Nullable References counts;
    private boolean foreseeing;
    private Address foreseenAddress = OutsideAddress.UNUSED.address;
    private int foreseenPort;

    public Mappings(NatTable shared, int thread) {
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
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            Table newest = mappings.table();
            int kept = previous == null ? NONE : findUsed(owner, inside, pool, previous);
            int lease = kept == NONE ? tryLease(owner, inside, pool) : mappings.share(kept, Integer.MAX_VALUE);
            if (lease >= 0 && mappings.table() != newest) {
                release(lease); // the engine has grown, and inserts into two tiers do not see each other
            } else if (lease != AGAIN) {
                return countLate(lease, owner, inside, pool);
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
            int lease = kept == NONE ? recreate(owner, inside, address, port) : mappings.share(kept, Integer.MAX_VALUE);
            if (lease != AGAIN) {
                return countLate(lease, owner, inside, pool);
            }
        }
        return EXHAUSTED;
    }

    /** Makes a connection's lease safe to read until the next call. False if the connection has ended. */
    public boolean protect(int lease, long connection) {
        mappings.protect(lease);
        return ConnectionRecord.isAlive(connection);
    }

    public Address address(int lease) {
        return lease == FORESEEN
                ? foreseenAddress
                : shared.outside(MappingRecord.outsideAddressId(mappings.record(lease))).address;
    }

    public int port(int lease) {
        return lease == FORESEEN ? foreseenPort : MappingRecord.outsidePort(mappings.record(lease));
    }

    /** Needs no hazard: the reference itself keeps the record. */
    public void release(int lease) {
        if (lease != NONE && mappings.drop(lease)) {
            long record = mappings.record(lease);
            int source = mappings.source(lease);
            shared.outside(MappingRecord.outsideAddressId(record)).free(MappingRecord.proto(record), port(lease));
            mappings.free(lease);
            uncount(source);
        }
    }

    public long touch(int lease) {
        return mappings.touch(lease);
    }

    /** Where a packet's mapping would be, for {@link #touchAll}. */
    public long hashOf(int owner, Tuple inside) {
        MappingRecord.writeKey(key, owner, inside, 0);
        return mappings.table().hash(key, MappingRecord.keyWords(key));
    }

    /** Fetches together what several new mappings will need one by one. */
    public long touchAll(long[] hashes, int count) {
        Table table = mappings.table();
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += table.touchSet(hashes[i]);
        }
        for (int i = 0; i < count; i++) {
            sum += table.touchVacancy(hashes[i]);
        }
        return sum;
    }

    public void releaseHazards() {
        mappings.releaseHazards();
        if (counts != null) {
            counts.releaseHazards();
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
        int sourceLimit = pool.portsPerSource;
        for (int variant = 0; variant < variants; variant++) {
            MappingRecord.writeKey(key, owner, inside, variant);
            int slot = mappings.find(key);
            if (slot == NONE) {
                vacant = Math.min(vacant, variant);
            } else if (pool.permits(address(slot), port(slot))) {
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

    /** Makes searches reach a variant, which is at most one past those that they do. */
    private boolean openVariant(int variant) {
        if (variant < MAX_VARIANTS && variant == shared.variants.get()) {
            shared.variants.compareAndSet(variant, variant + 1);
        }
        return variant < MAX_VARIANTS;
    }

    private int recreate(int owner, Tuple inside, Address address, int port) {
        int variant = 0;
        MappingRecord.writeKey(key, owner, inside, variant);
        while (mappings.find(key) != NONE) {
            MappingRecord.writeKey(key, owner, inside, ++variant);
        }
        OutsideAddress outside = shared.outside(address);
        if (outside == null || !openVariant(variant)) {
            return EXHAUSTED;
        }
        return outside.take(inside.proto, port) ? insert(inside, outside, port, NONE) : TAKEN;
    }

    private int foreseeNew(int owner, Tuple inside, NatPool pool, int sourceLimit) {
        if (sourceLimit != NatPool.UNLIMITED) {
            MappingRecord.writeCountKey(key, owner, inside);
            int count = counts().find(key);
            if (count != NONE && MappingRecord.references(counts().record(count)) >= sourceLimit) {
                return OVER_SOURCE_LIMIT;
            }
        }
        for (int attempt = 0; attempt < Math.min(pool.addresses.size, MAX_ADDRESSES_TRIED); attempt++) {
            foreseenAddress = pool.addressFor(inside.srcHigh, inside.srcLow, attempt);
            foreseenPort = choosePort(shared.peek(foreseenAddress), inside, pool);
            if (foreseenPort != OutsideAddress.NONE) {
                return FORESEEN;
            }
        }
        return EXHAUSTED;
    }

    private int create(int owner, Tuple inside, NatPool pool, int variant, int sourceLimit) {
        int source = NONE;
        if (pool.portsPerSource != NatPool.UNLIMITED) {
            source = count(owner, inside, sourceLimit);
            if (source < 0) {
                return source;
            }
        }
        for (int attempt = 0; attempt < Math.min(pool.addresses.size, MAX_ADDRESSES_TRIED); attempt++) {
            OutsideAddress outside = shared.outside(pool.addressFor(inside.srcHigh, inside.srcLow, attempt));
            int port = outside == null ? OutsideAddress.NONE : takePort(outside, inside, pool);
            if (outside != null && port != OutsideAddress.NONE) {
                MappingRecord.writeKey(key, owner, inside, variant);
                return insert(inside, outside, port, source);
            }
        }
        uncount(source);
        return EXHAUSTED;
    }

    /** Under the key last written. If it fails, it gives back the port and the count. */
    private int insert(Tuple inside, OutsideAddress outside, int port, int source) {
        int lease = mappings.insert(key, MappingRecord.outside(outside.id, port), source);
        if (lease < 0) {
            outside.free(inside.proto, port);
            uncount(source);
        }
        return lease;
    }

    /** It goes round again only when another worker has taken a port. */
    private int takePort(OutsideAddress outside, Tuple inside, NatPool pool) {
        int port;
        do {
            port = choosePort(outside, inside, pool);
        } while (port != OutsideAddress.NONE && !outside.take(inside.proto, port));
        return port;
    }

    private int choosePort(OutsideAddress outside, Tuple inside, NatPool pool) {
        int own = inside.srcPort;
        if (own >= pool.firstPort && own <= pool.lastPort && outside.isFree(inside.proto, own)) {
            return own;
        }
        long hash = (inside.srcHigh * shared.secret + inside.srcLow << 16 ^ inside.srcLow >>> 48 ^ own) * shared.secret;
        hash = (hash ^ hash >>> 29) * shared.secret;
        int start = pool.firstPort + (int) ((hash >>> 32) * (pool.lastPort - pool.firstPort + 1) >>> 32);
        int port = outside.firstFree(inside.proto, start, pool.lastPort);
        return port != OutsideAddress.NONE ? port : outside.firstFree(inside.proto, pool.firstPort, start - 1);
    }

    /** Adds one to a host's count. Returns its slot, or a negative code. */
    private int count(int owner, Tuple inside, int limit) {
        MappingRecord.writeCountKey(key, owner, inside);
        Table newest = counts().table();
        int found = counts().find(key);
        int slot = found == NONE ? counts().insert(key, 0, NONE) : counts().share(found, limit);
        if (slot >= 0 && counts().table() != newest) { // as in lease
            uncount(slot);
            return AGAIN;
        }
        return slot;
    }

    /** A mapping from before its pool had a limit goes on, even over the limit, but counts toward it. */
    private int countLate(int lease, int owner, Tuple inside, NatPool pool) {
        if (lease >= 0
                && pool.portsPerSource != NatPool.UNLIMITED
                && !MappingRecord.hasSource(mappings.record(lease))) {
            int source = count(owner, inside, NatPool.UNLIMITED);
            if (source >= 0 && !mappings.addSource(lease, source)) {
                uncount(source);
            }
        }
        return lease;
    }

    private void uncount(int source) {
        if (source != NONE && counts().drop(source)) {
            counts().free(source);
        }
    }

    private References counts() {
        if (counts == null) {
            counts = shared.counts(thread);
        }
        return counts;
    }
}
