package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import io.millrace.policy.internal.PrefixTable;
import io.millrace.policy.internal.link.LinkProfile;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds the router, if any, to which a frame goes on one link. Immutable. */
@FunctionalInterface
interface NextHops {
    /** Null if the frame goes straight to its destination. */
    @Nullable
    Address of(Ethernet frame);

    /** On a port's link, by the longest prefix of the destination. Null if it has no routes. */
    static @Nullable NextHops downstream(Map<Prefix, Address> routes) {
        if (routes.isEmpty()) {
            return null;
        }
        PrefixTable<Address> table = new PrefixTable<>(routes);
        return frame -> {
            int version = frame.ipVersion();
            Address router = version == 0 ? null : table.find(version, frame.dstHigh(), frame.dstLow());
            return router == null || isOnLink(router) ? null : router;
        };
    }

    /**
     * On the uplink, for a frame with no destination MAC. Its source MAC says whose gateway it needs, since a packet
     * that the engine has held or made names no port. Null if no port has a gateway to find.
     */
    static @Nullable NextHops upstream(List<LinkProfile> ports) {
        SortedMap<Long, List<Address>> byMac = new TreeMap<>();
        for (LinkProfile port : ports) {
            for (Address gateway : port.gateways) {
                List<Address> known = byMac.computeIfAbsent(port.outsideMac, mac -> new ArrayList<>());
                if (!known.contains(gateway)) {
                    known.add(gateway);
                }
            }
        }
        if (byMac.isEmpty()) {
            return null;
        }
        long[] macs = byMac.keySet().stream().mapToLong(Long::longValue).toArray();
        List<List<Address>> gateways = List.copyOf(byMac.values());
        return frame -> {
            int at = frame.destination == Macs.NONE ? Arrays.binarySearch(macs, frame.source) : -1;
            if (at < 0) {
                return null;
            }
            List<Address> both = gateways.get(at);
            return both.get(both.get(0).version() == frame.ipVersion() ? 0 : both.size() - 1);
        };
    }

    static boolean isOnLink(Address nextHop) {
        return (nextHop.high() | nextHop.low()) == 0;
    }
}
