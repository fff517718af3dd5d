package io.millrace.engine.internal.slowpath;

import io.millrace.engine.Decision.Unless;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Tuple;
import org.jspecify.annotations.Nullable;

/** A drop that one of a port's layers has asked for, and that another can lift by the time that the last has been asked. */
final class DeferredDrop {
    /** Whether a rule has allowed the packet. */
    boolean allowed;

    private final Tuple then = new Tuple();
    private Unless unless = Unless.ALLOWED;
    private @Nullable DropReason reason;

    void clear() {
        allowed = false;
        reason = null;
    }

    /** Of two that both stand, the one that is easier to lift is of no consequence. */
    void add(Unless lifted, DropReason why, Tuple packet) {
        if (lifted != Unless.ALLOWED || standing(packet) == null) {
            unless = lifted;
            reason = why;
            then.copyValues(packet);
        }
    }

    @Nullable
    DropReason standing(Tuple packet) {
        if (reason == null || (unless == Unless.ALLOWED && allowed)) {
            return null;
        }
        return (unless == Unless.TRANSLATED ? packet.hasSourceOf(then) : packet.hasDestinationOf(then)) ? reason : null;
    }
}
