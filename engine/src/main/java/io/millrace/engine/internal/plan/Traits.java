package io.millrace.engine.internal.plan;

import io.millrace.engine.Decision;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.PortPolicy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiPredicate;
import java.util.function.Function;

/** What the engine must know of a layer before it asks it. The built-in layers register here, and so need no public method. */
public final class Traits {
    /** A virtual address and port, and the backends behind it. */
    public record Service(int proto, Endpoint vip, List<Endpoint> backends) {}

    private static final Map<Class<?>, Function<Layer, Service>> SERVICES = new ConcurrentHashMap<>();
    private static final Map<Class<?>, BiPredicate<Layer, Decision>> HIDERS = new ConcurrentHashMap<>();
    private static final Set<Class<?>> ADDRESSES_ONLY = ConcurrentHashMap.newKeySet();

    private Traits() {}

    public static <L extends Layer> void registerService(Class<L> type, Function<L, Service> reader) {
        SERVICES.put(type, layer -> reader.apply(type.cast(layer)));
    }

    /** For a layer that reads no port and keeps no state, and so can decide a later fragment without its first. */
    public static void registerAddressesOnly(Class<? extends Layer> type) {
        ADDRESSES_ONLY.add(type);
    }

    /** For a NAT, which says whether it hides the destination of the inbound packet that a decision shows. */
    public static <L extends Layer> void registerHider(Class<L> type, BiPredicate<L, Decision> hides) {
        HIDERS.put(type, (layer, decision) -> hides.test(type.cast(layer), decision));
    }

    public static List<Service> servicesOf(PortPolicy policy) {
        List<Service> services = new ArrayList<>();
        for (Layer layer : policy.layers()) {
            Function<Layer, Service> reader = SERVICES.get(layer.getClass());
            if (reader != null) {
                services.add(reader.apply(layer));
            }
        }
        return services;
    }

    public static boolean hides(Layer layer, Decision decision) {
        BiPredicate<Layer, Decision> hider = HIDERS.get(layer.getClass());
        return hider != null && hider.test(layer, decision);
    }

    public static boolean needsOnlyAddresses(Layer layer) {
        return ADDRESSES_ONLY.contains(layer.getClass());
    }
}
