package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.judge.Judgement.PASSES;

import io.millrace.engine.Explanation;
import io.millrace.engine.Preview.Effect;
import io.millrace.engine.Preview.Kind;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.trace.Headers;
import io.millrace.engine.internal.trace.Trace;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.TupleStack;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Judges connections as {@link Reconciler} would under another policy, in a dry run. */
final class Previewer {
    private final Lane lane;
    private final Sweeper sweeper;
    private final Reconciler reconciler;
    private final Trial trial;
    /** The last answer, which is the one that refuses. */
    private final Trace trace = new Trace(1);

    Previewer(Lane lane, Sweeper sweeper, Reconciler reconciler, Trial trial) {
        if (trial.ports != lane.core.ports) {
            throw new IllegalArgumentException("this preview is another engine's");
        }
        this.lane = lane;
        this.sweeper = sweeper;
        this.reconciler = reconciler;
        this.trial = trial;
    }

    int step(int budget, Consumer<Effect> consumer) {
        int given = 0;
        lane.judge.beginDryRun(trial.topology, trace);
        try {
            for (int seen = 0; seen < budget && !trial.done; seen++) {
                Snapshot next = sweeper.step(trial, Long.MIN_VALUE);
                Effect effect = next == null ? null : effectOn(next);
                if (effect != null) {
                    given++;
                    consumer.accept(effect);
                } else if (next != null) {
                    trial.kept++;
                }
            }
        } finally {
            lane.judge.endDryRun();
        }
        return given;
    }

    private @Nullable Effect effectOn(Snapshot snapshot) {
        long connection = lane.connections.records.at(snapshot.index());
        if (isRemoved(ConnectionRecord.port(connection)) || isRemoved(ConnectionRecord.peerPort(connection))) {
            return new Effect(snapshot, Kind.ENDS, "its port is removed");
        }
        int ruling = rule(snapshot.index());
        if (ruling == Reconciler.AGAIN) {
            return null;
        }
        if (ruling != PASSES) {
            return new Effect(snapshot, Kind.ENDS, refusal(ruling));
        }
        if (!reconciler.keepsReplyKey(connection)) {
            if (reconciler.isNewReplyKeyTaken()) {
                return new Effect(snapshot, Kind.ENDS, "its replies could not be told from another connection's");
            }
            return new Effect(
                    snapshot,
                    Kind.MOVES,
                    "it would leave as " + Headers.ends(lane.judge.outcome().innermost()) + outside());
        }
        return reconciler.stands(connection)
                ? null
                : new Effect(snapshot, Kind.MOVES, "it would keep its addresses, and go another way" + outside());
    }

    /** It tries again while another worker is replacing the connection's envelope, which takes nanoseconds. */
    private int rule(int index) {
        int ruling = Reconciler.AGAIN;
        for (int attempt = 0; ruling == Reconciler.AGAIN && attempt < SlowPath.MAX_ATTEMPTS; attempt++) {
            lane.judge.leases.release();
            trace.clear();
            ruling = reconciler.rule(lane.connections.records.at(index), lane.connections.installedLayer(index));
        }
        return ruling;
    }

    private String refusal(int ruling) {
        List<Explanation.Ruling> last = trace.rulings();
        return last.isEmpty()
                ? Descriptor.reasonOf(ruling).label()
                : last.get(0).toString();
    }

    private String outside() {
        TupleStack leaving = lane.judge.outcome();
        return leaving.depth > 1 ? ", in " + Headers.ends(leaving.outermost()) : "";
    }

    private boolean isRemoved(int portId) {
        return portId != ConnectionRecord.NONE && trial.topology.regime(portId) == null;
    }
}
