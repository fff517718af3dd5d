package io.millrace.engine.internal.persist;

import io.millrace.engine.internal.conntrack.Changes;
import io.millrace.engine.internal.conntrack.ConnectionTable;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Conntrack;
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
        final ConnectionTable table;
        final Changes changes;
        final long[] names;

        Ledger(ConnectionTable table) {
            this.table = table;
            changes = table.watch();
            names = new long[table.records.capacity];
        }
    }

    private final Saver saver;
    private final ReadAhead readAhead;
    private final SavedConnection saved = new SavedConnection();

    /** Oldest first; none unless it is watching. */
    private final List<Ledger> ledgers = new ArrayList<>();

    private LongArrayList endedInThisPass = new LongArrayList();
    private LongArrayList endedInLastPass = new LongArrayList();
    private int ledgerNumber;
    private boolean inLedger;

    // The next marked indexes of that ledger, which have been read ahead.
    private final int[] marked = new int[ReadAhead.CONNECTIONS];
    private int markedCount;
    private int markedTaken;

    private long passes;

    Journal(Saver saver, ReadAhead readAhead) {
        this.readAhead = readAhead;
        this.saver = saver;
    }

    void start(Conntrack conntrack) {
        followResize(conntrack);
    }

    /** It touches none of the engine's memory, which may be gone. */
    void stop() {
        ledgers.forEach(ledger -> ledger.table.unwatch(ledger.changes));
        ledgers.clear();
        endedInThisPass.clear();
        endedInLastPass.clear();
        ledgerNumber = markedCount = markedTaken = 0;
        inLedger = false;
    }

    long passes() {
        return passes;
    }

    /** The connection is protected, and has not been marked. If it is {@code known}, it need not be reported here. */
    void noteRestored(Connections table, int index, boolean known) {
        Ledger ledger = ledgerOf(table);
        if (ledger != null) {
            rename(ledger, index, table.handle(index));
        }
        table.shared.markChanged(index, ledger != null && known ? ledger.changes : null);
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
        for (long end = passes + StateAccess.PASSES_TO_REPORT; reports < limit && passes < end; ) {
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
        Connections table = conntrack.viewOf(ledger.table);
        if (markedTaken == markedCount && !findMarked(ledger, table)) {
            ledgerNumber++;
            inLedger = false;
            return 0;
        }
        int index = marked[markedTaken++];
        ledger.changes.clear(index);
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

    /** False at the ledger's end. */
    private boolean findMarked(Ledger ledger, @Nullable Connections table) {
        markedCount = markedTaken = 0;
        if (!inLedger) {
            inLedger = true;
            ledger.changes.beginPass();
        }
        for (int index; markedCount < marked.length && (index = ledger.changes.next()) != Changes.NONE; ) {
            marked[markedCount++] = index;
        }
        if (table != null) {
            readAhead.existing(table, marked, markedCount);
        }
        return markedCount > 0;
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

    private @Nullable Ledger ledgerOf(Connections table) {
        for (int i = 0; i < ledgers.size(); i++) {
            if (ledgers.get(i).table == table.shared) {
                return ledgers.get(i);
            }
        }
        return null;
    }
}
