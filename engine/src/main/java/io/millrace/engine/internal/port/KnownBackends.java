package io.millrace.engine.internal.port;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Traits;
import io.millrace.engine.internal.base.EndpointKey;
import java.util.ArrayDeque;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The backends that a port's earlier policies listed, which may still be answering clients. One thread adds, and any asks. */
public final class KnownBackends {
    private static final int CAPACITY = 16_384;

    private final Set<EndpointKey> known = ConcurrentHashMap.newKeySet();
    private final ArrayDeque<EndpointKey> oldestFirst = new ArrayDeque<>(0);

    public boolean contains(EndpointKey backend) {
        return known.contains(backend);
    }

    void addAll(Traits outgoing) {
        for (Traits.Service service : outgoing.services()) {
            for (Endpoint backend : service.backends()) {
                add(new EndpointKey().set(backend.address(), service.protocol(), backend.port()));
            }
        }
    }

    private void add(EndpointKey backend) {
        if (known.add(backend)) {
            oldestFirst.add(backend);
        }
        if (oldestFirst.size() > CAPACITY) {
            known.remove(oldestFirst.remove());
        }
    }
}
