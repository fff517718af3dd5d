package io.millrace.policy.internal.tunnel;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.DependencyKeys;
import io.millrace.engine.Prefix;
import io.millrace.policy.internal.Hashes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A tunnel's peers by inner prefix, and the endpoints that they have. Changes take a lock, and workers read without one.
 *
 * <p>In a table that changes under traffic, a connection depends on two keys: its far host's address, and the prefix
 * that held it. So a change to a host, or to a prefix that was there, revalidates only the connections that it concerns.
 * Any other new prefix revalidates those of the next shorter one too, since some of them are now its own.
 */
public final class PeerTable {
    public static final int MAX_PREFIXES = 1 << 24;

    /** The key of the connections that no prefix holds. */
    private static final long NO_PREFIX = 0;

    private final @Nullable DependencyKeys keys;
    private final PrefixMap<Peer> byPrefix = new PrefixMap<>();

    /** Each endpoint that is in use, as a peer by itself. */
    private final PrefixMap<Peer> byEndpoint = new PrefixMap<>();

    /** So that prefixes with the same several endpoints share their steps, and hence their programs. */
    private final Map<List<Address>, Peer> groups = new HashMap<>();

    /** One that does not change is filled before any packet meets it, and costs packets no check. */
    public PeerTable(boolean changes) {
        keys = changes ? DependencyKeys.create() : null;
    }

    public boolean changes() {
        return keys != null;
    }

    public int size() {
        return byPrefix.size();
    }

    /** The peer of the longest prefix that holds an inner address. */
    public @Nullable Peer find(Decision decision, int version, long high, long low) {
        if (keys != null) {
            decision.dependOn(keys, keyOf(high, low, PrefixMap.rank(version, 0)));
        }
        PrefixMap.Entry<Peer> entry = byPrefix.longest(version, high, low, 0);
        if (keys != null) {
            decision.dependOn(keys, keyOf(entry));
        }
        return entry == null ? null : entry.value;
    }

    public boolean hasEndpoint(int version, long high, long low) {
        return byEndpoint.get(high, low, PrefixMap.rank(version, 0)) != null;
    }

    public List<Address> endpointsOf(Prefix prefix) {
        PrefixMap.Entry<Peer> entry = entryOf(prefix);
        return entry == null ? List.of() : entry.value.endpoints;
    }

    /** False if the prefix had these very endpoints. */
    public synchronized boolean put(Prefix prefix, List<Address> endpoints) {
        Address address = prefix.address();
        int rank = rankOf(prefix);
        PrefixMap.Entry<Peer> entry = entryOf(prefix);
        if (entry != null) {
            Peer old = entry.value;
            if (old.endpoints.equals(endpoints)) {
                return false;
            }
            entry.value = take(endpoints);
            release(old);
        } else if (size() == MAX_PREFIXES) {
            throw new IllegalStateException("a tunnel has at most " + MAX_PREFIXES + " peers; remove some first");
        } else {
            byPrefix.add(address.high(), address.low(), rank, take(endpoints));
            if (keys != null && rank != PrefixMap.rank(address.version(), 0)) {
                keys.revalidate(keyOf(byPrefix.longest(address.version(), address.high(), address.low(), rank + 1)));
            }
        }
        revalidate(prefix);
        return true;
    }

    /** False if it had no such prefix. */
    public synchronized boolean remove(Prefix prefix) {
        PrefixMap.Entry<Peer> entry = entryOf(prefix);
        if (entry != null) {
            byPrefix.remove(entry);
            release(entry.value);
            revalidate(prefix);
        }
        return entry != null;
    }

    private void revalidate(Prefix prefix) {
        if (keys != null) {
            keys.revalidate(keyOf(prefix.address().high(), prefix.address().low(), rankOf(prefix)));
        }
    }

    private Peer take(List<Address> endpoints) {
        Peer peer = endpoints.size() == 1 ? alone(endpoints.get(0)) : groups.get(endpoints);
        if (peer == null) {
            peer = new Peer(endpoints);
            groups.put(peer.endpoints, peer);
            endpoints.forEach(endpoint -> alone(endpoint).uses++);
        }
        peer.uses++;
        return peer;
    }

    private void release(Peer peer) {
        if (--peer.uses > 0) {
            return;
        }
        if (peer.copies == null) {
            byEndpoint.remove(Objects.requireNonNull(entryOf(peer.endpoints.get(0))));
        } else {
            groups.remove(peer.endpoints);
            peer.endpoints.forEach(endpoint -> release(alone(endpoint)));
        }
    }

    private Peer alone(Address endpoint) {
        PrefixMap.Entry<Peer> entry = entryOf(endpoint);
        if (entry != null) {
            return entry.value;
        }
        Peer peer = new Peer(List.of(endpoint));
        byEndpoint.add(endpoint.high(), endpoint.low(), PrefixMap.rank(endpoint.version(), 0), peer);
        return peer;
    }

    private PrefixMap.@Nullable Entry<Peer> entryOf(Address endpoint) {
        return byEndpoint.get(endpoint.high(), endpoint.low(), PrefixMap.rank(endpoint.version(), 0));
    }

    private PrefixMap.@Nullable Entry<Peer> entryOf(Prefix prefix) {
        return byPrefix.get(prefix.address().high(), prefix.address().low(), rankOf(prefix));
    }

    private static long keyOf(PrefixMap.@Nullable Entry<Peer> entry) {
        return entry == null ? NO_PREFIX : keyOf(entry.high, entry.low, entry.rank);
    }

    /** Neighbouring hosts get consecutive keys, which share a place in the engine less often than random ones. */
    private static long keyOf(long high, long low, int rank) {
        return Hashes.of(high, 0, rank + 1) + low;
    }

    private static int rankOf(Prefix prefix) {
        int version = prefix.address().version();
        return PrefixMap.rank(version, (version == 4 ? 32 : 128) - prefix.length());
    }
}
