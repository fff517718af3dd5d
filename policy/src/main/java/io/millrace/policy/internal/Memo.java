package io.millrace.policy.internal;

import java.util.Arrays;
import java.util.function.IntFunction;

/**
 * Remembers a function's results for a few numbers, such as the steps for each MTU, so that only a number's first use
 * allocates. Lock-free: threads that race may each make the value, and either's will do.
 */
public final class Memo<V> {
    private static final int MAX_ENTRIES = 256;

    private record Entry(int key, Object value) {}

    private final IntFunction<V> function;
    private volatile Entry[] entries = {};

    public Memo(IntFunction<V> function) {
        this.function = function;
    }

    @SuppressWarnings("unchecked") // every value came from the function
    public V get(int key) {
        Entry[] known = entries;
        for (Entry entry : known) {
            if (entry.key == key) {
                return (V) entry.value;
            }
        }
        V value = function.apply(key);
        Entry[] more = Arrays.copyOf(known, known.length % MAX_ENTRIES + 1);
        more[more.length - 1] = new Entry(key, value);
        entries = more;
        return value;
    }
}
