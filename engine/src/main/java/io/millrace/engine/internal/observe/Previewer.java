package io.millrace.engine.internal.observe;

import io.millrace.engine.Connection;
import io.millrace.engine.Explanation;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Preview.Effect;
import io.millrace.engine.Preview.Kind;
import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Conntrack;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.conntrack.Outcome;
import io.millrace.engine.internal.conntrack.Snapshot;
import io.millrace.engine.internal.conntrack.Walk;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.slowpath.HeaderText;
import io.millrace.engine.internal.slowpath.SlowPath;
import io.millrace.engine.internal.slowpath.Trace;
import io.millrace.parser.internal.Descriptor;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A walk that has the real slow path revalidate each connection by a topology that is not in force, and commits nothing. */
public final class Previewer {
    public final Ports ports;
    public final Topology topology;
    public final Walk walk = new Walk();
    public long kept;

    public Previewer(Ports ports, List<PortPolicy> policies) {
        this.ports = ports;
        topology = ports.preview(policies);
    }

    /** Returns how many effects it gave. */
    public int step(Conntrack conntrack, DrySlowPath slowPath, int budget, Consumer<Effect> consumer) {
        Outcome outcome = slowPath.newUpcall().outcome;
        Snapshot snapshot = new Snapshot();
        int given = 0;
        for (int seen = 0; seen < budget && !walk.done; seen++) {
            Connections table = conntrack.step(walk);
            if (table != null && !table.isOver(table.record(walk.index))) {
                Effect effect = effectOn(table, snapshot.of(table, walk.index), slowPath.slowPath(), outcome);
                if (effect == null) {
                    kept++;
                } else {
                    given++;
                    consumer.accept(effect);
                }
            }
        }
        return given;
    }

    private @Nullable Effect effectOn(Connections table, Connection connection, SlowPath slowPath, Outcome outcome) {
        long record = table.record(walk.index);
        if (isRemoved(ConnectionRecord.port(record)) || isRemoved(ConnectionRecord.peerPort(record))) {
            return new Effect(connection, Kind.ENDS, "its port is removed");
        }
        Trace lastAnswer = new Trace(1);
        outcome.begin(table, Connections.NONE);
        slowPath.revalidate(outcome, walk.index, table.shared.installedLayer(walk.index), lastAnswer);
        Evaluation evaluation = outcome.evaluation;
        if (outcome.kind == Outcome.Kind.KEEP || outcome.kind == Outcome.Kind.RETRY) {
            return null;
        }
        if (outcome.kind == Outcome.Kind.MOVE) {
            String how = table.keyOf(record, true).isSameAs(evaluation.replyKey)
                    ? "it would keep its addresses, and go another way"
                    : "it would leave as " + HeaderText.ends(evaluation.leaving.innermost());
            String outside =
                    evaluation.leaving.depth > 1 ? ", in " + HeaderText.ends(evaluation.leaving.outermost()) : "";
            return new Effect(connection, Kind.MOVES, how + outside);
        }
        if (evaluation.result == Evaluation.PASSES) {
            return new Effect(connection, Kind.ENDS, "its replies could not be told from another connection's");
        }
        List<Explanation.Ruling> last = lastAnswer.rulings();
        return new Effect(
                connection,
                Kind.ENDS,
                last.isEmpty()
                        ? Descriptor.reasonOf(evaluation.result).label()
                        : last.get(0).toString());
    }

    private boolean isRemoved(int portId) {
        return portId != ConnectionRecord.NONE && topology.config(portId) == null;
    }
}
