package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.conntrack.Committer;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.conntrack.Outcome;
import io.millrace.engine.internal.conntrack.Outcome.Kind;
import io.millrace.engine.internal.observe.Count;
import io.millrace.engine.internal.observe.WorkerCounters;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.slowpath.Upcall;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;

/** Does to one packet what its committed outcome says. */
public final class Forwarder {
    private final Tracking tracking;
    private final Executor executor;
    private final Committer committer;
    private final WorkerCounters counters;
    private final PlanOperands operands = new PlanOperands();

    public Forwarder(Tracking tracking, Executor executor, Committer committer, WorkerCounters counters) {
        this.tracking = tracking;
        this.executor = executor;
        this.committer = committer;
        this.counters = counters;
    }

    /** Returns the packet's result. */
    int act(Upcall upcall) {
        Outcome outcome = upcall.outcome;
        Evaluation evaluation = outcome.evaluation;
        int result = switch (outcome.kind) {
            case REFUSE -> refuse(upcall, evaluation);
            case ALONE -> runAlone(upcall, evaluation);
            case FOLLOW -> follow(upcall, outcome);
            case OPEN -> followFirst(upcall, outcome);
            case STOP, KEEP, MOVE, END, RETRY -> outcome.result;
        };
        if (evaluation.dropName != null && result == evaluation.result) {
            evaluation.droppedOn.namedDrop(evaluation.dropName).incrementAndGet();
        }
        // After a move, nothing protects the old slot.
        if (outcome.slot != Connections.NONE && outcome.kind != Kind.MOVE && upcall.relation != Upcall.Relation.ERROR) {
            tracking.noteResult(outcome.table, outcome.slot, result);
        }
        return result;
    }

    /** Runs a flow's plan. */
    int run(Connections table, int slot, Plan plan, Packet packet, int shape) {
        return executor.run(plan, packet, operands.ofFlow(table, slot), shape);
    }

    private int refuse(Upcall upcall, Evaluation evaluation) {
        if (evaluation.result == Descriptor.PUNTED) {
            return executor.punt(upcall.packet, upcall.ingress, evaluation.first.port, false, evaluation.userData);
        }
        if (evaluation.answeredBy != null) {
            executor.answerRefusal(upcall.packet, evaluation, evaluation.answeredBy);
        }
        return evaluation.result;
    }

    private int runAlone(Upcall upcall, Evaluation evaluation) {
        upcall.prepareFor(evaluation.plan);
        return executor.run(evaluation.plan, upcall.packet, operands.ofEvaluation(evaluation, 0), upcall.shape);
    }

    /** A first packet that its own program drops, for its TTL or a meter, leaves no connection and so no way in. */
    private int followFirst(Upcall upcall, Outcome outcome) {
        int result = follow(upcall, outcome);
        if (Descriptor.verdictOf(result) != Verdict.DROP || !committer.takeBack(outcome)) {
            counters.increment(Count.CONNECTIONS_CREATED);
            executor.announceOpening(outcome.plan, outcome.evaluation.operands(false));
            committer.announce(outcome);
        }
        return result;
    }

    private int follow(Upcall upcall, Outcome outcome) {
        Connections table = outcome.table;
        Packet packet = upcall.packet;
        boolean tracked = upcall.relation != Upcall.Relation.ERROR;
        if (tracked && !tracking.track(table, outcome.slot, outcome.plan, packet)) {
            return Descriptor.dropped(DropReason.OUT_OF_WINDOW);
        }
        int frameBytes = packet.length + packet.missing;
        int ipBytes = Tracking.ipBytes(packet);
        Plan plan = outcome.runsEvaluation ? outcome.evaluation.plan : outcome.plan;
        upcall.prepareFor(plan);
        int result = outcome.runsEvaluation
                ? executor.run(
                        plan,
                        packet,
                        operands.ofEvaluation(outcome.evaluation, table.identity(table.indexOf(outcome.slot))),
                        upcall.shape)
                : run(table, outcome.slot, plan, packet, upcall.shape);
        if (tracked) {
            tracking.count(table, table.flows.record(outcome.slot), result, frameBytes, ipBytes);
        }
        return result;
    }
}
