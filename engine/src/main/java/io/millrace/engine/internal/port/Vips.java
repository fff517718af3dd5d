package io.millrace.engine.internal.port;

import io.millrace.engine.Address;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Traits;
import io.millrace.engine.internal.base.EndpointKey;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The virtual endpoints of all ports' balancers, and their backends' addresses. It only grows, so a topology that adds a port
 * shares the last one's. Any thread may ask, with a key of its own to overwrite.
 */
public final class Vips {
    public static final int NONE = -1;

    public final Forwards forwards = new Forwards();
    public final ErrorListeners errorListeners = new ErrorListeners();

    private final Map<EndpointKey, Integer> portIds = new ConcurrentHashMap<>();
    private final Set<EndpointKey> backends = ConcurrentHashMap.newKeySet();

    /** The id of the first port that has this virtual endpoint, or {@link #NONE}. */
    public int portOf(EndpointKey scratch, int version, long high, long low, int proto, int port) {
        Integer id = portIds.isEmpty() ? null : portIds.get(scratch.set(version, high, low, proto, port));
        return id == null ? NONE : id;
    }

    public boolean isBackend(EndpointKey scratch, Address address) {
        return backends.contains(scratch.set(address, 0, 0));
    }

    /** Whether a NAT must leave an outside port alone. */
    public boolean isVirtual(EndpointKey scratch, Address address, int proto, int port) {
        return portOf(scratch, address.version(), address.high(), address.low(), proto, port) != NONE;
    }

    void add(PortConfig config) {
        for (int position = 0; position < config.layers.length; position++) {
            add(config.port.id(), position, config.traits.all().get(position));
        }
    }

    void add(int portId, int position, Traits traits) {
        errorListeners.add(portId, position, traits);
        for (Traits.Service service : traits.services()) {
            Endpoint vip = service.vip();
            portIds.putIfAbsent(new EndpointKey().set(vip.address(), service.protocol(), vip.port()), portId);
            service.backends().forEach(backend -> backends.add(new EndpointKey().set(backend.address(), 0, 0)));
        }
    }
}
