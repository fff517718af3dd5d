package io.millrace.engine.internal.base;

import java.util.concurrent.atomic.AtomicInteger;

/** A count that never passes the limit that its taker names. */
public final class Quota {
    private final AtomicInteger used = new AtomicInteger();

    public boolean take(int limit) {
        for (int now = used.get(); now < limit; now = used.get()) {
            if (used.compareAndSet(now, now + 1)) {
                return true;
            }
        }
        return false;
    }

    public void giveBack() {
        used.decrementAndGet();
    }

    public int used() {
        return used.get();
    }
}
