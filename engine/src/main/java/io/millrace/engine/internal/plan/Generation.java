package io.millrace.engine.internal.plan;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * One version of a port's policy. Changing the policy retires it with a single store, and so every plan made under it.
 * It holds nothing else, since old plans outlive their layers.
 */
public final class Generation {
    private static final AtomicInteger LAPSES = new AtomicInteger();

    /** Plain, for the packet path: each burst begins with a fence, which is as soon as a change need be seen. */
    boolean retired;

    public void retire() {
        retired = true;
        noteLapse();
    }

    /** Changes after any plan of any engine has ceased to be current, so whoever caches plans need watch only this. */
    public static int lapses() {
        return LAPSES.get();
    }

    static void noteLapse() {
        LAPSES.incrementAndGet();
    }
}
