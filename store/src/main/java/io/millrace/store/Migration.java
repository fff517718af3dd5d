package io.millrace.store;

import io.millrace.engine.Engine;
import io.millrace.engine.Port;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.store.internal.PortStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/**
 * Copies one port's connections to another engine, which may have another hash key, clock and names.
 *
 * <p>Any thread may call these under traffic; a call takes a worker's slot until it returns. {@code nowNanos} is by that
 * engine's own clock. None closes its stream, and none needs Chronicle Map's JVM flags. Each throws {@link
 * IllegalArgumentException} for the uplink, and for a port that the engine does not have, and {@link
 * IllegalStateException} if the engine is closed or has no worker's slot free.
 */
public final class Migration {
    private Migration() {}

    /**
     * Writes a port's connections, and leaves them in the engine. Their traffic may go on, so the importing engine enforces
     * their TCP windows only once it has seen both sides.
     *
     * @return how many it wrote
     * @throws IOException if the stream fails; what was written by then cannot be imported
     */
    public static long exportPort(Engine engine, Port port, OutputStream out, long nowNanos) throws IOException {
        return export(engine, port, out, nowNanos, false);
    }

    /** As {@link #exportPort}, for a port that passes no more packets here. TCP windows stay enforced. */
    public static long exportPausedPort(Engine engine, Port port, OutputStream out, long nowNanos) throws IOException {
        return export(engine, port, out, nowNanos, true);
    }

    /**
     * Gives a port the exported connections that its policy permits, each as idle as it was at the export. It reads
     * nothing past their end.
     *
     * @throws StateException if the stream is cut, corrupt, foreign or newer; nothing is then imported
     * @throws IOException if the stream fails; nothing is imported then either
     */
    public static Restoration importPort(Engine engine, Port port, InputStream in, long nowNanos) throws IOException {
        try (var access = StateAccess.of(engine)) {
            return new PortStream(access, nameIn(engine, port), nowNanos).read(in);
        }
    }

    private static long export(Engine engine, Port port, OutputStream out, long now, boolean paused)
            throws IOException {
        try (var access = StateAccess.of(engine)) {
            return new PortStream(access, nameIn(engine, port), now).write(out, paused);
        }
    }

    private static String nameIn(Engine engine, Port port) {
        if (!engine.ports().contains(port)) {
            throw new IllegalArgumentException("port \"%s\" is not one of this engine's".formatted(port.name()));
        }
        return port.name();
    }
}
