package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.judge.Judgement.PASSES;
import static io.millrace.flowtable.internal.Table.NONE;
import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.Explanation;
import io.millrace.engine.Explanation.Lookup;
import io.millrace.engine.Layer;
import io.millrace.engine.Port;
import io.millrace.engine.internal.judge.Judge;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.engine.internal.trace.Headers;
import io.millrace.engine.internal.trace.Report;
import io.millrace.engine.internal.trace.Trace;
import io.millrace.engine.internal.worker.SlowPath.Kinship;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * Takes a copy of one packet through the real sorter, table, judge, tracker and interpreter, and makes the choices of {@link
 * SlowPath} and {@link FirstPackets} without their effects. OperationPropertiesTest holds the two to the same results.
 */
final class Explainer implements Sorter.Handler {
    private static final int MAX_ANSWERS = 256;

    private final Lane lane;
    private final Judge judge;
    private final Mover mover;
    private final Opener opener;
    private final Evictor evictor;
    private final Reconciler reconciler;
    private final FastPath fastPath;
    private final Trace trace = new Trace(MAX_ANSWERS);
    private final Scratch key = new Scratch(Keys.MAX_WORDS * Long.BYTES);

    private @Nullable Plan opening;

    @SuppressWarnings("NullAway.Init")
    private Report report;

    @SuppressWarnings("NullAway.Init")
    private Rehearsal rehearsal;

    Explainer(Lane lane, Mover mover, Opener opener, Evictor evictor, Reconciler reconciler, FastPath fastPath) {
        this.evictor = evictor;
        this.lane = lane;
        this.mover = mover;
        this.opener = opener;
        this.reconciler = reconciler;
        this.fastPath = fastPath;
        judge = lane.judge;
    }

    Explanation explain(long descriptor, long time) {
        lane.advanceTo(time);
        Packet original = new Packet();
        Descriptor.load(descriptor, original);
        original.parse();
        report = new Report(lane.core.ports.require(Descriptor.port(descriptor)), lane.now);
        rehearsal = new Rehearsal(lane, report, original);
        Packet packet = rehearsal.packet;
        judge.beginDryRun(lane.core.ports.topology(), trace);
        try {
            int result = lane.framing.fit(packet, dispatch(packet, Descriptor.port(descriptor)));
            packet.parse();
            Port egress = Descriptor.isForwarded(result) ? lane.core.ports.require(Descriptor.egressOf(result)) : null;
            return report.conclude(original, packet, trace, result, egress);
        } finally {
            judge.endDryRun();
            Reference.reachabilityFence(this); // which keeps the copy's memory
        }
    }

    @Override
    public long key() {
        return key.address;
    }

    @Override
    public int handle(Packet packet, int ingress, Kinship kinship, int knownSlot) {
        int slot = mover.find(key(), Lane.FLOW);
        if (opening != null && hasLastReplyKey()) {
            rehearsal.useRuling(true); // it has turned round to its own sender, by the connection that it has just made
            return rehearsal.run(opening.twin);
        }
        if (slot == NONE || !isUsable(slot)) {
            return miss(packet, ingress, kinship, NONE);
        }
        long flow = lane.flows.record(slot);
        long connection = lane.connections.of(flow);
        if (report.connection == null) {
            report.connection = new Snapshot(lane.core.ports).of(lane.connections, FlowRecord.connection(flow));
        }
        if (kinship == Kinship.MEMBER && FirstPackets.reusesTuple(packet, flow, connection)) {
            report.notes.add("its SYN begins a new connection in place of the closed one");
            return miss(packet, ingress, kinship, FlowRecord.connection(flow));
        }
        Plan request = reconciler.currentPlan(connection);
        int ruling = reconciler.rule(connection, lane.connections.installedLayer(FlowRecord.connection(flow)));
        if (request == null) {
            return judgeAgain(packet, ingress, kinship, slot, ruling);
        }
        Plan plan = FlowRecord.isReply(flow) ? request.twin : request;
        lane.envelopes.load(packet.groups, packet.depth);
        boolean admitted = FlowRecord.planId(flow) == plan.id && lane.envelopes.matches(slot, plan.id);
        found(kinship != Kinship.MEMBER ? Lookup.RELATED : admitted ? level(slot) : Lookup.NEW_FLOW);
        rehearsal.useFlow(slot, plan);
        return meet(packet, ingress, kinship, slot, plan, admitted);
    }

    @Override
    public int find() {
        int slot = mover.find(key(), Lane.FLOW);
        return slot != NONE && isUsable(slot) ? slot : NONE;
    }

