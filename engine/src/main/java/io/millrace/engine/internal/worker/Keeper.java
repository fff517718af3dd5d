package io.millrace.engine.internal.worker;

import io.millrace.engine.Port;
import io.millrace.engine.internal.saved.Custodian;
import io.millrace.engine.internal.saved.Refusal;
import io.millrace.engine.internal.saved.SavedConnection;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Walk;
import org.jspecify.annotations.Nullable;

/** What a {@link Custodian} does, each inside the engine's memory. */
public final class Keeper {
    private final Lane lane;
    private final Visitor visitor;
    private final Closer closer;
    private final Saver saver;
    private final Restorer restorer;
    private final Journal journal;

    Keeper(Lane lane, Visitor visitor, Opener opener, Closer closer) {
        this.lane = lane;
        this.visitor = visitor;
        this.closer = closer;
        saver = new Saver(lane);
        restorer = new Restorer(lane, opener);
        journal = new Journal(lane, visitor, saver);
    }

    public long next(Walk walk, SavedConnection into) {
        lane.enter(Long.MIN_VALUE);
        try {
            for (int index = visitor.step(walk); !walk.done; index = visitor.step(walk)) {
                if (visitor.visit(index) && saver.save(index, into)) {
                    journal.noteSaved(index);
                    return visitor.handle(index);
                }
            }
            return 0;
        } finally {
            lane.leave();
        }
    }

    public long restore(SavedConnection saved, long now) {
        lane.enter(now);
        try {
            int index = restorer.restore(saved);
            if (index < 0 && lane.useSuccessor()) {
                index = restorer.restore(saved);
            }
            if (index < 0) {
                return 0;
            }
            journal.noteRestored(index, restorer.wasUnchanged());
            return visitor.handle(index);
        } finally {
            lane.leave();
        }
    }

    public Refusal refusal() {
        return restorer.refusal;
    }

    public boolean wasUnchanged() {
        return restorer.wasUnchanged();
    }

    public @Nullable String uplink() {
        Port uplink = lane.core.ports.uplink();
        return uplink == null ? null : uplink.name();
    }

    public boolean forget(long name) {
        lane.enter(Long.MIN_VALUE);
        try {
            return visitor.visitHandle(name) && closer.forget(ConnectionRecord.indexOf(name));
        } finally {
            lane.leave();
        }
    }

    public void watch() {
        lane.enter(Long.MIN_VALUE);
        try {
            journal.start();
        } finally {
            lane.leave();
        }
    }

    public void unwatch() {
        journal.stop();
    }

    public int pollChanges(Custodian.Listener listener, int limit) {
        lane.enter(Long.MIN_VALUE);
        try {
            return journal.poll(listener, limit);
        } finally {
            lane.leave();
        }
    }
}
