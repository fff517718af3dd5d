package io.millrace.engine.internal.port;

import io.millrace.engine.Layer;
import io.millrace.engine.Traits;
import io.millrace.engine.internal.base.EndpointKey;
import io.millrace.parser.internal.Tuple;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** All ports' {@linkplain Traits.ErrorListener listeners}, by address and tunnel id. It only grows. Any thread may ask. */
public final class ErrorListeners {
    /** A listener, and the layer whose traits have it. */
    public record Entry(int portId, int position, Layer listener) {}

    /** Thousands of ports may share an address, and one forged error must not be shown to them all. */
    private static final int MAX_ASKED = 64;

    private final Map<EndpointKey, List<Entry>> entries = new ConcurrentHashMap<>();

    /** Those at a quote's source address: for one tunnel id, or with {@link Tuple#ABSENT} for any. */
    public List<Entry> of(EndpointKey scratch, Tuple quote, long tunnelId) {
        return entries.getOrDefault(keyOf(scratch, quote.ipVersion, quote.srcHigh, quote.srcLow, tunnelId), List.of());
    }

    void add(int portId, int position, Traits traits) {
        for (Traits.ErrorListener listener : traits.errorListeners()) {
            var local = listener.local();
            Entry entry = new Entry(portId, position, listener.layer());
            for (long id : new long[] {listener.tunnelId(), Tuple.ABSENT}) {
                EndpointKey key = keyOf(new EndpointKey(), local.version(), local.high(), local.low(), id);
                entries.merge(key, List.of(entry), (known, one) -> with(known, entry));
            }
        }
    }

    /** Ports that share a layer need it asked only once. */
    private static List<Entry> with(List<Entry> known, Entry entry) {
        return known.size() == MAX_ASKED || known.stream().anyMatch(other -> other.listener.equals(entry.listener))
                ? known
                : Stream.concat(known.stream(), Stream.of(entry)).toList();
    }

    private static EndpointKey keyOf(EndpointKey key, int version, long high, long low, long tunnelId) {
        return key.set(version, high, low, (int) tunnelId, tunnelId == Tuple.ABSENT ? 0 : 1);
    }
}
