package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import io.millrace.policy.internal.PrefixTable;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The prefixes that we answer for on one link. Immutable. */
final class LocalPrefixes {
    final List<LocalPrefix> all;

    /** Each prefix maps to a list, because ports on different VLANs may have the same prefix. */
    private final PrefixTable<List<LocalPrefix>> table;

    LocalPrefixes(List<LocalPrefix> localPrefixes) {
        all = List.copyOf(localPrefixes);
        Map<Prefix, List<LocalPrefix>> byPrefix =
                localPrefixes.stream().collect(Collectors.groupingBy(LocalPrefix::prefix));
        table = new PrefixTable<>(byPrefix);
    }

    /**
     * The prefix that begins most like a neighbour's address, and so is the likeliest to be of its subnet; null with
     * none.
     */
    @Nullable
    LocalPrefix nearest(Neighbour neighbour) {
        LocalPrefix nearest = null;
        int longest = -1;
        for (int i = 0; i < all.size(); i++) {
            LocalPrefix local = all.get(i);
            Address first = local.prefix().address();
            int common = first.high() != neighbour.high
                    ? Long.numberOfLeadingZeros(first.high() ^ neighbour.high)
                    : Long.SIZE + Long.numberOfLeadingZeros(first.low() ^ neighbour.low);
            if (common > longest
                    && first.version() == neighbour.ipVersion
                    && local.vlans().allows(Ethernet.vlanOf(neighbour.tags))) {
                nearest = local;
                longest = common;
            }
        }
        return nearest;
    }

    @Nullable
    LocalPrefix find(int vlan, int ipVersion, long high, long low) {
        List<LocalPrefix> localPrefixes = table.find(ipVersion, high, low);
        for (int i = 0; localPrefixes != null && i < localPrefixes.size(); i++) {
            if (localPrefixes.get(i).vlans().allows(vlan)) {
                return localPrefixes.get(i);
            }
        }
        return null;
    }
}
