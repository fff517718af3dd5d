package io.millrace.engine.internal.plan;

import java.lang.invoke.VarHandle;

/**
 * One version of a port's policy. Changing the policy retires it with a single store, and so every plan made under it.
 * It holds nothing else, since old plans outlive their layers.
 */
public final class Generation {
    /** Plain, for the packet path: each burst begins with a fence, which is as soon as a change need be seen. */
    boolean retired;

    public void retire() {
        retired = true;
        VarHandle.fullFence();
    }
}
