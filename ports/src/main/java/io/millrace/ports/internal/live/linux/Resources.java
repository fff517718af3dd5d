package io.millrace.ports.internal.live.linux;

import java.util.ArrayDeque;
import java.util.Deque;

/** Resources that end together, the newest first. */
public final class Resources implements Resource {
    private final Deque<Resource> held = new ArrayDeque<>();

    public synchronized <T extends Resource> T add(T resource) {
        held.push(resource);
        return resource;
    }

    /** Moves them all to a new owner: how a {@code try} block keeps what it has finished building. */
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
