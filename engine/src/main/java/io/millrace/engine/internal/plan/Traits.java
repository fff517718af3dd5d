package io.millrace.engine.internal.plan;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What the engine must know of a layer before it asks it. The built-in layers register here, and so need no public method. */
public final class Traits {
    /** A virtual address and port, and the backends behind it. */
    public record Service(int proto, Endpoint vip, List<Endpoint> backends) {}

    private static final Map<Class<?>, Function<Layer, Service>> SERVICES = new ConcurrentHashMap<>();
    private static final Set<Class<?>> ADDRESSES_ONLY = ConcurrentHashMap.newKeySet();

    private Traits() {}

    public static <L extends Layer> void registerService(Class<L> type, Function<L, Service> reader) {
        SERVICES.put(type, layer -> reader.apply(type.cast(layer)));
    }

    /** For a layer that reads no port and keeps no state, and so can decide a later fragment without its first. */
    public static void registerAddressesOnly(Class<? extends Layer> type) {
        ADDRESSES_ONLY.add(type);
    }

    public static @Nullable Service serviceOf(Layer layer) {
        Function<Layer, Service> reader = SERVICES.get(layer.getClass());
        return reader == null ? null : reader.apply(layer);
    }

    public static boolean needsOnlyAddresses(Layer layer) {
        return ADDRESSES_ONLY.contains(layer.getClass());
    }
}
