package io.millrace.engine.internal.worker;

import io.millrace.engine.internal.saved.Custodian;
import io.millrace.engine.internal.saved.SavedConnection;
import io.millrace.engine.internal.state.Changes;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.agrona.collections.LongArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Turns the marks that workers leave into reports of what has changed and ended.
 *
 * <p>It goes round the marks in passes. A connection that moves is marked under its new name before its old one, so an
 * end is held until the next pass is over: whoever keeps the reports is never without a connection that lives.
 */
final class Journal {
    /** The name last reported for each index of one table, or 0. */
    private static final class Ledger {
        final Connections table;
        final Changes changes;
        final long[] names;

        Ledger(Connections table) {
            this.table = table;
            changes = table.watch();
            names = new long[table.records.capacity];
        }
    }

    private final Lane lane;
    private final Visitor visitor;
    private final Saver saver;
    private final SavedConnection saved = new SavedConnection();

    /** Oldest first; none unless it is watching. */
    private final List<Ledger> ledgers = new ArrayList<>();

    // The names given out before watching began.
    private LongArrayList restored = new LongArrayList();
    private LongArrayList restoredChanged = new LongArrayList();

    private LongArrayList endedInThisPass = new LongArrayList();
    private LongArrayList endedInLastPass = new LongArrayList();
    private int ledgerNumber;
    private int position;

    Journal(Lane lane, Visitor visitor, Saver saver) {
        this.lane = lane;
        this.visitor = visitor;
        this.saver = saver;
    }

    void start() {
        if (!ledgers.isEmpty()) {
            return;
        }
        if (!lane.core.watched.compareAndSet(false, true)) {
            throw new IllegalStateException("the engine's connections are being saved already; close that store first");
        }
        followGrowth();
        restored.forEachOrderedLong(name -> noteKnown(name, true));
        restoredChanged.forEachOrderedLong(name -> noteKnown(name, false));
        restored = new LongArrayList();
        restoredChanged = new LongArrayList();
    }

    /** It touches none of the engine's memory, which may be gone. */
    void stop() {
        if (!ledgers.isEmpty()) {
            ledgers.forEach(ledger -> ledger.table.unwatch());
            ledgers.clear();
            lane.core.watched.set(false);
        }
    }

    /** The connection is protected, and has not been marked. */
    void noteRestored(int index, boolean unchanged) {
        Ledger ledger = ledgerInHand();
        if (ledgers.isEmpty()) {
            (unchanged ? restored : restoredChanged).addLong(visitor.handle(index));
        } else if (ledger != null) {
            rename(ledger, index, visitor.handle(index));
        }
        if (ledger == null || !unchanged) {
            lane.connections.markChanged(index);
        }
    }

    /** A walk has given out the name of this protected connection, whose end must now be reported. */
    void noteSaved(int index) {
        Ledger ledger = ledgerInHand();
        if (ledger != null) {
            rename(ledger, index, visitor.handle(index));
        }
    }

    int poll(Custodian.Listener listener, int limit) {
        if (ledgers.isEmpty()) {
            throw new IllegalStateException("watch first");
        }
        followGrowth();
        int reports = 0;
        // Three ends of a pass: the rest of this one, a whole one, and one after which its ends are due.
        for (int passes = 0; reports < limit && passes < 3; ) {
            if (ledgerNumber < ledgers.size()) {
                reports += step(ledgers.get(ledgerNumber), listener);
            } else if (!endedInLastPass.isEmpty()) {
                long name = endedInLastPass.removeAt(endedInLastPass.size() - 1);
                listener.ended(name);
                reports++;
            } else {
                beginPass();
                passes++;
            }
        }
        return reports;
    }

    private int step(Ledger ledger, Custodian.Listener listener) {
        int index = ledger.changes.next(position);
        position = index + 1;
        if (index == Changes.NONE) {
            ledgerNumber++;
            return 0;
        }
        ledger.changes.clear(index);
        boolean live = lane.reaches(ledger.table);
        if (live) {
            lane.use(ledger.table);
            live = visitor.visit(index) && saver.save(index, saved);
            if (!live && visitor.visit(index)) { // a suspended worker is changing its envelope
                ledger.changes.mark(index);
                return 0;
            }
        }
        rename(ledger, index, live ? visitor.handle(index) : 0);
        if (live) {
            listener.changed(ledger.names[index], saved);
        }
        return live ? 1 : 0;
    }

    private void rename(Ledger ledger, int index, long name) {
        if (ledger.names[index] != 0 && ledger.names[index] != name) {
            endedInThisPass.addLong(ledger.names[index]);
        }
        ledger.names[index] = name;
    }

    private void beginPass() {
        LongArrayList empty = endedInLastPass;
        endedInLastPass = endedInThisPass;
        endedInThisPass = empty;
        ledgerNumber = 0;
        followGrowth();
        Ledger oldest = ledgers.get(0);
        if (!lane.reaches(oldest.table)) {
            ledgers.remove(0);
            Arrays.stream(oldest.names).filter(name -> name != 0).forEach(endedInThisPass::addLong);
        }
    }

    /** What a table has when it is first watched counts as changed. */
    private void followGrowth() {
        for (Connections table = lane.oldestTable(); table != null; table = table.successor) {
            lane.use(table);
            if (ledgerInHand() == null) {
                Ledger ledger = new Ledger(table);
                ledgers.add(ledger);
                for (int i = table.nextInUse(0); i >= 0; i = table.nextInUse(i + 1)) {
                    ledger.changes.mark(i);
                }
            }
        }
    }

    private void noteKnown(long name, boolean unchanged) {
        Ledger ledger = visitor.visitHandle(name) ? ledgerInHand() : null;
        if (ledger == null) {
            endedInThisPass.addLong(name);
            return;
        }
        int index = ConnectionRecord.indexOf(name);
        ledger.names[index] = name;
        ledger.changes.clear(index);
        if (!unchanged || !visitor.visit(index)) { // or it ended in between
            ledger.changes.mark(index);
        }
    }

    private @Nullable Ledger ledgerInHand() {
        for (int i = 0; i < ledgers.size(); i++) {
            if (ledgers.get(i).table == lane.connections) {
                return ledgers.get(i);
            }
        }
        return null;
    }
}
