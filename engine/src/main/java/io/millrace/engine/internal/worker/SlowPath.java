package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.judge.Judgement.PASSES;
import static io.millrace.flowtable.internal.Table.NONE;
import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.EndReason;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judge;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.Connections;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.internal.Tracker;
import org.jspecify.annotations.Nullable;

/**
 * Gives a sound IP packet its connection and its result: finds the connection or opens it, has it judged again if its
 * policy has changed, admits a new flow of it, and forwards.
 */
final class SlowPath {
    /** What a packet is to its connection. */
    enum Kinship {
        /** It may open one. */
        MEMBER,
        /** A later fragment, which has been given its first one's ports. */
        FRAGMENT,
        /** An ICMP error about it, which is translated and leaves no trace. */
        ERROR
    }

    /** Not a result: the table changed, so look again. */
    private static final int AGAIN = Reconciler.AGAIN;

    private static final int MAX_ATTEMPTS = 16;
    /** Done before each new connection, so that expiry keeps pace even if nobody polls. */
    private static final int EXPIRY_PER_OPEN = 2;

    private static final int PORTS_EXHAUSTED = dropped(DropReason.NAT_PORTS_EXHAUSTED);
    private static final int SOURCE_LIMIT = dropped(DropReason.NAT_SOURCE_LIMIT);

    /** Whether the last packet hit a flow that was ready for it. */
    boolean hit;
    /** A controller's layer, asked in place of a punt. */
    @Nullable
    Layer standIn;

    private final Lane lane;
    private final Connections connections;
    private final Plans plans;
    private final Judge judge;
    private final Tracking tracking;
    private final Executor executor;
    private final Closer closer;
    private final Sweeper sweeper;
    private final Opener opener;
    private final Reconciler reconciler;
    private final Scratch scratch = new Scratch(Keys.MAX_WORDS * Long.BYTES);
    /** Whether the connection of the packet in hand has just been given other keys. */
    private boolean moved;

    private int openedSlot;

    SlowPath(
            Lane lane,
            Tracking tracking,
            Executor executor,
            Closer closer,
            Sweeper sweeper,
            Opener opener,
            Reconciler reconciler) {
        this.lane = lane;
        this.tracking = tracking;
        this.executor = executor;
        this.closer = closer;
        this.sweeper = sweeper;
        this.opener = opener;
        this.reconciler = reconciler;
        connections = lane.connections;
        plans = lane.core.plans;
        judge = lane.judge;
    }

    /** Where the caller writes the key to look for: the packet's own, or for an error that of the packet it answers. */
    long key() {
        return scratch.address;
    }

