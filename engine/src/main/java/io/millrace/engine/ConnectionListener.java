package io.millrace.engine;

/**
 * Follows the lives of an engine's connections, for a log or an export. Each method runs on the worker that caused the
 * event, so it must not use that worker, and should not block or allocate. What it throws goes to {@link
 * Engine.Builder#onError}. A connection that is restored does not open, and closing the engine ends none here.
 */
public interface ConnectionListener {
    /** A first packet or a controller has made a connection. */
    default void opened(Connection connection, long nowNanos) {}

    /**
     * A change of policy has given a connection another translation, backend or tunnel. It keeps its {@linkplain
     * Connection#id id} and its counts.
     */
    default void moved(Connection before, Connection after, long nowNanos) {}

    default void ended(Connection connection, EndReason reason, long nowNanos) {}

    /** As {@link Engine.Builder#onPortBlock}. */
    default void blockChanged(PortBlock block) {}
}
