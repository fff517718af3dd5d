package io.millrace.cli.policy;

import io.millrace.engine.Layer;
import io.millrace.engine.Traits;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.IntSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The layers that some of a port's packets cross, in order, for the checks that compare one layer with another.
 *
 * <p>A port's own list is its first path. Each {@code branch} in a list forks into further paths, in which the layers of
 * one of its prefixes stand in its place. Any other branch stays in a path as a single layer.
 *
 * @param prefix the branch's entry that leads here, or null for the port's own list
 * @param own the part of {@code places} that the prefix or the port lists
 * @param forks one for each branch in {@code own}
 */
record LayerPath(@Nullable Value prefix, List<Place> places, List<Place> own, List<Fork> forks) {
    /** One use of a layer. Aliases may use a layer many times, so places are told apart by identity. */
    static final class Place {
        final Value text;
        final Layer layer;

        private Place(Value text, Layer layer) {
            this.text = text;
            this.layer = layer;
        }

        boolean is(String kind) {
            return text.name().equals(kind);
        }

        Traits traits() {
            return layer.traits();
        }
    }

    /** Prefixes that are aliases of one list share a path. It is incomplete if the reader ran out of room. */
    record Fork(List<LayerPath> paths, boolean isComplete) {}

    /** This path and all that fork from it. */
    Stream<LayerPath> all() {
        return Stream.concat(
                Stream.of(this),
                forks.stream().flatMap(fork -> fork.paths.stream()).flatMap(LayerPath::all));
    }

    /** Reads the paths of one file. */
    static final class Reader {
        /**
         * Aliases can make billions of paths through nested branches, and each path may repeat a huge layer. So
         * branches are followed only until their paths hold this many values and addresses.
         */
        private static final long MAX_SIZE = 1 << 21;

        private final Layers layers;
        private long size;

        Reader(Layers layers) {
            this.layers = layers;
        }

        /** {@code portSize} is how many of the port's own addresses a check of one path may read. */
        LayerPath read(List<Value> items, IntSupplier portSize) {
            return read(null, List.of(), items, List.of(), portSize);
        }

        private LayerPath read(
                @Nullable Value prefix, List<Place> above, List<Value> items, List<Place> below, IntSupplier portSize) {
            List<Place> own = Layers.listed(items).stream()
                    .map(text -> new Place(text, layers.readOnce(text)))
                    .toList();
            List<Place> places =
                    Stream.of(above, own, below).flatMap(List::stream).toList();
            if (prefix != null) {
                size += 1L
                        + portSize.getAsInt()
                        + places.stream().mapToLong(Reader::sizeOf).sum();
            }
            List<Fork> forks = new ArrayList<>();
            for (int i = above.size(); i < above.size() + own.size(); i++) {
                if (places.get(i).is(Layers.BRANCH)) {
                    forks.add(fork(places, i, portSize));
                }
            }
            return new LayerPath(prefix, places, own, forks);
        }

        private Fork fork(List<Place> places, int at, IntSupplier portSize) {
            List<LayerPath> paths = new ArrayList<>();
            if (size > MAX_SIZE) {
                return new Fork(paths, false);
            }
            Set<Node> seen = Collections.newSetFromMap(new IdentityHashMap<>());
            for (Value prefix : places.get(at).text.entries()) {
                if (size++ > MAX_SIZE) {
                    return new Fork(paths, false);
                }
                if (seen.add(prefix.node())) {
                    List<Place> below = places.subList(at + 1, places.size());
                    paths.add(read(prefix, places.subList(0, at), prefix.list(), below, portSize));
                }
            }
            return new Fork(paths, true);
        }

        private static long sizeOf(Place place) {
            return place.traits().addresses().size()
                    + (place.is(Layers.BRANCH) ? 1 : place.text.node().expandedSize());
        }
    }
}
