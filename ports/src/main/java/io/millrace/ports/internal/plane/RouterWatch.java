package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import java.util.List;

/**
 * Keeps the MAC of every next hop fresh, with or without traffic, so that a first packet need not wait and a silent
 * router shows in the metrics. One worker runs it, a few routers at a time.
 */
final class RouterWatch {
    /** A next hop on one port's link, by that link's index. */
    record Router(int link, int vlan, Address address) {}

    private static final int BATCH = 32;
    private static final long BATCH_NANOS = 16_000_000;

    private final NeighbourResolver resolver;
    private List<Router> routers = List.of();
    private int next;
    private long due = Long.MAX_VALUE;

    RouterWatch(NeighbourResolver resolver) {
        this.resolver = resolver;
    }

    long nextDeadline() {
        return due;
    }

    /** Returns how many routers it has looked at. */
    @SuppressWarnings("ReferenceEquality") // each topology has its own list
    int run(Topology topology, long now) {
        if (routers != topology.routers) {
            routers = topology.routers;
            next = 0;
            due = routers.isEmpty() ? Long.MAX_VALUE : now;
        }
        if (now < due) {
            return 0;
        }
        int seen = 0;
        for (; seen < BATCH && next < routers.size(); seen++) {
            Router router = routers.get(next++);
            resolver.watch(topology.ofLink(router.link), Ethernet.tagsOf(router.vlan), router.address, now);
        }
        next = next == routers.size() ? 0 : next;
        due = now + (next == 0 ? Neighbour.RETRY_NANOS : BATCH_NANOS);
        return seen;
    }
}
