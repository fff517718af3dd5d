package io.millrace.ports.internal.plane;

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
