package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Headers;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.NatPool;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.DropReason;
import io.millrace.policy.internal.PrefixTable;
import io.millrace.policy.internal.Routing;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One-to-one NAT: each inside address has an outside address of its own, in any protocol, and either side may begin.
 * Ports are left alone. It filters nothing, except that the uplink cannot call a mapped host by its inside address.
 * Immutable.
 *
 * <pre>{@code
 * Nat.builder().map("10.0.0.11", "203.0.113.11").map("fd00::/64", "2001:db8:1::/64").build()
 * }</pre>
 */
public final class Nat implements Layer {
    private final PrefixTable<Pair> byInside;
    private final PrefixTable<Pair> byOutside;
    private final Traits traits;

    private Nat(Builder builder) {
        byInside = new PrefixTable<>(builder.byInside);
        byOutside = new PrefixTable<>(builder.byOutside);
        List<Prefix> outside = List.copyOf(builder.byOutside.keySet());
        traits = Traits.UNKNOWN
                .owning(outside)
                .forwarding(List.of(
                        Match.any().dst(outside.stream().map(Prefix::toString).toArray(String[]::new))))
                .hiding(this::hides);
    }

    public static Builder builder() {
        return new Builder();
    }

    @Override
    public Traits traits() {
        return traits;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(traits);
        if (!decision.hasIp() || decision.isNeighbourDiscovery()) {
            return;
        }
        Pair called = byOutside.find(decision.ipVersion(), decision.dstHigh(), decision.dstLow());
        if (decision.isOutbound()) {
            send(decision, called);
        } else if (called != null) {
            decision.setDestination(decision.dstHigh() ^ called.high, decision.dstLow() ^ called.low, Headers.ABSENT);
        } else if (hides(decision)) {
            decision.dropUnless(Decision.Unless.ALLOWED, DropReason.HIDDEN_ADDRESS);
        }
    }

    private void send(Decision decision, @Nullable Pair called) {
        // A rewrite of an error's source is also one of its quote's destination, so an error speaks for the host that
        // it is about.
        Headers quote = decision.quote();
        long high = quote == null ? decision.srcHigh() : quote.dstHigh();
        long low = quote == null ? decision.srcLow() : quote.dstLow();
        Pair sender = byInside.find(decision.ipVersion(), high, low);
        if (sender != null) {
            decision.setSource(high ^ sender.high, low ^ sender.low, Headers.ABSENT);
        } else if (quote != null
                && byInside.find(decision.ipVersion(), decision.srcHigh(), decision.srcLow()) != null) {
            decision.drop(DropReason.NO_CONNECTION); // it would show its sender's inside address
        }
        if (called != null && sender != null) {
            decision.hairpin();
        } else if (called != null) {
            Routing.hairpin(decision, called.hairpinPool());
        }
    }

    /** Whether an inbound packet calls, from the uplink, a mapped host by its inside address. */
    private boolean hides(Decision packet) {
        return packet.hasIp()
                && !packet.isLocal()
                && Routing.haveOneDestination(packet, packet.arrived())
                && byInside.find(packet.ipVersion(), packet.dstHigh(), packet.dstLow()) != null
                && byOutside.find(packet.ipVersion(), packet.dstHigh(), packet.dstLow()) == null;
    }

    /** Two prefixes of one length. They differ only in their fixed bits, so one XOR takes an address either way. */
    private static final class Pair {
        final long high;
        final long low;
        private final Address outside;
        /** Workers race to make it. Pools are immutable, so the loser has only wasted one. */
        private @Nullable NatPool hairpinPool;

        Pair(Address inside, Address outside) {
            high = inside.high() ^ outside.high();
            low = inside.low() ^ outside.low();
            this.outside = outside;
        }

        /** For a caller on the port that has no outside address. */
        NatPool hairpinPool() {
            NatPool pool = hairpinPool;
            if (pool == null) {
                hairpinPool = pool = NatPool.of(List.of(Routing.alone(outside)));
            }
            return pool;
        }
    }

    /** For one thread. */
    public static final class Builder {
        private static final Comparator<Prefix> BY_ADDRESS = Comparator.comparing(
                Prefix::address,
                Comparator.comparingInt(Address::version)
                        .thenComparing(Address::high, Long::compareUnsigned)
                        .thenComparing(Address::low, Long::compareUnsigned));

        private final NavigableMap<Prefix, Pair> byInside = new TreeMap<>(BY_ADDRESS);
        private final NavigableMap<Prefix, Pair> byOutside = new TreeMap<>(BY_ADDRESS);

        private Builder() {}

        /**
         * Maps an address to an address, or a prefix to one of the same length. A host keeps the bits after the prefix.
         *
         * @throws IllegalArgumentException if they differ in family or length, or either overlaps an earlier one on its
         *     side
         */
        public Builder map(String inside, String outside) {
            Prefix from = Prefix.of(inside);
            Prefix to = Prefix.of(outside);
            if (from.address().version() != to.address().version()) {
                throw new IllegalArgumentException(
                        "%s and %s are of different families; use nat46 or nat64 for that".formatted(from, to));
            }
            if (from.length() != to.length()) {
                throw new IllegalArgumentException(
                        "%s and %s differ in size; give them one length, or use snat to share addresses"
                                .formatted(from, to));
            }
            refuseOverlap(byInside, from);
            refuseOverlap(byOutside, to);
            Pair pair = new Pair(from.address(), to.address());
            byInside.put(from, pair);
            byOutside.put(to, pair);
            return this;
        }

        /** Throws {@link IllegalArgumentException} if nothing is mapped. */
        public Nat build() {
            if (byInside.isEmpty()) {
                throw new IllegalArgumentException("map needs an entry, such as 10.0.0.5: 203.0.113.5");
            }
            return new Nat(this);
        }

        /** The earlier ones are apart, so only the nearest on each side can overlap. */
        private static void refuseOverlap(NavigableMap<Prefix, Pair> earlier, Prefix prefix) {
            Map.Entry<Prefix, Pair> below = earlier.floorEntry(prefix);
            Prefix other = below != null && below.getKey().contains(prefix.address())
                    ? below.getKey()
                    : earlier.ceilingKey(prefix);
            if (other != null && (other.contains(prefix.address()) || prefix.contains(other.address()))) {
                throw new IllegalArgumentException(
                        "%s overlaps %s, which is mapped already; map each address once".formatted(prefix, other));
            }
        }
    }
}
