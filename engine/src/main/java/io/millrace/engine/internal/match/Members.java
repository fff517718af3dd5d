package io.millrace.engine.internal.match;

import io.millrace.parser.internal.Tuple;
import java.util.List;

/**
 * The addresses that {@code src} or {@code dst} allows when it names sets: theirs, and those that are listed beside
 * them.
 */
record Members(Field field, List<PrefixSet> sets, Ranges ipv4, Ranges ipv6) {
    boolean contains(Tuple packet, MatchContext context) {
        long high = field.high(packet);
        long low = field.low(packet);
        if (listed(packet.ipVersion).contains(high, low)) {
            return true;
        }
        for (int i = 0; i < sets.size(); i++) {
            PrefixSet set = sets.get(i);
            if (!set.isFrozen()) {
                context.willRead(set, packet.ipVersion, high, low);
            }
            if (set.contains(packet.ipVersion, high, low)) {
                return true;
            }
        }
        return false;
    }

    Ranges listed(int ipVersion) {
        return ipVersion == 4 ? ipv4 : ipv6;
    }

    boolean mayChange() {
        return !sets.stream().allMatch(PrefixSet::isFrozen);
    }
}
