package io.millrace.policy.internal.qos;

import io.millrace.engine.Decision;
import io.millrace.engine.Port;
import io.millrace.engine.internal.plan.Services;
import io.millrace.engine.internal.slowpath.LayerDecision;
import io.millrace.parser.internal.Descriptor;
import java.util.BitSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * What one engine keeps for its meters and shapers. It uses the engine's internals because buckets and held packets are off the
 * heap, and must be freed with the engine's own memory, once no worker is in a call.
 */
final class Qos implements Services.PerPort {
    private static final Services.Kind<Qos> KIND = Qos::new;
    private static final Services.Kind<BucketTable> BUCKETS = services ->
            new BucketTable(services.arena, services.maxConnections, services.maxWorkers, services.random());

    final Services services;
    final ShapedPackets.Kind shapedPackets;

    private final AtomicLong lastAccount = new AtomicLong();

    /** By port id. */
    private final AtomicReferenceArray<@Nullable Bindings> bindings =
            new AtomicReferenceArray<>(Descriptor.MAX_PORT + 1);

    private Qos(Services services) {
        this.services = services;
        shapedPackets = new ShapedPackets.Kind(services);
    }

    static Qos of(Decision decision) {
        return ((LayerDecision) decision).services().get(KIND);
    }

    @Override
    public void forget(BitSet portIds) {
        portIds.stream().forEach(id -> bindings.set(id, null));
    }

    /** A removed port may have had the same id. */
    @SuppressWarnings("ReferenceEquality")
    Bindings bindingsOf(Port port) {
        Bindings known = bindings.get(port.id());
        if (known != null && known.port == port) {
            return known;
        }
        bindings.compareAndSet(port.id(), known, new Bindings(this, port));
        return bindingsOf(port);
    }

    BucketTable bucketTable() {
        return services.get(BUCKETS);
    }

    int maxWorkers() {
        return services.maxWorkers;
    }

    long nextAccountId() {
        return lastAccount.incrementAndGet();
    }
}
