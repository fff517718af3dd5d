package io.millrace.engine.internal.slowpath;

import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Traits;
import java.util.AbstractList;
import java.util.Arrays;
import java.util.List;

/**
 * Where an evaluation is among the layers that one of a port's layers {@linkplain Decision#ask asks} in its place.
 * Reused.
 */
final class Nesting {
    private static final class Level {
        Object choice = "";
        List<Layer> layers = List.of();
        int index;
    }

    /** 0 while one of the port's own layers is being asked. */
    int depth;

    private final Level[] levels = new Level[Decision.MAX_NESTING];
    private final Flattened flattened = new Flattened();

    Nesting() {
        Arrays.setAll(levels, level -> new Level());
    }

    @SuppressWarnings("ReferenceEquality")
    void enter(Object choice, List<Layer> layers) {
        if (depth == levels.length) {
            throw new IllegalStateException("layers are nested more than " + levels.length + " deep");
        }
        Level level = levels[depth++];
        if (level.choice != choice || level.layers != layers) { // spares the collector's write barrier
            level.choice = choice;
            level.layers = layers;
        }
    }

    /** Moves to a layer of the innermost list. */
    Layer select(int index) {
        levels[depth - 1].index = index;
        return selected();
    }

    Layer selected() {
        return levels[depth - 1].layers.get(levels[depth - 1].index);
    }

    /** How far the selected layer would stand after the port's own, if each list took its asker's place. */
    int offset() {
        int offset = 0;
        for (int level = 0; level < depth; level++) {
            offset += levels[level].index;
        }
        return offset;
    }

    /** The port's traits, with each list's in its asker's place. It is a view, which follows the evaluation. */
    List<Traits> flatten(List<Traits> ofPort, int position) {
        flattened.ofPort = ofPort;
        flattened.position = position;
        return flattened;
    }

    void copyFrom(Nesting other) {
        depth = 0;
        while (depth < other.depth) {
            Level level = other.levels[depth];
            enter(level.choice, level.layers);
            levels[depth - 1].index = level.index;
        }
    }

    /** Whether this is inside the layer that another has selected. */
    boolean liesWithin(Nesting outer) {
        for (int level = 0; level < outer.depth && level < depth; level++) {
            if (levels[level].index != outer.levels[level].index) {
                return false;
            }
        }
        return depth > outer.depth;
    }

    /** What follows the name of the port's own layer, such as {@code " 10.0.0.0/8, layer 2: acl"}. */
    String path() {
        StringBuilder text = new StringBuilder();
        for (Level level : Arrays.copyOf(levels, depth)) {
            text.append(' ').append(level.choice);
            if (!level.layers.isEmpty()) {
                text.append(", layer %s: %s"
                        .formatted(
                                level.index + 1, level.layers.get(level.index).name()));
            }
        }
        return text.toString();
    }

    private final class Flattened extends AbstractList<Traits> {
        List<Traits> ofPort = List.of();
        int position;

        @Override
        public Traits get(int index) {
            int start = position + offset();
            int at = index;
            for (int level = depth - 1; level >= 0; level--) {
                List<Layer> layers = levels[level].layers;
                start -= levels[level].index;
                if (at >= start && at < start + layers.size()) {
                    return layers.get(at - start).traits();
                }
                at -= at < start ? 0 : layers.size() - 1;
            }
            return ofPort.get(at);
        }

        @Override
        public int size() {
            int size = ofPort.size();
            for (int level = 0; level < depth; level++) {
                size += levels[level].layers.size() - 1;
            }
            return size;
        }
    }
}
