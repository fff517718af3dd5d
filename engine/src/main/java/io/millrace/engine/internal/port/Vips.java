package io.millrace.engine.internal.port;

import io.millrace.engine.Address;
import io.millrace.engine.internal.plan.Traits;
import io.millrace.engine.internal.state.EndpointKey;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The virtual endpoints of all ports' balancers, and their backends' addresses. It only grows, so a topology that adds a port
 * shares the last one's. Any thread may ask, with a key of its own to overwrite.
 */
public final class Vips {
    public static final int NONE = -1;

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

    void add(Regime regime) {
        for (Traits.Service service : Traits.servicesOf(regime.policy)) {
            portIds.putIfAbsent(
                    new EndpointKey()
                            .set(
                                    service.vip().address(),
                                    service.proto(),
                                    service.vip().port()),
                    regime.port.id());
            service.backends().forEach(backend -> backends.add(new EndpointKey().set(backend.address(), 0, 0)));
        }
    }
}
