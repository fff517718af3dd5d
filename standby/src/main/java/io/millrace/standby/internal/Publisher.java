package io.millrace.standby.internal;

import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Sends the engine's connections to a peer that follows: first all of them, and then their changes.
 *
 * <p>Nothing queues for a slow peer. Workers only set a bit, and a connection is read when there is room to send it. So a peer
 * that falls behind gets fewer, later records, and costs no memory.
 */
final class Publisher implements StateAccess.Listener {
    /** Records in one step, about 60 KB. */
    private static final int STEP = 512;

    /** Twice what the transport can hold of statuses, so only a peer that confirms nothing reaches it. */
    private static final int MAX_UNCONFIRMED = 1 << 14;

    /**
     * A moment, up to which every change is sent before a status gives its number.
     *
     * @param engineTime by the workers' clock
     * @param time by the agent's
     */
    record Mark(long number, long passes, long engineTime, long time) {}

    private final StateAccess access;
    private final Batch batch;
    private final ArrayDeque<Mark> unconfirmed = new ArrayDeque<>();
    private long serving;
    private long marks;
    private @Nullable Mark next;
    private long sentMark;
    private long firstMarkOfRole;
    private long confirmedTime;
    private long engineNow;
    private boolean behind;

    Publisher(StateAccess access, Channel channel) {
        this.access = access;
        batch = new Batch(Batch.CHANGES, channel);
    }

    /** Starts the peer's copy of that number from nothing, or with 0 stops. */
    void serve(long copy, long now) {
        serving = copy;
        access.unwatch();
        batch.discard();
        unconfirmed.clear();
        next = null;
        sentMark = 0;
        confirmedTime = now;
        behind = false;
        if (copy != 0) {
            access.watch();
        }
    }

    /** Returns how many records it sent. */
    int step(long engineTime, long now) {
        if (next == null) {
            next = new Mark(++marks, access.passes(), engineTime, now);
        }
        engineNow = engineTime;
        int records = access.pollChanges(this, STEP);
        batch.flush();
        if (access.passes() >= next.passes + StateAccess.PASSES_TO_REPORT) {
            sentMark = next.number;
            if (unconfirmed.size() < MAX_UNCONFIRMED) {
                unconfirmed.add(next);
            }
            next = null;
        }
        behind = records == STEP;
        return records;
    }

    /** The peer has reached a mark. Returns it, or null if that is no news. */
    @Nullable
    Mark confirm(long number) {
        Mark reached = null;
        while (!unconfirmed.isEmpty() && unconfirmed.element().number <= number) {
            reached = unconfirmed.remove();
            confirmedTime = reached.time;
        }
        return reached;
    }

    /** This side has started or stopped forwarding. */
    void noteRoleChange() {
        next = null;
        firstMarkOfRole = marks + 1;
    }

    /** Whether a mark was made since this side last started or stopped forwarding. */
    boolean isOfThisRole(long mark) {
        return mark != 0 && mark >= firstMarkOfRole;
    }

    long serving() {
        return serving;
    }

    long sentMark() {
        return sentMark;
    }

    boolean isBehind() {
        return behind;
    }

    long lagNanos(long now) {
        return serving == 0 ? 0 : now - confirmedTime;
    }

    @Override
    public void changed(long name, SavedConnection connection) {
        batch.add(name, connection, engineNow);
    }

    @Override
    public void ended(long name) {
        batch.addEnd(name);
    }
}
