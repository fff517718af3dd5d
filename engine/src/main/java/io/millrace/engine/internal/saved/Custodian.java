package io.millrace.engine.internal.saved;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.internal.Insides;
import io.millrace.engine.internal.worker.Crew;
import io.millrace.engine.internal.worker.Keeper;
import io.millrace.engine.internal.worker.Pipeline;
import org.jspecify.annotations.Nullable;

/**
 * Reads connections out of an engine and puts them into one, under traffic. For one thread; it takes a worker's slot.
 * A connection's name is never 0, and lapses when it ends, is translated otherwise, or moves to a larger table.
 */
public final class Custodian implements AutoCloseable {
    /** Called inside the engine, so it must not use the custodian. The saved connection is reused. */
    public interface Listener {
        void changed(long name, SavedConnection connection);

        void ended(long name);
    }

    private final Crew crew;
    private final Pipeline pipeline;
    private final Keeper keeper;
    private boolean closed;

    private Custodian(Crew crew) {
        this.crew = crew;
        pipeline = crew.hire();
        keeper = pipeline.newKeeper();
    }

    /** Throws {@link IllegalStateException} if the engine is closed, or has its maximum of workers. */
    public static Custodian of(Engine engine) {
        return new Custodian(Insides.crew(engine));
    }

    /** Saves the next connection of a walk, even one that is past its timeout. Returns its name, or 0 at the end. */
    public long next(ConnectionCursor cursor, SavedConnection into) {
        return open().next(Insides.walk(cursor), into);
    }

    /**
     * Judges a connection by today's policy, which keeps its NAT port and backend where it permits them.
     *
     * @return its name, or 0 and a {@link #refusal}
     */
    public long restore(SavedConnection saved, long nowNanos) {
        return open().restore(saved, nowNanos);
    }

    public Refusal refusal() {
        return keeper.refusal();
    }

    /** Whether the connection just restored leaves with the addresses and ports that it had. */
    public boolean wasUnchanged() {
        return keeper.wasUnchanged();
    }

    /** Its name, if the engine has one. */
    public @Nullable String uplink() {
        return keeper.uplink();
    }

    /** Ends a connection with no report and no RST. False if the name has lapsed. */
    public boolean forget(long name) {
        return open().forget(name);
    }

    /**
     * From now on, workers mark each connection that opens, changes its TCP state, moves or ends. Those that exist count
     * as changed, unless this custodian restored them just as they were saved.
     *
     * @throws IllegalStateException if the engine has another watcher
     */
    public void watch() {
        open().watch();
    }

    /** Reports up to {@code limit} changes, and returns how many. A moved connection's new name comes before the old one's end. */
    public int pollChanges(Listener listener, int limit) {
        return open().pollChanges(listener, limit);
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            keeper.unwatch();
            crew.dismiss(pipeline);
        }
    }

    private Keeper open() {
        if (closed) {
            throw new IllegalStateException("this custodian is closed");
        }
        return keeper;
    }
}
