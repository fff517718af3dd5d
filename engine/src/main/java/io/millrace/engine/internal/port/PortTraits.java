package io.millrace.engine.internal.port;

import io.millrace.engine.Layer;
import io.millrace.engine.Traits;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The traits of one policy's layers. A layer that has none of its own, such as a lambda, gets those that are declared while it is
 * being asked. Learning takes a lock, once for each.
 */
public final class PortTraits {
    /** A lambda that makes a new layer for each packet must not fill the heap. */
    private static final int MAX_LEARNT = 4096;

    private final Layer[] layers;
    private final Traits[] own;
    private final List<Set<Traits>> learnt;
    private volatile List<Traits> known;
    private volatile boolean probed;

    PortTraits(Layer[] layers) {
        this.layers = layers;
        own = Arrays.stream(layers).map(Layer::traits).toArray(Traits[]::new);
        known = List.of(own);
        learnt = known.stream()
                .<Set<Traits>>map(traits -> ConcurrentHashMap.newKeySet())
                .toList();
    }

    /** By position. */
    public List<Traits> all() {
        return known;
    }

    /** Whether a layer says nothing of itself, and has so far declared only traits that leave addresses alone. */
    public boolean isTakenForTransparent(int position) {
        return own[position] == Traits.UNKNOWN && !known.get(position).mayTranslate();
    }

    /** Adds to a layer's traits. False if that tells nothing new. */
    public boolean learn(int position, Traits traits, PortConfig config, Vips vips) {
        if (own[position] == traits
                || learnt.get(position).contains(traits)
                || learnt.get(position).size() >= MAX_LEARNT) {
            return false;
        }
        synchronized (this) {
            List<Traits> next = new ArrayList<>(known);
            next.set(
                    position,
                    next.get(position) == Traits.UNKNOWN
                            ? traits
                            : next.get(position).and(traits));
            known = List.copyOf(next);
            vips.add(config.port.id(), position, traits);
            vips.forwards.add(config.port.id(), traits);
            return learnt.get(position).add(traits) && traits != Traits.UNKNOWN;
        }
    }

    /** Learns, once, what the layers would declare, for a packet that is about to be stopped before it has met them all. */
    public void probe(PortConfig config, Vips vips) {
        for (int position = 0; !probed && position < layers.length; position++) {
            learn(position, Traits.of(layers[position]), config, vips);
        }
        probed = true;
    }

    /** A wrapper may read ports itself, so only what a layer says of itself counts here. */
    boolean needsPorts() {
        return Arrays.stream(own).anyMatch(Traits::needsPorts);
    }
}
