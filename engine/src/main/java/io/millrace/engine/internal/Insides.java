package io.millrace.engine.internal;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.internal.state.Walk;
import io.millrace.engine.internal.worker.Crew;
import java.util.function.Function;

/** Lets internal packages reach what two public classes keep private. Each class grants it as it is initialised. */
@SuppressWarnings("NullAway.Init") // whoever has an instance has initialised its class
public final class Insides {
    private static volatile Function<Engine, Crew> crews;
    private static volatile Function<ConnectionCursor, Walk> walks;

    private Insides() {}

    public static void grantCrews(Function<Engine, Crew> accessor) {
        crews = accessor;
    }

    public static void grantWalks(Function<ConnectionCursor, Walk> accessor) {
        walks = accessor;
    }

    public static Crew crew(Engine engine) {
        return crews.apply(engine);
    }

    public static Walk walk(ConnectionCursor cursor) {
        return walks.apply(cursor);
    }
}
