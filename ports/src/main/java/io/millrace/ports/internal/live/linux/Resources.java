package io.millrace.ports.internal.live.linux;

import java.util.ArrayDeque;
import java.util.Deque;

/** Resources that are closed together, the newest first. */
public final class Resources implements Resource {
    private final Deque<Resource> held = new ArrayDeque<>();

    public synchronized <T extends Resource> T add(T resource) {
        held.push(resource);
        return resource;
    }

    /**
     * Moves all the resources to a new owner. A {@code try} block calls this on success, so that they are closed only
     * on failure.
     */
    public synchronized Resources handOver() {
        var owner = new Resources();
        owner.held.addAll(held);
        held.clear();
        return owner;
    }

    @Override
    public synchronized void close() {
        while (!held.isEmpty()) {
            held.pop().close();
        }
    }
}
