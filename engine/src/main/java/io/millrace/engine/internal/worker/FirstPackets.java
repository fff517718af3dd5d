package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.judge.Judgement.PASSES;
import static io.millrace.engine.internal.worker.Reconciler.AGAIN;
import static io.millrace.flowtable.internal.Table.NONE;
import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.EndReason;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judge;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.internal.Tracker;
import org.jspecify.annotations.Nullable;

/**
 * Judges a packet that has no connection, and opens one for it. A {@code key} is the packet's own, and {@code closed} is
 * a connection whose tuple its SYN reuses, or {@code NONE}; that goes only if the SYN is allowed.
 */
final class FirstPackets {
    /** Done before each new connection, so that expiry keeps pace even if nobody polls. */
    private static final int EXPIRY_PER_OPEN = 2;

    private final Lane lane;
    private final Plans plans;
    private final Judge judge;
    private final Forwarder forwarder;
    private final Closer closer;
    private final Sweeper sweeper;
    private final Opener opener;
    private final Reconciler reconciler;
    private final Mover mover;
    private int openedSlot;

    FirstPackets(
            Lane lane,
            Forwarder forwarder,
            Closer closer,
            Sweeper sweeper,
            Opener opener,
            Reconciler reconciler,
            Mover mover) {
        this.lane = lane;
        this.forwarder = forwarder;
        this.closer = closer;
        this.sweeper = sweeper;
        this.opener = opener;
        this.reconciler = reconciler;
        this.mover = mover;
        plans = lane.core.plans;
        judge = lane.judge;
    }

    static boolean reusesTuple(Packet packet, long flow, long connection) {
        Group inner = packet.innermost();
        return Tracking.isSegment(inner)
                && Tracker.startsNewConnection(
                        ConnectionRecord.tcp(connection),
                        !FlowRecord.isReply(flow),
                        Memory.u8(packet.address + inner.l4 + Wire.TCP_FLAGS));
    }

    /** Whether a packet is a SYN the other way on a connection that is still open, which the policy must allow. */
    static boolean callsBack(Packet packet, long flow, long connection) {
        Group inner = packet.innermost();
        return Tracking.isSegment(inner)
                && Tracker.callsBack(
                        ConnectionRecord.tcp(connection),
                        !FlowRecord.isReply(flow),
                        Memory.u8(packet.address + inner.l4 + Wire.TCP_FLAGS));
    }

    /** The packet's result, or {@code AGAIN}. */
    int admit(Packet packet, int ingress, long key, int closed) {
        sweeper.expire(EXPIRY_PER_OPEN);
        int result = judge.rule(packet.groups, packet.depth, ingress, true, null, null);
        if (result == Descriptor.PUNTED && forwarder.standIn != null) {
            judge.leases.release();
            return forwarder.alone(packet, ingress);
        }
        if (result == PASSES) {
            Plan plan = plans.of(judge.draft());
            result = open(packet, key, closed, plan, null);
            if (result == PASSES) {
                return forwardFirst(packet, plan);
            }
        } else {
            result = forwarder.refuse(packet, ingress, result);
        }
        judge.leases.release();
        return result;
    }

    /** Opens a packet's connection, or gives it this layer. Returns its slot, or a result negated. */
    int install(Packet packet, int ingress, long key, Layer layer) {
        for (int attempt = 0; attempt < SlowPath.MAX_ATTEMPTS; attempt++) {
            lane.useSuccessor();
            int slot = mover.find(key, Lane.FLOW);
            if (slot != NONE && !closer.isUsable(slot)) {
                continue;
            }
            long flow = slot == NONE ? 0 : lane.flows.record(slot);
            int index = slot == NONE ? NONE : FlowRecord.connection(flow);
            int result;
            if (slot == NONE || reusesTuple(packet, flow, lane.connections.of(flow))) {
                result = judge.rule(packet.groups, packet.depth, ingress, true, layer, null);
                if (result == PASSES) {
                    result = open(packet, key, index, plans.of(judge.draft()), layer);
                } else if (judge.answersSender()) {
                    forwarder.refuse(packet, ingress, result);
                }
                judge.leases.release();
                lane.tally.add(Tally.Count.CONNECTIONS_CREATED, result == PASSES ? 1 : 0);
                slot = openedSlot;
            } else {
                result = lane.connections.installedLayer(index) == layer ? PASSES : reconciler.reconcile(index, layer);
            }
            if (result == PASSES) {
                return slot;
            }
            if (result != AGAIN && result != Reconciler.MOVED) {
                return -(result == Descriptor.PUNTED ? dropped(DropReason.DENIED) : result); // nobody is left to ask
            }
        }
        return -dropped(DropReason.CONTENDED);
    }

    /** A first packet that its own program drops, for its TTL or a meter, leaves no connection and so no way in. */
    private int forwardFirst(Packet packet, Plan plan) {
        int result = forwarder.forward(packet, plan, openedSlot);
        int index = FlowRecord.connection(lane.flows.record(openedSlot));
        if (Descriptor.verdictOf(result) != Verdict.DROP || !closer.forget(index)) {
            lane.tally.increment(Tally.Count.CONNECTIONS_CREATED);
        }
        return result;
    }

    private int open(Packet packet, long key, int closed, Plan plan, @Nullable Layer installed) {
        if (judge.outcome().innermost().ipVersion == 0) {
            return dropped(DropReason.UNTRANSLATABLE);
        }
        if (closed != NONE) {
            closer.end(closed, EndReason.REUSED);
        }
        lane.envelopes.load(packet.groups, packet.depth);
        openedSlot = opener.open(packet.groups, packet.depth, plan, installed);
        return switch (openedSlot) {
            case Opener.RACED -> AGAIN;
            case Opener.CLASHED -> clearReplyKey(key);
            case Opener.REFUSED -> dropped(opener.refusal);
            default -> PASSES;
        };
    }

    /** The holder of our reply's key gives way if it is over, closed, or no longer wanted there by its own policy. */
    private int clearReplyKey(long key) {
        judge.leases.release();
        int slot = mover.find(opener.replyKey, Lane.REPLY_FLOW);
        if (slot == NONE || !closer.isUsable(slot)) {
            return AGAIN;
        }
        if (mover.find(key, Lane.FLOW) != NONE) {
            return AGAIN; // it is this very connection, which another worker opened
        }
        int index = FlowRecord.connection(lane.flows.record(slot));
        long holder = lane.connections.records.at(index);
        if (lane.connections.isClosed(holder)) {
            closer.end(index, EndReason.REUSED);
            return AGAIN;
        }
        return reconciler.currentPlan(holder) == null && reconciler.reconcile(index) != Reconciler.KEPT
                ? AGAIN
                : dropped(DropReason.REPLY_CLASH);
    }
}
