package io.millrace.engine.internal.judge;

import io.millrace.parser.internal.Tuple;
import org.jspecify.annotations.Nullable;

/** The {@link Proviso} that one port's layers have left on a packet. */
final class Provisos {
    /** Whether a rule has allowed the packet, or a forward has taken it. */
    boolean allowed;

    private final Tuple then = new Tuple();
    private @Nullable Proviso proviso;

    void clear() {
        allowed = false;
        proviso = null;
    }

    /** Of two that both stand, the one that is easier to lift is of no consequence. */
    void add(Proviso next, Tuple packet) {
        if (next != Proviso.HIDDEN || standing(packet) == null) {
            proviso = next;
            then.copyValues(packet);
        }
    }

    @Nullable
    Proviso standing(Tuple packet) {
        if (proviso == null || (proviso == Proviso.HIDDEN && allowed)) {
            return null;
        }
        return (proviso == Proviso.STRAY_ANSWER ? packet.hasSourceOf(then) : packet.hasDestinationOf(then))
                ? proviso
                : null;
    }
}