    @Override
    public int alone(Packet packet, int ingress) {
        judge.leases.release();
        int ruling = judge.ruleAlone(packet, ingress, null);
        return ruling == PASSES ? rehearsal.run(ruledPlan(false)) : refused(ruling);
    }

    @Override
    public void noteFragment(Packet packet, int ingress) {
        if (packet.innermost().fragmentOffset == 0) {
            report.notes.add("the later fragments of its datagram will follow it");
        }
    }

    @Override
    public int holdFragment(Packet packet, int ingress) {
        report.notes.add("it waits for the first fragment of its datagram");
        return Descriptor.HELD;
    }

    private int dispatch(Packet packet, int ingress) {
        var sorter = new Sorter(lane, this);
        int result = sorter.sort(packet, ingress, NONE);
        if (!Descriptor.isForwarded(result) || (result & Plan.TURNED) == 0) {
            return result;
        }
        report.notes.add("it is for the port's own NAT pool, and so turns round and comes in");
        judge.leases.release();
        packet.parse();
        return sorter.sort(packet, Descriptor.egressOf(result), NONE);
    }

    private Lookup level(int slot) {
        return !lane.core.fastPath ? Lookup.BYPASSED : fastPath.isInL1(key(), slot) ? Lookup.L1 : Lookup.L2;
    }

    /** A packet that turns round is looked up twice, and the first is the one told. */
    private void found(Lookup lookup) {
        report.lookup = report.lookup == Lookup.NONE ? lookup : report.lookup;
    }

    private boolean isUsable(int slot) {
        long connection = lane.connections.of(lane.flows.record(slot));
        if (!ConnectionRecord.isAlive(connection)) {
            return false;
        }
        boolean over = lane.idleLimits.expiry(lane.connections, connection) <= lane.now;
        if (over) {
            report.notes.add("the connection "
                    + new Snapshot(lane.core.ports).of(lane.connections, FlowRecord.connection(lane.flows.record(slot)))
                    + " is idle past its timeout");
        }
        return !over;
    }

    private int judgeAgain(Packet packet, int ingress, Kinship kinship, int slot, int ruling) {
        found(Lookup.STALE);
        long flow = lane.flows.record(slot);
        if (ruling == Reconciler.AGAIN) {
            return dropped(DropReason.CONTENDED);
        }
        if (ruling != PASSES) {
            if (ruling != dropped(DropReason.LAYER_FAILED)) {
                report.notes.add("the policy now refuses its connection, which ends");
            }
            return ruling == Descriptor.PUNTED ? miss(packet, ingress, kinship, FlowRecord.connection(flow)) : ruling;
        }
        Plan successor = null;
        if (!reconciler.keepsReplyKey(lane.connections.of(flow))) {
            if (reconciler.isNewReplyKeyTaken()) {
                report.notes.add("its connection ends, since its replies could no longer be told from another's");
                return miss(packet, ingress, kinship, FlowRecord.connection(flow));
            }
            report.notes.add("its connection moves, to leave as "
                    + Headers.ends(judge.outcome().innermost()));
            if (FlowRecord.isReply(flow)) {
                return dropped(DropReason.CONNECTION_MOVED);
            }
            successor = ruledPlan(false);
        }
        int result = meet(packet, ingress, kinship, slot, ruledPlan(FlowRecord.isReply(flow)), false);
        opening = successor;
        return result;
    }

    private int meet(Packet packet, int ingress, Kinship kinship, int slot, Plan plan, boolean admitted) {
        long flow = lane.flows.record(slot);
        long connection = lane.connections.of(flow);
        boolean likeFirst = plan.guard == 0 || plan.passesGuard(packet, ConnectionRecord.unkeyed(connection));
        boolean ordinary = admitted && likeFirst;
        DropReason evasion = plan.filtered ? Tuple.evasion(packet.groups, packet.depth) : null;
        if (evasion != null) {
            return dropped(evasion);
        }
        if (kinship == Kinship.MEMBER && FirstPackets.callsBack(packet, flow, connection)) {
            report.notes.add("its SYN asks for a connection the other way, so the policy is asked");
            int asFirst = judge.rule(packet.groups, packet.depth, ingress, true, null, null);
            judge.leases.release();
            if (asFirst != PASSES) {
                return refused(asFirst);
            }
        }

        if (!ordinary && ingress == lane.core.ports.uplinkId && !judge.mayDeliver(packet, plan)) {
            report.notes.add("its connection's port does not own it");
            return alone(packet, ingress);
        }
        DropReason refusal = ordinary ? null : plan.tunnelRefusal(packet.groups, packet.depth);
        if (refusal != null) {
            return dropped(refusal);
        }
        if (kinship == Kinship.ERROR) {
            return rehearsal.run(plan);
        }
        Plan own = plan;
        if (!ordinary && (!likeFirst || plan.judgedEnvelope)) {
            judge.leases.release();
            trace.clear();
            Layer installed = lane.connections.installedLayer(FlowRecord.connection(flow));
            int ruling =
                    judge.rule(packet.groups, packet.depth, ingress, true, installed, reconciler.previous(connection));
            if (ruling != PASSES) {
                return refused(ruling);
            }
            own = ruledPlan(false);
        }
        return rehearsal.track(slot, plan) ? rehearsal.run(own) : dropped(DropReason.OUT_OF_WINDOW);
    }

