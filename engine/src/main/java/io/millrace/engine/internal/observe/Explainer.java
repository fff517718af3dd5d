package io.millrace.engine.internal.observe;

import static io.millrace.engine.internal.conntrack.Connections.NONE;
import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.Connection;
import io.millrace.engine.Explanation;
import io.millrace.engine.Explanation.Lookup;
import io.millrace.engine.Port;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.conntrack.Finder;
import io.millrace.engine.internal.conntrack.FlowKey;
import io.millrace.engine.internal.conntrack.Outcome;
import io.millrace.engine.internal.conntrack.Outcome.Kind;
import io.millrace.engine.internal.conntrack.Snapshot;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.port.Framing;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.slowpath.HeaderText;
import io.millrace.engine.internal.slowpath.Trace;
import io.millrace.engine.internal.slowpath.Upcall;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Has the real slow path decide a copy of one packet, and puts each outcome into words where a worker would commit it. */
public final class Explainer {
    private static final int MAX_ANSWERS = 256;

    /** Says at which level of the table a flow would be found. */
    public interface Levels {
        Lookup of(FlowKey key, int slot);
    }

    private final Ports ports;
    private final DrySlowPath slowPath;
    private final Levels levels;
    private final List<String> notes;
    private final List<Explanation.Ruling> rulings = new ArrayList<>();
    private final DryRun dryRun;
    private Lookup lookup = Lookup.NONE;
    private @Nullable Connection connection;

    /** The connection that the packet's first leg would open. */
    private @Nullable Evaluation opened;

    public Explainer(Ports ports, DrySlowPath slowPath, Levels levels, long descriptor, long now) {
        this.ports = ports;
        this.slowPath = slowPath;
        this.levels = levels;
        notes = slowPath.notes();
        dryRun = new DryRun(descriptor, now, notes);
    }

    public Explanation explain(int ingress) {
        Port from = ports.require(ingress);
        Packet packet = dryRun.packet;
        int result = leg(ingress);
        if (Descriptor.isForwarded(result) && (result & Plan.HAIRPIN) != 0) {
            notes.add("it is for the port's own NAT pool, and so hairpins and comes in");
            packet.parse();
            result = leg(Descriptor.egressOf(result));
        }
        result = new Framing(ports).fit(packet, result);
        Port egress = Descriptor.isForwarded(result) ? ports.require(Descriptor.egressOf(result)) : null;
        return dryRun.report(from, lookup, connection, rulings, result, egress);
    }

    /** The result of one way through the engine. */
    private int leg(int ingress) {
        List<Explanation.Ruling> last = List.of();
        int result = 0;
        for (int attempt = 0; result == 0 && attempt < Finder.MAX_ATTEMPTS; attempt++) {
            Trace trace = new Trace(MAX_ANSWERS);
            result = decide(slowPath.newUpcall().begin(dryRun.packet, ingress, null, trace), trace, last.isEmpty());
            last = trace.rulings().isEmpty() ? last : trace.rulings();
        }
        rulings.addAll(last);
        return result == 0 ? dropped(DropReason.CONTENDED) : result;
    }

    /** Returns 0 if the packet would be decided again. */
    private int decide(Upcall upcall, Trace trace, boolean wantsRulings) {
        int sorted = slowPath.demux().sort(upcall);
        if (sorted == Descriptor.HELD || (upcall.tracksFragment && upcall.packet.innermost().fragmentOffset == 0)) {
            note(
                    sorted == Descriptor.HELD
                            ? "it waits for the first fragment of its datagram"
                            : "the later fragments of its datagram will follow it");
        }
        if (sorted != 0) {
            return sorted;
        }
        if (opened != null && upcall.relation != Upcall.Relation.NONE && upcall.key.isSameAs(opened.replyKey)) {
            return dryRun.run(upcall, opened.plan.twin, opened.operands(true)); // it has come round to its own sender
        }
        slowPath.slowPath().decide(upcall);
        Outcome outcome = upcall.outcome;
        describe(upcall);
        if (outcome.kind == Kind.FOLLOW && wantsRulings && trace.rulings().isEmpty()) {
            int index = outcome.table.indexOf(outcome.slot);
            Evaluation first = slowPath.newUpcall().outcome.evaluation;
            slowPath.evaluator()
                    .revalidate(outcome.table, index, outcome.table.shared.installedLayer(index), trace, first);
        }
        return switch (outcome.kind) {
            case STOP, REFUSE, RETRY -> outcome.result;
            case ALONE -> dryRun.run(upcall, outcome.evaluation.plan, outcome.evaluation.operands(false));
            case FOLLOW -> follow(upcall, outcome);
            case OPEN -> open(upcall, outcome);
            case KEEP, MOVE, END -> {
                slowPath.finder().assume(outcome);
                yield outcome.result;
            }
        };
    }

    private void describe(Upcall upcall) {
        Outcome outcome = upcall.outcome;
        if (lookup == Lookup.NONE) {
            lookup = upcall.lookup == Lookup.L2 ? levels.of(upcall.key, outcome.slot) : upcall.lookup;
        }
        if (connection == null && outcome.slot != NONE) {
            connection = new Snapshot().of(outcome.table, outcome.table.indexOf(outcome.slot));
        }
        if (outcome.why != null) {
            note(outcome.why);
        } else if (outcome.kind == Kind.MOVE) {
            note("its connection moves, to leave as " + HeaderText.ends(outcome.evaluation.leaving.innermost()));
        }
        if (outcome.result == dropped(DropReason.REPLY_CLASH) && outcome.connection != NONE) {
            note("its replies could not be told from those of " + new Snapshot().of(outcome.table, outcome.connection));
        }
        if (outcome.kind == Kind.REFUSE
                && outcome.evaluation.answeredBy != null
                && outcome.result != dropped(DropReason.ANSWERED)) {
            note("its sender is told, where a RST or an ICMP error may answer it");
        }
    }

    private int follow(Upcall upcall, Outcome outcome) {
        if (upcall.relation != Upcall.Relation.ERROR && !dryRun.track(outcome.table, outcome.slot, outcome.plan)) {
            return dropped(DropReason.OUT_OF_WINDOW);
        }
        if (outcome.runsEvaluation) {
            return dryRun.run(upcall, outcome.evaluation.plan, outcome.evaluation.operands(false));
        }
        Evaluation assumed = slowPath.finder().evaluationOf(outcome.table.indexOf(outcome.slot));
        long operands = assumed != null
                ? assumed.operands(outcome.plan.reply)
                : dryRun.operandsOf(outcome.table, outcome.slot, outcome.plan);
        return dryRun.run(upcall, outcome.plan, operands);
    }

    private int open(Upcall upcall, Outcome outcome) {
        Evaluation evaluation = outcome.evaluation;
        DropReason shortage = evaluation.reservations.takeRoom(
                outcome.table, evaluation.first, evaluation.peer, outcome.connection, true);
        if (shortage != null || !dryRun.track(outcome.table, NONE, outcome.plan)) {
            return dropped(shortage != null ? shortage : DropReason.OUT_OF_WINDOW);
        }
        int result = dryRun.run(upcall, outcome.plan, evaluation.operands(false));
        if (Descriptor.verdictOf(result) != Verdict.DROP) {
            notes.add("it opens a connection");
            opened = evaluation;
        }
        return result;
    }

    private void note(String text) {
        if (!notes.contains(text)) {
            notes.add(text);
        }
    }
}
