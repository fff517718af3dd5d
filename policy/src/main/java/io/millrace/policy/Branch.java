package io.millrace.policy;

import io.millrace.engine.Decision;
import io.millrace.engine.Headers;
import io.millrace.engine.Layer;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.DropReason;
import io.millrace.policy.internal.PrefixTable;
import io.millrace.policy.internal.Routing;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Chooses layers by the longest prefix that holds a connection's far end: its destination outward, and its innermost
 * source inward. With no such prefix, the packet is dropped. Immutable.
 *
 * <pre>{@code
 * Branch.builder().on("10.0.0.0/16", overlay).on("0.0.0.0/0", Acl.denyIn(), nat).build()
 * }</pre>
 *
 * <p>A frame that is not IP has no far end. It takes the first branch that has a tunnel, which may flood it.
 */
public final class Branch implements Layer {
    private static final int MAX_PREFIXES = 1 << 20;

    /** Prefixes with the same layers share one. */
    private record Stack(List<Layer> layers, Traits traits) {}

    private final PrefixTable<Stack> stacks;
    /** For explanations. It is a table of its own, so that other lookups touch nothing that belongs to one prefix. */
    private final PrefixTable<Prefix> prefixes;

    private final @Nullable Prefix notIpPrefix;
    private final @Nullable Stack notIpStack;
    private final int nesting;
    private final Set<Class<?>> kinds;
    private final Traits traits;

    private Branch(Builder builder) {
        stacks = new PrefixTable<>(builder.byPrefix);
        prefixes = new PrefixTable<>(
                builder.byPrefix.keySet().stream().collect(Collectors.toMap(prefix -> prefix, prefix -> prefix)));
        notIpPrefix = builder.byPrefix.entrySet().stream()
                .filter(entry -> entry.getValue().traits.tunnel() != null)
                .map(Map.Entry::getKey)
                .findFirst()
                .orElse(null);
        notIpStack = builder.byPrefix.get(notIpPrefix);
        nesting = builder.nesting;
        kinds = Set.copyOf(builder.kinds);
        traits = union(builder.byPrefix.values().stream()
                        .map(Stack::traits)
                        .distinct()
                        .toList())
                .hiding(this::hides);
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Whether any of its prefixes has a layer of this class, at any depth. */
    public boolean has(Class<? extends Layer> kind) {
        return kinds.contains(kind);
    }

    @Override
    public Traits traits() {
        return traits;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(traits);
        Stack stack = find(decision, stacks, notIpStack);
        if (stack == null) {
            decision.drop(DropReason.NO_BRANCH);
        } else {
            Prefix prefix = decision.isTraced() ? find(decision, prefixes, notIpPrefix) : null;
            decision.ask(prefix == null ? "" : prefix, stack.layers);
        }
    }

    /** What a table has for the packet's far end. */
    private static <V> @Nullable V find(Decision decision, PrefixTable<V> table, @Nullable V notIp) {
        if (decision.isOutbound()) {
            return decision.hasIp() ? table.find(decision.ipVersion(), decision.dstHigh(), decision.dstLow()) : notIp;
        }
        Headers quote = decision.quote();
        if (quote != null) { // an error may come from any router on the way to the far end
            return table.find(quote.ipVersion(), quote.dstHigh(), quote.dstLow());
        }
        Headers packet = decision;
        while (packet.hasInner()) {
            packet = packet.inner();
        }
        return packet.hasIp() ? table.find(packet.ipVersion(), packet.srcHigh(), packet.srcLow()) : notIp;
    }

    private boolean hides(Decision inbound) {
        Stack stack = find(inbound, stacks, notIpStack);
        return stack != null && stack.traits.hides(inbound);
    }

    /** By halves, since adding them one at a time would copy their lists each time. */
    private static Traits union(List<Traits> all) {
        int half = all.size() / 2;
        return all.isEmpty()
                ? Traits.TRANSPARENT
                : half == 0 ? all.get(0) : union(all.subList(0, half)).and(union(all.subList(half, all.size())));
    }

    /** For one thread. */
    public static final class Builder {
        private final Map<Prefix, Stack> byPrefix = new LinkedHashMap<>();
        private final Map<List<Layer>, Stack> stacks = new HashMap<>();
        private final Set<Class<?>> kinds = new HashSet<>();
        private int nesting = 1;

        private Builder() {}

        /** As the other form. */
        public Builder on(String prefix, Layer... layers) {
            return on(Prefix.of(prefix), List.of(layers));
        }

        /**
         * The layers for a prefix, in the order of a port's. With none, its packets pass. Its meters and shapers have
         * buckets of their own, even if another prefix has the same.
         *
         * @throws IllegalArgumentException if the prefix has layers already, 1,048,576 others have, or branches lie
         *     more than {@link Decision#MAX_NESTING} deep
         */
        public Builder on(Prefix prefix, List<? extends Layer> layers) {
            if (byPrefix.containsKey(prefix)) {
                throw new IllegalArgumentException(prefix + " has a branch already; list its layers together");
            }
            if (byPrefix.size() == MAX_PREFIXES) {
                throw new IllegalArgumentException("a branch has at most %d prefixes".formatted(MAX_PREFIXES));
            }
            List<Layer> own = layers.stream().map(layer -> place(layer, prefix)).toList();
            byPrefix.put(prefix, stacks.computeIfAbsent(own, Builder::stackOf));
            return this;
        }

        /** Throws {@link IllegalArgumentException} if there is no prefix. */
        public Branch build() {
            if (byPrefix.isEmpty()) {
                throw new IllegalArgumentException("branch needs a prefix and its layers, such as 0.0.0.0/0: []");
            }
            return new Branch(this);
        }

        private Layer place(Layer layer, Prefix prefix) {
            if (layer instanceof Branch inner) {
                if (inner.nesting == Decision.MAX_NESTING) {
                    throw new IllegalArgumentException(
                            "branches are nested more than %d deep".formatted(inner.nesting));
                }
                nesting = Math.max(nesting, inner.nesting + 1);
                kinds.addAll(inner.kinds);
            }
            kinds.add(layer.getClass());
            return layer instanceof Meter meter
                    ? meter.under(prefix)
                    : layer instanceof Shaper shaper ? shaper.under(prefix) : layer;
        }

        private static Stack stackOf(List<Layer> layers) {
            List<Traits> each = layers.stream().map(Traits::of).toList();
            return new Stack(
                    layers,
                    union(each)
                            .owning(Routing.outsideAddresses(each))
                            .bypassingTunnel(each.stream().noneMatch(Traits::tunnelsAll)));
        }
    }
}