    /** {@code knownSlot} is where the burst's lookup found the key, or {@code NONE}. */
    int handle(Packet packet, int ingress, Kinship kinship, int knownSlot) {
        int words = Keys.words(Memory.getLong(key()));
        hit = kinship == Kinship.MEMBER;
        moved = false;
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            int slot = attempt == 0 && knownSlot != NONE ? knownSlot : lane.access.find(key(), words, Lane.FLOW);
            int result = slot != NONE ? meet(packet, ingress, kinship, slot) : miss(packet, ingress, kinship);
            if (result != AGAIN) {
                return result;
            }
        }
        hit = false;
        return dropped(DropReason.CONTENDED);
    }

    /** Judges a packet that belongs to no connection, and makes none. */
    int alone(Packet packet, int ingress) {
        hit = false;
        int ruling = judge.rule(packet.groups, packet.depth, ingress, false, standIn, null);
        return ruling == PASSES
                ? executor.run(plans.of(judge.draft()), reparsed(packet), NONE)
                : refuse(packet, ingress, ruling);
    }

    /** Opens the connection of a packet whose key is written, or gives it this layer. Returns its slot, or a result negated. */
    int install(Packet packet, int ingress, Layer layer) {
        int words = Keys.words(Memory.getLong(key()));
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            int slot = lane.access.find(key(), words, Lane.FLOW);
            int result = AGAIN;
            if (slot == NONE) {
                result = judge.rule(packet.groups, packet.depth, ingress, true, layer, null);
                result = result == PASSES ? open(packet, plans.of(judge.draft()), layer) : result;
                judge.releaseLeases();
                slot = openedSlot;
            } else if (closer.isUsable(slot)) {
                int index = FlowRecord.connection(lane.flows.record(slot));
                if (connections.installedLayer(index) != layer) {
                    connections.setInstalledLayer(index, layer);
                    result = reconciler.reconcile(index);
                } else {
                    result = PASSES;
                }
            }
            if (result == PASSES) {
                return slot;
            }
            if (result != AGAIN && result != Reconciler.MOVED) {
                return -result;
            }
        }
        return -dropped(DropReason.CONTENDED);
    }

    private int miss(Packet packet, int ingress, Kinship kinship) {
        hit = false;
        if (moved) {
            return dropped(DropReason.CONNECTION_MOVED);
        }
        return kinship == Kinship.MEMBER ? first(packet, ingress, NONE) : alone(packet, ingress);
    }

    /** {@code closed} is a connection whose tuple this SYN reuses. It goes only if the SYN is allowed. */
    private int first(Packet packet, int ingress, int closed) {
        hit = false;
        sweeper.expire(EXPIRY_PER_OPEN);
        int result = judge.rule(packet.groups, packet.depth, ingress, true, null, null);
        if (result == Descriptor.PUNTED && standIn != null) {
            judge.releaseLeases();
            return alone(packet, ingress);
        }
        if (result == PASSES) {
            Plan plan = plans.of(judge.draft());
            if (closed != NONE) {
                closer.end(closed, EndReason.REUSED);
            }
            result = open(packet, plan, null);
            if (result == PASSES) {
                return forward(packet, Kinship.MEMBER, plan, openedSlot);
            }
        } else if ((result == PORTS_EXHAUSTED || result == SOURCE_LIMIT) && sweeper.expire(Sweeper.ROOM_BUDGET) > 0) {
            result = AGAIN;
        } else {
            result = refuse(packet, ingress, result);
        }
        judge.releaseLeases();
        return result;
    }

    private int open(Packet packet, Plan plan, @Nullable Layer installed) {
        if (judge.outcome().innermost().ipVersion == 0) {
            return dropped(DropReason.UNTRANSLATABLE);
        }
        lane.envelopes.load(packet.groups, packet.depth);
        openedSlot = opener.open(packet.groups, packet.depth, plan, installed);
        return switch (openedSlot) {
            case Opener.RACED -> AGAIN;
            case Opener.CLASHED -> clearReplyKey();
            case Opener.REFUSED -> dropped(opener.refusal);
            default -> PASSES;
        };
    }

    /** The holder of our reply's key gives way if it is over, closed, or no longer wanted there by its own policy. */
    private int clearReplyKey() {
        judge.releaseLeases();
        int slot = lane.access.find(opener.replyKey, Keys.words(Memory.getLong(opener.replyKey)), Lane.REPLY_FLOW);
        if (slot == NONE || !closer.isUsable(slot)) {
            return AGAIN;
        }
        if (lane.access.find(key(), Keys.words(Memory.getLong(key())), Lane.FLOW) != NONE) {
            return AGAIN; // it is this very connection, which another worker opened
        }
        int index = FlowRecord.connection(lane.flows.record(slot));
        long holder = connections.records.at(index);
        if (connections.isClosed(holder)) {
            closer.end(index, EndReason.REUSED);
            return AGAIN;
        }
        return requestPlan(holder) == null && reconciler.reconcile(index) != Reconciler.KEPT
                ? AGAIN
                : dropped(DropReason.REPLY_CLASH);
    }

    private int meet(Packet packet, int ingress, Kinship kinship, int slot) {
        if (!closer.isUsable(slot)) {
            return AGAIN;
        }
        long flow = lane.flows.record(slot);
        long connection = connections.of(flow);
        if (kinship == Kinship.MEMBER && reusesTuple(packet, flow, connection)) {
            return first(packet, ingress, FlowRecord.connection(flow));
        }
        Plan request = requestPlan(connection);
        if (request == null) {
            hit = false;
            int outcome = reconciler.reconcile(FlowRecord.connection(flow));
            moved |= outcome == Reconciler.MOVED;
            return outcome == Reconciler.KEPT || outcome == Reconciler.MOVED ? AGAIN : outcome;
        }
        Plan plan = FlowRecord.isReply(flow) ? request.twin : request;
        lane.envelopes.load(packet.groups, packet.depth);
        boolean admitted = FlowRecord.planId(flow) == plan.id && lane.envelopes.matches(slot, plan.id);
        boolean likeFirst = plan.guard == 0 || plan.passesGuard(packet, ConnectionRecord.unkeyed(connection));
        if (admitted && likeFirst) {
            return forward(packet, kinship, plan, slot);
        }
        hit = false;
        if (ingress == lane.core.ports.uplinkId && !judge.isOwned(packet.groups, packet.depth, plan.egress)) {
            return dropped(DropReason.NO_OWNER);
        }
        if (!plan.endsTunnelsOf(packet.groups, packet.depth)) {
            return dropped(DropReason.WRONG_TUNNEL);
        }
        if (kinship != Kinship.ERROR && (!likeFirst || plan.judgedEnvelope)) {
            return judgeMember(packet, ingress, kinship, plan, slot);
        }
        if (kinship != Kinship.ERROR) {
            admit(slot, plan);
        }
        return forward(packet, kinship, plan, slot);
    }

    /** A packet that differs from its connection's first in something that the layers looked at. */
    private int judgeMember(Packet packet, int ingress, Kinship kinship, Plan plan, int slot) {
        long flow = lane.flows.record(slot);
        Layer installed = connections.installedLayer(FlowRecord.connection(flow));
        int result = judge.rule(
                packet.groups,
                packet.depth,
                ingress,
                true,
                installed != null ? installed : standIn,
                reconciler.previous(connections.of(flow)));
        if (result != PASSES) {
            result = refuse(packet, ingress, result);
        } else {
            Plan own = plans.of(judge.draft());
            if (own == plan && reconciler.hasOperands(slot, false) && !lane.envelopes.matches(slot, plan.id)) {
                admit(slot, plan);
            }
            result = note(packet, kinship, plan, slot) ? run(own, packet, NONE) : dropped(DropReason.OUT_OF_WINDOW);
        }
        judge.releaseLeases();
        return result;
    }

    private void admit(int slot, Plan plan) {
        lane.envelopes.admit(slot, plan.id);
        if (plan.reply) {
            FlowRecord.setPlanId(lane.flows.record(slot), plan.id);
        }
    }

    private int forward(Packet packet, Kinship kinship, Plan plan, int slot) {
        return note(packet, kinship, plan, slot) ? run(plan, packet, slot) : dropped(DropReason.OUT_OF_WINDOW);
    }

    private boolean note(Packet packet, Kinship kinship, Plan plan, int slot) {
        return kinship == Kinship.ERROR || tracking.note(lane.flows.record(slot), plan, packet);
    }

    private int run(Plan plan, Packet packet, int slot) {
        if (plan.rewritesSource && packet.depth == 1 && packet.innermost().isFragment()) {
            FragmentIds.set(packet, lane.datagrams.outsideId());
        }
        return executor.run(plan, reparsed(packet), slot);
    }

    private int refuse(Packet packet, int ingress, int ruling) {
        if (ruling == Descriptor.PUNTED) {
            return executor.punt(packet, ingress, Opener.idOf(judge.first()));
        }
        if (judge.answersSender()) {
            executor.answerRefusal(packet, Descriptor.reasonOf(ruling));
        }
        return ruling;
    }

    private @Nullable Plan requestPlan(long connection) {
        return plans.current(FlowRecord.planId(connections.flow(connection, false)));
    }

    private static boolean reusesTuple(Packet packet, long flow, long connection) {
        Group inner = packet.innermost();
        return Tracking.isSegment(inner)
                && Tracker.startsNewConnection(
                        ConnectionRecord.tcp(connection),
                        !FlowRecord.isReply(flow),
                        Memory.u8(packet.address + inner.l4 + Wire.TCP_FLAGS));
    }

    /** A later fragment gives back the ports that it borrowed. */
    private static Packet reparsed(Packet packet) {
        if (packet.innermost().fragmentOffset != 0) {
            packet.parse();
        }
        return packet;
    }
}
