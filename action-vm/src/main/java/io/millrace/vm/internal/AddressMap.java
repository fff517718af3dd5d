package io.millrace.vm.internal;

import io.millrace.parser.Addresses;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** IPv4 addresses that each have an IPv6 address of their own (RFC 7757), in the order of the former. */
public record AddressMap(List<Pair> pairs) {
    public static final AddressMap EMPTY = new AddressMap(List.of());

    /** An IPv4 address, and the halves of its IPv6 one. */
    public record Pair(long ipv4, long high, long low) {
        @Override
        public String toString() {
            return Addresses.format(4, 0, ipv4) + "=" + Addresses.format(6, high, low);
        }
    }

    public AddressMap {
        pairs = pairs.stream().sorted(Comparator.comparingLong(Pair::ipv4)).toList();
        for (int i = 1; i < pairs.size(); i++) {
            if (pairs.get(i).ipv4 == pairs.get(i - 1).ipv4) {
                throw new IllegalArgumentException(
                        Addresses.format(4, 0, pairs.get(i).ipv4) + " is mapped twice; remove one");
            }
        }
    }

    @Nullable
    Pair find(long ipv4) {
        int first = 0;
        int last = pairs.size() - 1;
        while (first <= last) {
            int middle = (first + last) >>> 1;
            Pair pair = pairs.get(middle);
            if (pair.ipv4 == ipv4) {
                return pair;
            }
            if (pair.ipv4 < ipv4) {
                first = middle + 1;
            } else {
                last = middle - 1;
            }
        }
        return null;
    }

    @Override
    public String toString() {
        return pairs.stream().map(Pair::toString).collect(Collectors.joining(","));
    }
}
