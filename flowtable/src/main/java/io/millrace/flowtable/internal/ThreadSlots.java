package io.millrace.flowtable.internal;

import java.util.ArrayDeque;
import java.util.function.IntFunction;

/**
 * Lends per-thread state, up to a fixed number at once. What comes back is lent again, so whatever a departing thread
 * could not yet free is freed by the next.
 */
public final class ThreadSlots<T> {
    private final ArrayDeque<T> idle = new ArrayDeque<>();
    private final IntFunction<T> factory;
    private final int limit;
    private final String setting;
    private int made;

    /** {@code setting} names the limit, in errors. */
    public ThreadSlots(int limit, String setting, IntFunction<T> factory) {
        this.limit = limit;
        this.setting = setting;
        this.factory = factory;
    }

    public synchronized T take() {
        if (!idle.isEmpty()) {
            return idle.pop();
        }
        if (made == limit) {
            throw new IllegalStateException("all %d are in use; close one, or raise %s".formatted(limit, setting));
        }
        T state = factory.apply(made);
        made++;
        return state;
    }

    public synchronized void giveBack(T state) {
        idle.push(state);
    }
}
