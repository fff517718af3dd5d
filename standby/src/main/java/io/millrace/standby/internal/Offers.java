package io.millrace.standby.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import org.jspecify.annotations.Nullable;

/**
 * Saves what it can when both sides have had connections of their own. Before the loser takes the winner's in their place, it
 * offers those that the winner may lack, and the winner takes each that clashes with none of its own.
 *
 * <p>The winner also lacks what it has ended, which must stay ended. So a connection that it has ever had is only brought up
 * to date there, unless its packets show that it is in use now.
 */
final class Offers {
    // An offer's record has one of these in place of a name.
    private static final long IF_PRESENT = 0;
    private static final long IN_ANY_CASE = 1;

    private static final long NOTHING = Long.MAX_VALUE;
    private static final long IN_USE_NANOS = SECONDS.toNanos(2);
    private static final int STEP = 512;

    private final StateAccess access;
    private final Batch batch;
    private final SavedConnection saved = new SavedConnection();

    /** The peer has not heard what this side has forwarded since this time. */
    private long unheardSince = NOTHING;

    private @Nullable ConnectionCursor cursor;
    private long inUseSince;

    Offers(StateAccess access, Channel channel) {
        this.access = access;
        batch = new Batch(Batch.OFFERS, channel);
    }

    void noteForwarding(long engineTime) {
        unheardSince = Math.min(unheardSince, engineTime);
    }

    void noteHeardUntil(long engineTime) {
        if (unheardSince != NOTHING) {
            unheardSince = engineTime;
        }
    }

    void noteAllHeard() {
        unheardSince = NOTHING;
    }

    /** Makes the next step start from the first connection. */
    void rewind() {
        cursor = null;
        batch.discard();
    }

    /** Sends some more. True once all have been sent. {@code allAreNew} if the peer has never had any of them. */
    boolean step(long engineNow, boolean allAreNew) {
        if (unheardSince == NOTHING && !allAreNew) {
            return true;
        }
        if (cursor == null) {
            cursor = new ConnectionCursor();
            inUseSince = engineNow - IN_USE_NANOS;
        }
        for (int i = 0; i < STEP && access.next(cursor, saved) != 0; i++) {
            if (allAreNew || saved.lastSeen() >= unheardSince) {
                boolean wanted = allAreNew || saved.created >= unheardSince || saved.lastSeen() >= inUseSince;
                batch.add(wanted ? IN_ANY_CASE : IF_PRESENT, saved, engineNow);
            }
        }
        batch.flush();
        return cursor.isDone();
    }

    /** On the winner. If both have the same connection, the one with the later packet is the one in use. */
    void take(Inbox inbox, long engineNow) {
        for (int i = 0; i < inbox.size(); i++) {
            SavedConnection offered = inbox.connection(i);
            if (offered != null && (inbox.name(i) == IN_ANY_CASE || access.has(offered))) {
                offered.tcp.forgetWindows();
                StateAccess.Restored restored = access.restore(offered, engineNow, offered.lastSeen());
                // A port in another host's block would be traced to that host.
                if (restored.refusal() == null && (!restored.unchanged() || restored.outsideBlock())) {
                    access.forget(restored.name());
                }
            }
        }
    }
}
