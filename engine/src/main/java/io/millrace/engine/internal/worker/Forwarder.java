package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.judge.Judgement.PASSES;
import static io.millrace.flowtable.internal.Table.NONE;
import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judge;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import org.jspecify.annotations.Nullable;

/** The last step of the slow path: carries out a plan or a refusal on one packet. */
final class Forwarder {
    /** A controller's layer, asked in place of a punt. */
    @Nullable
    Layer standIn;

    private final Lane lane;
    private final Judge judge;
    private final Tracking tracking;
    private final Executor executor;

    Forwarder(Lane lane, Tracking tracking, Executor executor) {
        this.lane = lane;
        this.tracking = tracking;
        this.executor = executor;
        judge = lane.judge;
    }

    /** Judges a packet that belongs to no connection, and makes none. */
    int alone(Packet packet, int ingress) {
        int ruling = judge.ruleAlone(packet, ingress, standIn);
        return ruling == PASSES
                ? executor.run(lane.core.plans.of(judge.draft()), reparsed(packet), NONE)
                : refuse(packet, ingress, ruling);
    }

    /** Notes a packet in its flow, and runs the flow's plan. */
    int forward(Packet packet, Plan plan, int slot) {
        int bytes = packet.length + packet.missing;
        return note(packet, plan, slot)
                ? counted(slot, bytes, run(plan, packet, slot))
                : dropped(DropReason.OUT_OF_WINDOW);
    }

    /** Notes a packet in its flow, but runs the plan of the judge's last ruling. */
    int forwardAsRuled(Packet packet, Plan plan, int slot, Plan ruled) {
        int bytes = packet.length + packet.missing;
        return note(packet, plan, slot)
                ? counted(slot, bytes, executor.runAsRuled(ruled, readied(packet, ruled), slot))
                : dropped(DropReason.OUT_OF_WINDOW);
    }

    /** Runs a plan, and leaves no trace in the flow. */
    int run(Plan plan, Packet packet, int slot) {
        return executor.run(plan, readied(packet, plan), slot);
    }

    private Packet readied(Packet packet, Plan plan) {
        if (plan.rewritesSource && packet.depth == 1 && packet.innermost().isFragment()) {
            FragmentIds.set(packet, lane.datagrams.outsideId());
        }
        return reparsed(packet);
    }

    /** Punts or answers a packet that the judge has just stopped, if it asked for that. */
    int refuse(Packet packet, int ingress, int ruling) {
        if (ruling == Descriptor.PUNTED) {
            return executor.punt(packet, ingress, Opener.idOf(judge.first()), false);
        }
        if (judge.answersSender()) {
            executor.answerRefusal(packet, Descriptor.reasonOf(ruling));
        }
        return ruling;
    }

    private int counted(int slot, int bytes, int result) {
        lane.uncountUnlessSent(slot, bytes, result);
        return result;
    }

    private boolean note(Packet packet, Plan plan, int slot) {
        return tracking.note(lane.flows.record(slot), plan, packet);
    }

    /** A later fragment gives back the ports that it borrowed. */
    private static Packet reparsed(Packet packet) {
        if (packet.innermost().fragmentOffset != 0) {
            packet.parse();
        }
        return packet;
    }
}
