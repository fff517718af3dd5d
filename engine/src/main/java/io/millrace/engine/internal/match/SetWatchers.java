package io.millrace.engine.internal.match;

import io.millrace.engine.Address;
import io.millrace.engine.Prefix;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.function.ObjLongConsumer;
import java.util.stream.Stream;

/**
 * The engines that have read a set, and the dependency keys by which they hear of its changes. A key stands for some
 * /24s and /48s, whatever the set, so that a connection needs only one for each of its addresses. A set does not keep
 * an engine alive.
 */
public final class SetWatchers {
    private static final int KEY_BITS = 16;
    private static final int KEYS = 1 << KEY_BITS;
    /** Far from the small numbers that users' keys mostly are. A clash would only revalidate more. */
    private static final long FIRST_KEY = 0x5e75L << 48;

    /** Changes with every entry of every set. */
    public static final long ANY_ADDRESS = FIRST_KEY + KEYS;

    private record Watch<T>(WeakReference<T> watcher, ObjLongConsumer<T> onChange) {
        void tell(long key) {
            T alive = watcher.get();
            if (alive != null) {
                onChange.accept(alive, key);
            }
        }
    }

    private volatile Watch<?>[] watches = {};

    public static long keyOf(int version, long high, long low) {
        return keyOf(networkOf(version, high, low));
    }

    /**
     * Call it before reading the set. A writer changes the set and then reads the watchers, so either the reader sees
     * the change or it is told. Only a watcher's first call allocates and takes a lock.
     */
    public <T> void add(T watcher, ObjLongConsumer<T> onChange) {
        if (!has(watcher)) {
            addFirst(watcher, onChange);
        }
    }

    void tell(Prefix changed) {
        Address first = changed.address();
        long network = networkOf(first.version(), first.high(), first.low());
        int wider = Math.max(0, (first.version() == 4 ? 24 : 48) - changed.length());
        for (Watch<?> watch : watches) {
            for (int i = 0; i < 1 << Math.min(wider, KEY_BITS); i++) {
                watch.tell(wider < KEY_BITS ? keyOf(network + i) : FIRST_KEY + i);
            }
            watch.tell(ANY_ADDRESS);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private boolean has(Object watcher) {
        for (Watch<?> watch : watches) {
            if (watch.watcher.get() == watcher) {
                return true;
            }
        }
        return false;
    }

    private synchronized <T> void addFirst(T watcher, ObjLongConsumer<T> onChange) {
        if (!has(watcher)) {
            watches = Stream.concat(
                            Arrays.stream(watches).filter(watch -> watch.watcher.get() != null),
                            Stream.of(new Watch<>(new WeakReference<>(watcher), onChange)))
                    .toArray(Watch<?>[]::new);
        }
    }

    private static long networkOf(int version, long high, long low) {
        return version == 4 ? low >>> 8 : high >>> 16;
    }

    private static long keyOf(long network) {
        return FIRST_KEY + (network * 0x9e3779b97f4a7c15L >>> Long.SIZE - KEY_BITS);
    }
}
