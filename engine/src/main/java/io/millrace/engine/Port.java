package io.millrace.engine;

import io.millrace.engine.internal.port.PortState;
import io.millrace.parser.Ingress;

/**
 * A port of an {@link Engine}, or its uplink. Safe for any thread.
 *
 * <p>A change of policy takes no longer with more connections, and each of them is revalidated at its next packet.
 * Other ports are left alone, unless a new {@code owns} or network may take packets from them. The methods that change a port throw {@link IllegalStateException} for the uplink, which has
 * no policy, and for a port that was removed.
 */
public sealed interface Port extends Ingress permits PortState {
    String name();

    PortPolicy policy();

    /** Changes the layers, and keeps the other settings. */
    void replace(Layer... layers);

    /**
     * Changes the whole policy.
     *
     * @throws IllegalArgumentException if it has another name or link, or cannot stand beside the other ports'; the
     *     running policy then stays
     */
    void replace(PortPolicy policy);

    /** From each worker's next call, nothing arrives or leaves on it. Workers end its connections as they poll. */
    void remove();

    /** How many connections it has now. */
    int connections();
}
