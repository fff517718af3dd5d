package io.millrace.engine;

import io.millrace.engine.internal.match.PrefixSet;
import java.util.Arrays;
import java.util.List;

/**
 * A named set of addresses and prefixes, of either family, that many {@linkplain Match#src(AddressSet) matches} can
 * share.
 *
 * <pre>{@code
 * AddressSet blocked = AddressSet.of("blocked");
 * Acl acl = Acl.builder().in(DENY, Match.any().src(blocked)).build();
 * blocked.add(Prefix.of("198.51.100.7")); // its connections end at their next packet
 * }</pre>
 *
 * <p>Any thread may change it, one entry at a time, and workers read it without a lock. A change revalidates, in every
 * engine that uses the set, the connections that were tested for an address in the same /24, or /48 for IPv6. Sets are
 * equal only to themselves.
 */
public sealed interface AddressSet permits PrefixSet {
    int MAX_PREFIXES = 1 << 22;

    /**
     * A set that can be changed.
     *
     * @throws IllegalArgumentException for a bad prefix
     */
    static AddressSet of(String name, String... prefixes) {
        return new PrefixSet(name, Arrays.stream(prefixes).map(Prefix::of).toList(), false);
    }

    /** A copy that cannot be changed. Connections need not depend on it, which spares each of their packets a check. */
    AddressSet frozen();

    /**
     * False if it has this very prefix already.
     *
     * @throws IllegalStateException if it is frozen, or has {@link #MAX_PREFIXES}
     */
    boolean add(Prefix prefix);

    /**
     * False if it lacks this very prefix. A shorter one that holds the same addresses stays.
     *
     * @throws IllegalStateException if it is frozen
     */
    boolean remove(Prefix prefix);

    /**
     * Takes the parts of an {@link Address}, and allocates nothing. Only a match makes a connection depend on the
     * answer.
     */
    boolean contains(int version, long high, long low);

    int size();

    /** A copy, in no order. */
    List<Prefix> prefixes();
}
