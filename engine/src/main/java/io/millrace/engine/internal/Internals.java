package io.millrace.engine.internal;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.internal.conntrack.Walk;
import java.util.function.Function;

/** Lets internal packages reach what two public classes keep private. Each class grants it as it is initialised. */
@SuppressWarnings("NullAway.Init") // whoever has an instance has initialised its class
public final class Internals {
    private static volatile Function<Engine, WorkerPool> pools;
    private static volatile Function<ConnectionCursor, Walk> walks;

    private Internals() {}

    public static void grantPools(Function<Engine, WorkerPool> accessor) {
        pools = accessor;
    }

    public static void grantWalks(Function<ConnectionCursor, Walk> accessor) {
        walks = accessor;
    }

    public static WorkerPool pool(Engine engine) {
        return pools.apply(engine);
    }

    public static Walk walk(ConnectionCursor cursor) {
        return walks.apply(cursor);
    }
}
