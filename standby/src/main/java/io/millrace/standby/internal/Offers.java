package io.millrace.standby.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import org.jspecify.annotations.Nullable;

/**
 * Saves what it can when both sides have forwarded. Before the loser takes the winner's connections in place of its own, it
 * offers those that it has forwarded unheard. The winner takes each that clashes with none of its own.
 */
final class Offers {
    private static final long NOTHING = Long.MAX_VALUE;
    private static final int STEP = 512;

    /** A worker reads its clock before a burst, and may be held up in the middle of it. */
    private static final long CLOCK_LAG_NANOS = SECONDS.toNanos(1);

    private final StateAccess access;
    private final Batch batch;
    private final SavedConnection saved = new SavedConnection();

    /** The peer may lack connections that have had a packet here since this time. */
    private long unheardSince = NOTHING;

    private @Nullable ConnectionCursor cursor;

    Offers(StateAccess access, Channel channel) {
        this.access = access;
        batch = new Batch(Batch.OFFERS, channel);
    }

    void noteForwarding(long engineTime) {
        unheardSince = Math.min(unheardSince, engineTime - CLOCK_LAG_NANOS);
    }

    void noteHeardUntil(long engineTime) {
        if (unheardSince != NOTHING) {
            unheardSince = engineTime - CLOCK_LAG_NANOS;
        }
    }

    void noteAllHeard() {
        unheardSince = NOTHING;
    }

    /** What the last peer had heard, a new process has not. */
    void noteNewPeer() {
        if (unheardSince != NOTHING) {
            unheardSince = Long.MIN_VALUE;
        }
    }

    /** Makes the next step start from the first connection. */
    void rewind() {
        cursor = null;
        batch.discard();
    }

    /** Sends some more. True once all have been sent. */
    boolean step(long engineNow) {
        if (unheardSince == NOTHING) {
            return true;
        }
        if (cursor == null) {
            cursor = new ConnectionCursor();
        }
        long name;
        for (int i = 0; i < STEP && (name = access.next(cursor, saved)) != 0; i++) {
            if (saved.lastSeen() >= unheardSince) {
                batch.add(name, saved, engineNow);
            }
        }
        batch.flush();
        return cursor.isDone();
    }

    /** On the winner. If both have the same connection, the one with the later packet is the one in use. */
    void take(SavedConnection offered, long engineNow) {
        offered.tcp.forgetWindows();
        StateAccess.Restored restored = access.restore(offered, engineNow, offered.lastSeen());
        if (restored.refusal() == null && !restored.unchanged()) {
            access.forget(restored.name());
        }
    }
}
