package io.millrace.engine.internal.observe;

import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.conntrack.Finder;
import io.millrace.engine.internal.conntrack.FlowKey;
import io.millrace.engine.internal.conntrack.Mover;
import io.millrace.engine.internal.conntrack.Outcome;
import io.millrace.engine.internal.conntrack.Outcome.Kind;
import io.millrace.engine.internal.conntrack.Snapshot;
import io.millrace.engine.internal.plan.Plan;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the table as it would be if some outcomes had been committed, and commits nothing. */
public final class DryFinder implements Finder {
    private final List<Outcome> assumed = new ArrayList<>();
    private final List<String> notes;
    private final Mover mover;

    /** {@code notes} gets a line for each connection that is passed over because it has expired. */
    public DryFinder(Mover mover, List<String> notes) {
        this.mover = mover;
        this.notes = notes;
    }

    /** The outcome keeps, moves or ends a connection, and is not reused afterwards. */
    void assume(Outcome outcome) {
        assumed.add(0, outcome);
    }

    /** What a connection's record would say by now, if that has changed. */
    @Nullable
    Evaluation evaluationOf(int index) {
        Outcome change = changeOf(index);
        return change == null ? null : change.evaluation;
    }

    @Override
    public int find(Connections table, FlowKey key, int hazard) {
        for (Outcome move : assumed) {
            boolean reply = key.isSameAs(move.evaluation.replyKey);
            if (move.kind == Kind.MOVE
                    && (reply || key.isSameAs(move.evaluation.key))
                    && table.visit(move.connection)) {
                return protect(table, ConnectionRecord.flow(table.record(move.connection), reply), hazard);
            }
        }
        int slot = mover.findAnyState(table, key, hazard);
        if (slot == Connections.NONE || !ConnectionRecord.isAlive(table.record(table.indexOf(slot)))) {
            return Connections.NONE;
        }
        if (table.isOver(table.record(table.indexOf(slot)))) {
            notes.add("the connection " + new Snapshot().of(table, table.indexOf(slot)) + " is idle past its timeout");
            return Connections.NONE;
        }
        Outcome change = changeOf(table.indexOf(slot));
        return change == null || change.kind == Kind.KEEP ? slot : Connections.NONE;
    }

    @Override
    public @Nullable Plan currentPlan(Connections table, int index) {
        Evaluation evaluation = evaluationOf(index);
        return evaluation == null ? table.currentPlan(index) : evaluation.plan;
    }

    private @Nullable Outcome changeOf(int index) {
        return assumed.stream()
                .filter(outcome -> outcome.connection == index)
                .findFirst()
                .orElse(null);
    }

    private static int protect(Connections table, int slot, int hazard) {
        table.access.protect(slot, hazard);
        return slot;
    }
}
