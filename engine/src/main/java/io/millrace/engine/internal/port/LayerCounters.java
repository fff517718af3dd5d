package io.millrace.engine.internal.port;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** How often each layer of one policy has passed and stopped a packet, and by which rules. Only the slow path writes. */
public final class LayerCounters {
    private static final AtomicLongArray NO_RULES = new AtomicLongArray(0);

    private final AtomicLongArray answers;
    /** Made at a layer's first match, since only the layer knows how many rules it has. */
    private final AtomicReferenceArray<@Nullable AtomicLongArray> matches;

    LayerCounters(int layers) {
        answers = new AtomicLongArray(4 * layers);
        matches = new AtomicReferenceArray<>(2 * layers);
    }

    /** {@code rule} is which of the layer's {@code rules} matched, from 1; or 0. */
    public void count(int layer, boolean outbound, boolean stopped, int rule, int rules) {
        int way = way(layer, outbound);
        answers.incrementAndGet(2 * way + (stopped ? 1 : 0));
        if (rule == 0) {
            return;
        }
        if (matches.get(way) == null) {
            matches.compareAndSet(way, null, new AtomicLongArray(rules));
        }
        AtomicLongArray counts = matches(layer, outbound);
        if (rule <= counts.length()) { // a layer of the user's may ask several filters
            counts.incrementAndGet(rule - 1);
        }
    }

    public long answers(int layer, boolean outbound, boolean stopped) {
        return answers.get(2 * way(layer, outbound) + (stopped ? 1 : 0));
    }

    /** By rule, from 0. */
    public AtomicLongArray matches(int layer, boolean outbound) {
        return Objects.requireNonNullElse(matches.get(way(layer, outbound)), NO_RULES);
    }

    private static int way(int layer, boolean outbound) {
        return 2 * layer + (outbound ? 1 : 0);
    }
}
