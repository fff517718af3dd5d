package io.millrace.policy.internal.link;

import io.millrace.engine.Address;
import io.millrace.engine.Layer;
import io.millrace.engine.Prefix;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What one layer looks like to the other stations of a link. Layers register a reader, and so need no public method. */
public sealed interface Presence {
    /** It receives at these addresses, from the uplink's side. */
    record Addressed(List<Prefix> prefixes) implements Presence {}

    /** It sends from {@code mac} both ways, and is a gateway at {@code addresses} on the port's side. */
    record Hop(long mac, long gatewayMac, List<Address> addresses) implements Presence {}

    /** It carries whole frames, and hides the layers above it from the uplink. */
    record TunnelEnd(long mac, long gatewayMac, Address local, int mtu) implements Presence {}

    static <L extends Layer> void register(Class<L> type, Function<L, Presence> reader) {
        Readers.BY_TYPE.put(type, layer -> reader.apply(type.cast(layer)));
    }

    /** Null for a layer that cannot be seen. */
    static @Nullable Presence of(Layer layer) {
        Function<Layer, Presence> reader = Readers.BY_TYPE.get(layer.getClass());
        return reader == null ? null : reader.apply(layer);
    }

    static Prefix alone(Address address) {
        return Prefix.of(address.toString());
    }

    final class Readers {
        private static final Map<Class<?>, Function<Layer, Presence>> BY_TYPE = new ConcurrentHashMap<>();

        private Readers() {}
    }
}
