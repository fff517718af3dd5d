package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.judge.Judgement.PASSES;
import static io.millrace.engine.internal.worker.Reconciler.AGAIN;
import static io.millrace.flowtable.internal.Table.NONE;
import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judge;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;

/**
 * Gives a sound IP packet its connection: finds it or has it opened, has it judged again if its policy has changed, and
 * admits a new flow of it.
 */
final class SlowPath {
    /** What a packet is to its connection. */
    enum Kinship {
        /** It may open one. */
        MEMBER,
        /** A later fragment, which has been given its first one's ports. */
        FRAGMENT,
        /** A RST of our own making, which has nobody to tell once the connection is gone. */
        GENERATED,
        /** An ICMP error about it, which is translated and leaves no trace. */
        ERROR
    }

    static final int MAX_ATTEMPTS = 16;

    /** Whether the last packet hit a flow that was ready for it. */
    boolean hit;

    private final Lane lane;
    private final Judge judge;
    private final Forwarder forwarder;
    private final FirstPackets firstPackets;
    private final Closer closer;
    private final Reconciler reconciler;
    private final Mover mover;
    private final Scratch scratch = new Scratch(Keys.MAX_WORDS * Long.BYTES);

    /** Whether the connection of the packet in hand has just been given other keys. */
    private boolean moved;

    SlowPath(
            Lane lane,
            Forwarder forwarder,
            FirstPackets firstPackets,
            Closer closer,
            Reconciler reconciler,
            Mover mover) {
        this.lane = lane;
        this.forwarder = forwarder;
        this.firstPackets = firstPackets;
        this.closer = closer;
        this.reconciler = reconciler;
        this.mover = mover;
        judge = lane.judge;
    }

    /** Where the caller writes the key to look for: the packet's own, or for an error that of the packet it answers. */
    long key() {
        return scratch.address;
    }

    /** The protected slot of the live flow that has the key, or {@code NONE}. */
    int find() {
        int slot = mover.find(key(), Lane.FLOW);
        return slot != NONE && closer.isUsable(slot) ? slot : NONE;
    }

    /** {@code knownSlot} is where the burst's lookup found the key, or {@code NONE}. */
    int handle(Packet packet, int ingress, Kinship kinship, int knownSlot) {
        hit = kinship == Kinship.MEMBER;
        moved = false;
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            int slot = attempt == 0 && knownSlot != NONE ? knownSlot : mover.find(key(), Lane.FLOW);
            Connections successor = lane.connections.successor;
            if (successor != null) { // the engine has grown during this call
                return handleIn(successor, packet, ingress, kinship);
            }
            int result = slot != NONE ? meet(packet, ingress, kinship, slot) : miss(packet, ingress, kinship);
            if (result != AGAIN) {
                if (slot != NONE && kinship != Kinship.ERROR) {
                    lane.noteResult(slot, result);
                }
                return result;
            }
        }
        hit = false;
        return dropped(DropReason.CONTENDED);
    }

    /** For a packet whose key is written; see {@link FirstPackets#install}. */
    int install(Packet packet, int ingress, Layer layer) {
        return firstPackets.install(packet, ingress, key(), layer);
    }

    private int handleIn(Connections successor, Packet packet, int ingress, Kinship kinship) {
        Connections table = lane.connections;
        lane.use(successor);
        int result = handle(packet, ingress, kinship, NONE);
        lane.use(table);
        return result;
    }

    private int miss(Packet packet, int ingress, Kinship kinship) {
        hit = false;
        if (moved) {
            return dropped(DropReason.CONNECTION_MOVED);
        }
        return switch (kinship) {
            case MEMBER -> firstPackets.admit(packet, ingress, key(), NONE);
            case GENERATED -> dropped(DropReason.NO_CONNECTION);
            case FRAGMENT, ERROR -> forwarder.alone(packet, ingress);
        };
    }

    private int meet(Packet packet, int ingress, Kinship kinship, int slot) {
        if (!closer.isUsable(slot)) {
            return AGAIN;
        }
        long flow = lane.flows.record(slot);
        long connection = lane.connections.of(flow);
        if (kinship == Kinship.MEMBER && FirstPackets.reusesTuple(packet, flow, connection)) {
            hit = false;
            return firstPackets.admit(packet, ingress, key(), FlowRecord.connection(flow));
        }
        Plan request = reconciler.currentPlan(connection);
        if (request == null) {
            hit = false;
            int outcome = reconciler.reconcile(FlowRecord.connection(flow));
            moved |= outcome == Reconciler.MOVED;
            return outcome == Reconciler.KEPT || outcome == Reconciler.MOVED ? AGAIN : outcome;
        }
        if (kinship == Kinship.MEMBER && FirstPackets.callsBack(packet, flow, connection)) {
            hit = false;
            int ruling = judge.rule(packet.groups, packet.depth, ingress, true, forwarder.standIn, null);
            judge.leases.release();
            if (ruling != PASSES) {
                return forwarder.refuse(packet, ingress, ruling);
            }
        }
        Plan plan = FlowRecord.isReply(flow) ? request.twin : request;
        DropReason evasion = plan.filtered ? Tuple.evasion(packet.groups, packet.depth) : null;
        if (evasion != null) {
            return dropped(evasion);
        }
        lane.envelopes.load(packet.groups, packet.depth);
        boolean admitted = FlowRecord.planId(flow) == plan.id && lane.envelopes.matches(slot, plan.id);
        boolean likeFirst = plan.guard == 0 || plan.passesGuard(packet, ConnectionRecord.unkeyed(connection));
        if (admitted && likeFirst) {
            return kinship == Kinship.ERROR ? forwarder.run(plan, packet, slot) : forwarder.forward(packet, plan, slot);
        }
        hit = false;
        if (ingress == lane.core.ports.uplinkId && !judge.mayDeliver(packet, plan)) {
            return forwarder.alone(packet, ingress); // it is another port's, or nobody's
        }
        DropReason refusal = plan.tunnelRefusal(packet.groups, packet.depth);
        if (refusal != null) {
            return dropped(refusal);
        }
        if (kinship == Kinship.ERROR) {
            return forwarder.run(plan, packet, slot);
        }
        if (!likeFirst || plan.judgedEnvelope) {
            return judgeMember(packet, ingress, plan, slot);
        }
        admit(slot, plan);
        return forwarder.forward(packet, plan, slot);
    }

    /** A packet that differs from its connection's first in something that the layers looked at. */
    private int judgeMember(Packet packet, int ingress, Plan plan, int slot) {
        long flow = lane.flows.record(slot);
        Layer installed = lane.connections.installedLayer(FlowRecord.connection(flow));
        int result = judge.rule(
                packet.groups,
                packet.depth,
                ingress,
                true,
                installed != null ? installed : forwarder.standIn,
                reconciler.previous(lane.connections.of(flow)));
        if (result != PASSES) {
            result = forwarder.refuse(packet, ingress, result);
        } else {
            Plan own = lane.core.plans.of(judge.draft());
            if (own == plan && reconciler.hasOperands(slot, false) && !lane.envelopes.matches(slot, plan.id)) {
                admit(slot, plan);
            }
            result = forwarder.forwardAsRuled(packet, plan, slot, own);
        }
        judge.leases.release();
        return result;
    }

    private void admit(int slot, Plan plan) {
        lane.envelopes.admit(slot, plan.id);
        if (plan.reply) {
            FlowRecord.setPlanId(lane.flows.record(slot), plan.id);
        }
    }
}