    /** {@code replaced} is a connection that would be out of the way by then, or {@code NONE}. */
    private int miss(Packet packet, int ingress, Kinship kinship, int replaced) {
        found(Lookup.MISS);
        if (kinship != Kinship.MEMBER) {
            return alone(packet, ingress);
        }
        judge.leases.release();
        int ruling = judge.rule(packet.groups, packet.depth, ingress, true, null, null);
        if (ruling != PASSES) {
            return refused(ruling);
        }
        Plan plan = ruledPlan(false);
        DropReason obstacle =
                judge.outcome().innermost().ipVersion == 0 ? DropReason.UNTRANSLATABLE : obstacle(packet, replaced);
        if (obstacle != null) {
            return dropped(obstacle);
        }
        int result = rehearsal.track(NONE, plan) ? rehearsal.run(plan) : dropped(DropReason.OUT_OF_WINDOW);
        if (Descriptor.verdictOf(result) != Verdict.DROP) {
            report.notes.add("it opens a connection");
            opening = plan;
        }
        return result;
    }

    private @Nullable DropReason obstacle(Packet packet, int replaced) {
        DropReason shortage = new Vacancies(lane, evictor).shortage(replaced);
        if (shortage != null) {
            return shortage;
        }
        opener.writeReplyKey(packet.groups, packet.depth);
        int slot = mover.find(opener.replyKey, Lane.REPLY_FLOW);
        if (slot == NONE || FlowRecord.connection(lane.flows.record(slot)) == replaced || !isUsable(slot)) {
            return null;
        }
        int index = FlowRecord.connection(lane.flows.record(slot));
        if (lane.connections.isClosed(lane.connections.records.at(index))
                || givesWay(index, FlowRecord.isReply(lane.flows.record(slot)))) {
            return null;
        }
        if (lane.connections.expendables.isUnconfirmed(index) && new Vacancies(lane, evictor).isAtALimit()) {
            report.notes.add(
                    "it clashes with a connection that may be evicted to make room for it, and would then pass");
        }
        report.notes.add("its replies could not be told from those of "
                + new Snapshot(lane.core.ports).of(lane.connections, index));
        return DropReason.REPLY_CLASH;
    }

    /** Whether a connection's own policy has changed, so as to end it, move it out of the way, or make ours its reply. */
    private boolean givesWay(int index, boolean byReply) {
        long holder = lane.connections.records.at(index);
        if (reconciler.currentPlan(holder) != null) {
            return false;
        }
        judge.leases.release();
        judge.trace = new Trace(1);
        int ruling = reconciler.rule(holder, lane.connections.installedLayer(index));
        judge.trace = trace;
        if (ruling == PASSES) {
            report.notes.add("it clashes with a connection whose policy has changed; that is judged again first, "
                    + "which may give either of them another NAT port");
        }
        return ruling != PASSES || (!reconciler.keepsReplyKey(holder) && (byReply || hasLastReplyKey()));
    }

    private boolean hasLastReplyKey() {
        return Memory.equalWords(key(), opener.replyKey, Keys.words(Memory.getLong(key())));
    }

    /** One direction's plan from the judge's last ruling, whose operands the rehearsal then has. */
    private Plan ruledPlan(boolean reply) {
        Plan request = lane.core.plans.of(judge.draft());
        rehearsal.useRuling(reply);
        return reply ? request.twin : request;
    }

    private int refused(int ruling) {
        if (judge.answersSender()) {
            report.notes.add("its sender is told, where a RST or an ICMP error may answer it");
        }
        return ruling;
    }
}
