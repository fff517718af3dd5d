package io.millrace.policy.internal.qos;

import io.millrace.engine.Decision;
import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One port's {@link Binding}s. A limit is bound by the first connection that it applies to under a policy, which is the only one
 * that allocates or takes a lock. It then takes the place and the state of an earlier policy's limit of the same scope.
 */
@SuppressWarnings("ReferenceEquality") // policies are told apart by identity
final class Bindings {
    /** The most that one policy has. */
    private static final int MAX_LIMITS = 1 << 18;

    /** So many limits are kept from before the last policy, and compared when none has the very settings of a new one. */
    private static final int FEW = 256;

    private record Kind(Class<?> type, Scope scope) {
        Kind(Limit limit) {
            this(limit.getClass(), limit.scope());
        }
    }

    /** {@code version} counts the port's policies that have bound a limit. */
    private record Entry(PortPolicy policy, int version, int position, Limit limit, Binding binding) {}

    final Port port;

    private final Qos qos;

    /** Each list is immutable. */
    private final Map<Limit, List<Entry>> bySettings = new ConcurrentHashMap<>();

    // Oldest first.
    private final Map<Kind, Set<Entry>> byKind = new HashMap<>();
    private final Set<Entry> all = new LinkedHashSet<>();

    /** Meters whose place one with other rates took under the latest policy, which may yet turn out to have them too. */
    private final Map<Limit, Entry> displaced = new HashMap<>();

    private @Nullable PortPolicy latest;
    private int version;
    private int boundByLatest;

    Bindings(Qos qos, Port port) {
        this.qos = qos;
        this.port = port;
    }

    /** Null if the policy has too many. */
    @Nullable
    Binding of(Limit limit, Decision decision) {
        Binding known = find(limit, decision.policy(), decision.position());
        return known != null ? known : bind(limit, decision.policy(), decision.position());
    }

    private @Nullable Binding find(Limit limit, PortPolicy policy, int position) {
        List<Entry> entries = bySettings.getOrDefault(limit, List.of());
        for (int i = 0; i < entries.size(); i++) {
            if (entries.get(i).policy == policy && entries.get(i).position == position) {
                return entries.get(i).binding;
            }
        }
        return null;
    }

    private synchronized @Nullable Binding bind(Limit limit, PortPolicy policy, int position) {
        Binding raced = find(limit, policy, position);
        if (raced != null || (policy == latest && boundByLatest == MAX_LIMITS)) {
            return raced;
        }
        Entry own = policy == latest ? displaced.remove(limit) : null;
        Entry predecessor = own != null
                ? own
                : Stream.concat(
                                bySettings.getOrDefault(limit, List.of()).stream(),
                                byKind.getOrDefault(new Kind(limit), Set.of()).stream()
                                        .limit(FEW)
                                        .takeWhile(entry -> entry.policy != policy))
                        .filter(entry -> entry.policy != policy)
                        .min(Comparator.comparing(
                                        (Entry entry) -> !entry.limit.marker().equals(limit.marker()))
                                .thenComparing(entry -> entry.position != position))
                        .orElse(null);
        Binding binding = limit.bind(qos, predecessor == null ? null : predecessor.binding);
        if (policy != port.policy()) {
            return binding; // its plan is about to be retired, and it must not displace the new policy's binding
        }
        if (policy != latest) {
            latest = policy;
            version++;
            boundByLatest = 0;
            displaced.clear();
        }
        if (predecessor != null && own == null) {
            remove(predecessor);
            if (limit instanceof Metering && !predecessor.limit.marker().equals(limit.marker())) {
                displaced.put(predecessor.limit, predecessor);
            }
        }
        while (all.size() > FEW && all.iterator().next().version < version - 1) {
            remove(all.iterator().next());
        }
        add(new Entry(policy, version, position, limit, binding));
        return binding;
    }

    private void add(Entry entry) {
        boundByLatest++;
        all.add(entry);
        byKind.computeIfAbsent(new Kind(entry.limit), kind -> new LinkedHashSet<>())
                .add(entry);
        bySettings.merge(
                entry.limit,
                List.of(entry),
                (known, one) -> Stream.concat(known.stream(), one.stream()).toList());
    }

    private void remove(Entry entry) {
        all.remove(entry);
        byKind.computeIfPresent(
                new Kind(entry.limit), (kind, known) -> known.remove(entry) && known.isEmpty() ? null : known);
        bySettings.computeIfPresent(
                entry.limit,
                (limit, known) -> known.size() == 1
                        ? null
                        : known.stream().filter(other -> other != entry).toList());
    }
}
