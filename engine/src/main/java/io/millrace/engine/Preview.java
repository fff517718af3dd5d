package io.millrace.engine;

import io.millrace.engine.internal.observe.Previewer;

/**
 * A policy that is not in force, and a place in a walk that tries it on each connection; from {@link Engine#preview}, for
 * {@link Worker#preview}. It holds nothing of the engine's, so it may be dropped at any step. One thread at a time.
 */
public final class Preview {
    /** More may be added. */
    public enum Kind {
        ENDS,
        /** It goes on with another NAT mapping, backend, tunnel peer or port, which its far end may not accept. */
        MOVES
    }

    /**
     * What the policy would do to one connection at its next packet.
     *
     * @param connection as it now is; the worker reuses it for the next
     * @param why for a person
     */
    public record Effect(Connection connection, Kind kind, String why) {}

    final Previewer previewer;

    Preview(Previewer previewer) {
        this.previewer = previewer;
    }

    public boolean isDone() {
        return previewer.walk.done;
    }

    /** How many of the connections tried so far would go on as they are. */
    public long kept() {
        return previewer.kept;
    }
}
