package io.millrace.ports.internal.plane;

import io.millrace.engine.Prefix;
import io.millrace.policy.internal.PrefixTable;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The claims on one link. Immutable. */
final class Claims {
    final List<Claim> all;

    /** Ports on different VLANs may claim the same prefix. */
    private final PrefixTable<List<Claim>> table;

    Claims(List<Claim> claims) {
        all = List.copyOf(claims);
        Map<Prefix, List<Claim>> byPrefix = claims.stream().collect(Collectors.groupingBy(Claim::prefix));
        table = new PrefixTable<>(byPrefix);
    }

    @Nullable
    Claim find(int vlan, int ipVersion, long high, long low) {
        List<Claim> claims = table.find(ipVersion, high, low);
        for (int i = 0; claims != null && i < claims.size(); i++) {
            if (claims.get(i).vlans().allows(vlan)) {
                return claims.get(i);
            }
        }
        return null;
    }
}
