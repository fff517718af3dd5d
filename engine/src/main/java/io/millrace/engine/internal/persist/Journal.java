package io.millrace.engine.internal.persist;

import io.millrace.engine.internal.conntrack.Changes;
import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.ConnectionTable;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Conntrack;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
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
        final ConnectionTable table;
        final Changes changes;
        final long[] names;

        Ledger(ConnectionTable table) {
            this.table = table;
            changes = table.watch();
            names = new long[table.records.capacity];
        }
    }

    private final AtomicBoolean watched;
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

    /** {@code watched} is the engine's, which has one watcher at a time. */
    Journal(Saver saver, AtomicBoolean watched) {

        this.watched = watched;
        this.saver = saver;
    }

    void start(Conntrack conntrack) {
        if (!ledgers.isEmpty()) {
            return;
        }
        if (!watched.compareAndSet(false, true)) {
            throw new IllegalStateException("the engine's connections are being saved already; close that store first");
        }
        followResize(conntrack);
        restored.forEachOrderedLong(name -> noteKnown(conntrack, name, true));
        restoredChanged.forEachOrderedLong(name -> noteKnown(conntrack, name, false));
        restored = new LongArrayList();
        restoredChanged = new LongArrayList();
    }

    /** It touches none of the engine's memory, which may be gone. */
    void stop() {
        if (!ledgers.isEmpty()) {
            ledgers.forEach(ledger -> ledger.table.unwatch());
            ledgers.clear();
            watched.set(false);
        }
    }

    /** The connection is protected, and has not been marked. */
    void noteRestored(Connections table, int index, boolean unchanged) {
        Ledger ledger = ledgerOf(table);
        if (ledgers.isEmpty()) {
            (unchanged ? restored : restoredChanged).addLong(table.handle(index));
        } else if (ledger != null) {
            rename(ledger, index, table.handle(index));
        }
        if (ledger == null || !unchanged) {
            table.shared.markChanged(index);
        }
    }

    /** A walk has given out the name of this protected connection, whose end must now be reported. */
    void noteSaved(Connections table, int index) {
        Ledger ledger = ledgerOf(table);
        if (ledger != null) {
            rename(ledger, index, table.handle(index));
        }
    }

    int poll(Conntrack conntrack, StateAccess.Listener listener, int limit) {
        if (ledgers.isEmpty()) {
            throw new IllegalStateException("watch first");
        }
        followResize(conntrack);
        int reports = 0;
        // Three ends of a pass: the rest of this one, a whole one, and one after which its ends are due.
        for (int passes = 0; reports < limit && passes < 3; ) {
            if (ledgerNumber < ledgers.size()) {
                reports += step(conntrack, ledgers.get(ledgerNumber), listener);
            } else if (!endedInLastPass.isEmpty()) {
                long name = endedInLastPass.removeAt(endedInLastPass.size() - 1);
                listener.ended(name);
                reports++;
            } else {
                beginPass(conntrack);
                passes++;
            }
        }
        return reports;
    }

    private int step(Conntrack conntrack, Ledger ledger, StateAccess.Listener listener) {
        int index = ledger.changes.next(position);
        position = index + 1;
        if (index == Changes.NONE) {
            ledgerNumber++;
            return 0;
        }
        ledger.changes.clear(index);
        Connections table = conntrack.viewOf(ledger.table);
        if (table != null && table.visit(index) && saver.save(table, index, saved)) {
            rename(ledger, index, table.handle(index));
            listener.changed(ledger.names[index], saved);
            return 1;
        }
        if (table != null && table.visit(index)) { // a suspended worker is changing its outer headers
            ledger.changes.mark(index);
        } else {
            rename(ledger, index, 0);
        }
        return 0;
    }

    private void rename(Ledger ledger, int index, long name) {
        if (ledger.names[index] != 0 && ledger.names[index] != name) {
            endedInThisPass.addLong(ledger.names[index]);
        }
        ledger.names[index] = name;
    }

    private void beginPass(Conntrack conntrack) {
        LongArrayList empty = endedInLastPass;
        endedInLastPass = endedInThisPass;
        endedInThisPass = empty;
        ledgerNumber = 0;
        followResize(conntrack);
        Ledger oldest = ledgers.get(0);
        if (conntrack.viewOf(oldest.table) == null) {
            ledgers.remove(0);
            Arrays.stream(oldest.names).filter(name -> name != 0).forEach(endedInThisPass::addLong);
        }
    }

    /** What a table has when it is first watched counts as changed. */
    private void followResize(Conntrack conntrack) {
        for (Connections table = conntrack.oldest(); table != null; table = table.successor()) {
            if (ledgerOf(table) == null) {
                Ledger ledger = new Ledger(table.shared);
                ledgers.add(ledger);
                for (int i = table.nextInUse(0); i >= 0; i = table.nextInUse(i + 1)) {
                    ledger.changes.mark(i);
                }
            }
        }
    }

    private void noteKnown(Conntrack conntrack, long name, boolean unchanged) {
        Connections table = conntrack.visit(name);
        Ledger ledger = table == null ? null : ledgerOf(table);
        if (table == null || ledger == null) {
            endedInThisPass.addLong(name);
            return;
        }
        int index = ConnectionRecord.indexOf(name);
        ledger.names[index] = name;
        ledger.changes.clear(index);
        if (!unchanged || !table.visit(index)) { // or it ended in between
            ledger.changes.mark(index);
        }
    }

    private @Nullable Ledger ledgerOf(Connections table) {
        for (int i = 0; i < ledgers.size(); i++) {
            if (ledgers.get(i).table == table.shared) {
                return ledgers.get(i);
            }
        }
        return null;
    }
}
