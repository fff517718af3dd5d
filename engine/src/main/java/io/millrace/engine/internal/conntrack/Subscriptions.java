package io.millrace.engine.internal.conntrack;

import io.millrace.engine.DependencyKeys;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

/**
 * The engines that have used one table. A layer subscribes and then reads the data; a writer changes the data and then
 * reads the subscribers. So either the layer sees the change, or its engine is told of it.
 */
public final class Subscriptions implements DependencyKeys {
    private static final AtomicLong TABLES = new AtomicLong();

    /** Keeps equal keys of different tables apart. */
    private final long salt = TABLES.incrementAndGet() * 0xd6e8feb86659fd93L;

    private final AtomicReference<List<WeakReference<Dependencies>>> engines = new AtomicReference<>(List.of());

    /** Returns the key as the engine knows it. It allocates only for an engine's first. */
    public long subscribe(Dependencies engine, long key) {
        for (List<WeakReference<Dependencies>> known = known(); !has(known, engine); known = known()) {
            List<WeakReference<Dependencies>> more = new ArrayList<>(known);
            more.removeIf(other -> other.refersTo(null));
            more.add(new WeakReference<>(engine));
            engines.compareAndSet(known, more);
        }
        return key + salt;
    }

    @Override
    public void revalidate(long key) {
        for (WeakReference<Dependencies> subscriber : known()) {
            Dependencies engine = subscriber.get();
            if (engine != null) {
                engine.change(key + salt);
            }
        }
    }

    private List<WeakReference<Dependencies>> known() {
        return Objects.requireNonNull(engines.get());
    }

    private static boolean has(List<WeakReference<Dependencies>> known, Dependencies engine) {
        for (int i = 0; i < known.size(); i++) {
            if (known.get(i).refersTo(engine)) {
                return true;
            }
        }
        return false;
    }
}
