package io.millrace.engine;

import io.millrace.engine.internal.datapath.ExceptionRing;
import java.util.function.Consumer;

/**
 * Punted packets, and copies of every SYN, FIN and RST, for a controller. Nobody has to read it: a full queue drops and
 * counts, and no state depends on it. A port may hold only as much of it as is left free, so none can lock out the rest.
 */
public sealed interface ExceptionQueue permits ExceptionRing {
    /**
     * Hands up to {@code limit} packets to a handler, oldest first, and returns how many. One thread at a time.
     * What the handler throws ends the poll, and the packet that it had is gone; so keep the limit within a burst's room.
     *
     * @throws IllegalStateException if another poll is under way
     */
    int poll(Consumer<ExceptionPacket> handler, int limit);
}
