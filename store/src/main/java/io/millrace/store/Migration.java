package io.millrace.store;

import io.millrace.engine.Engine;
import io.millrace.engine.Port;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** Moves one port's connections to another engine. The signatures are settled; the engine's side is not here yet. */
public final class Migration {
    private Migration() {}

    public static long exportPort(Engine engine, Port port, OutputStream out, long nowNanos) throws IOException {
        throw unfinished();
    }

    public static long exportPausedPort(Engine engine, Port port, OutputStream out, long nowNanos) throws IOException {
        throw unfinished();
    }

    public static Restoration importPort(Engine engine, Port port, InputStream in, long nowNanos) throws IOException {
        throw unfinished();
    }

    private static StateException unfinished() {
        return new StateException("this build cannot migrate connections");
    }
}
