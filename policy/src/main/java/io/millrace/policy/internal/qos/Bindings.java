package io.millrace.policy.internal.qos;

import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.parser.internal.Descriptor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Each port's {@link Binding}s. A limit is bound by the first connection that it applies to under a policy, which is the
 * only one that allocates. It then takes the place and the state of an earlier policy's limit of the same scope.
 */
@SuppressWarnings("ReferenceEquality") // policies and ports are told apart by identity
final class Bindings {
    /** Four for each layer that a file may give a port. Past this, those of earlier policies are forgotten. */
    private static final int MAX_PER_PORT = 256;

    private record Entry(Port port, PortPolicy policy, int position, Limit limit, Binding binding) {}

    private final Qos qos;
    /** By port id. Each list is immutable, and replaced by CAS. */
    private final AtomicReferenceArray<List<Entry>> byPort = new AtomicReferenceArray<>(Descriptor.MAX_PORT + 1);

    Bindings(Qos qos) {
        this.qos = qos;
    }

    /** Adds a limit's step for this priority. */
    static void apply(Limit limit, Judgement judgement, int priority) {
        if (judgement.isDryRun()) {
            Binding.applyUnbound(judgement, limit.scope());
        } else {
            Qos.of(judgement).bindings.of(limit, judgement).applyTo(judgement, priority);
        }
    }

    void forget(int portId) {
        byPort.set(portId, List.of());
    }

    private Binding of(Limit limit, Judgement judgement) {
        Port port = judgement.port();
        PortPolicy policy = judgement.policy();
        while (true) {
            List<Entry> known = byPort.get(port.id());
            for (int i = 0; known != null && i < known.size(); i++) {
                Entry entry = known.get(i);
                if (entry.port == port
                        && entry.policy == policy
                        && entry.position == judgement.position()
                        && (entry.limit == limit || entry.limit.equals(limit))) {
                    return entry.binding;
                }
            }
            Binding made = tryBind(limit, port, policy, judgement.position(), known);
            if (made != null) {
                return made;
            }
        }
    }

    /** Null if another worker changed the port's list first. */
    private @Nullable Binding tryBind(
            Limit limit, Port port, PortPolicy policy, int position, @Nullable List<Entry> known) {
        List<Entry> entries = new ArrayList<>(known == null ? List.of() : known);
        entries.removeIf(entry -> entry.port != port); // a removed port had this id
        Entry predecessor = entries.stream()
                .filter(entry -> entry.policy != policy
                        && entry.limit.getClass() == limit.getClass()
                        && entry.limit.scope().equals(limit.scope()))
                .min(Comparator.comparing((Entry entry) -> !entry.limit.marker().equals(limit.marker()))
                        .thenComparing(entry -> entry.position != position))
                .orElse(null);
        Binding binding = limit.bind(qos, predecessor == null ? null : predecessor.binding);
        if (policy != port.policy()) {
            return binding; // its plan is about to be retired, and it must not displace the new policy's binding
        }
        entries.removeIf(entry -> entry == predecessor);
        if (entries.size() == MAX_PER_PORT) {
            entries.remove(entries.stream()
                    .filter(entry -> entry.policy != policy)
                    .findFirst()
                    .orElseThrow(() -> new IllegalStateException("port " + port.name() + " has over " + MAX_PER_PORT
                            + " meters and shapers; give fewer of them a bucket per source or connection")));
        }
        entries.add(new Entry(port, policy, position, limit, binding));
        return byPort.compareAndSet(port.id(), known, entries) ? binding : null;
    }
}
