package io.millrace.engine.internal.worker;

import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;

/** Runs plans on parsed packets, and deals with a program that stops. */
final class Executor {
    private static final int TTL_EXPIRED = Descriptor.dropped(DropReason.TTL_EXPIRED);

    private final Lane lane;
    private final Responder responder;
    private final Interpreter interpreter = new Interpreter();
    private final Scratch scratch = new Scratch(2 * FlowRecord.MAX_OPERAND_BYTES);

    Executor(Lane lane, Responder responder) {
        this.lane = lane;
        this.responder = responder;
    }

    /** The port that answers for a plan's packets: the one they come from, unless that is the uplink. */
    static int policyPort(Lane lane, Plan plan) {
        int ingress = plan.twin.egress;
        return (ingress == lane.core.ports.uplinkId ? plan.egress : ingress) & ~Plan.TURNED;
    }

    /**
     * Returns the packet's result.
     *
     * @param slot the flow that has the operands, or {@code NONE} for those of the judge's last ruling
     */
    int run(Plan plan, Packet packet, int slot) {
        int result = interpreter.run(plan.code, 0, packet, operands(plan, slot), Host.NONE);
        return result == 0 ? Descriptor.FORWARDED | plan.egress : stopped(plan, packet, slot, result);
    }

    /** Tells the sender of a packet that the judge's last ruling refused. */
    void answerRefusal(Packet packet, DropReason reason) {
        Plan soFar = lane.core.plans.of(lane.judge.draft());
        if (interpreter.run(soFar.code, 0, packet, operands(soFar, NONE), Host.NONE) == 0) {
            responder.answer(packet, soFar, soFar.parts(), twinOperands(soFar, NONE), reason, 0);
        }
    }

    int punt(Packet packet, int ingress, int chargedPort) {
        return lane.core.exceptions.punt(packet, ingress, lane.core.ports.require(chargedPort), lane.now)
                ? Descriptor.PUNTED
                : Descriptor.dropped(DropReason.EXCEPTION_QUEUE_FULL);
    }

    private int stopped(Plan plan, Packet packet, int slot, int result) {
        if (result == Descriptor.PUNTED) {
            return punt(packet, plan.twin.egress, policyPort(lane, plan));
        }
        if (result == TTL_EXPIRED) {
            responder.answer(
                    packet, plan, interpreter.stoppedPart(), twinOperands(plan, slot), DropReason.TTL_EXPIRED, 0);
        }
        return result;
    }

    private long operands(Plan plan, int slot) {
        return slot == NONE
                ? lane.judge.draft().requestOperands()
                : FlowRecord.operands(lane.flows, slot, plan.operandBytes, scratch.address);
    }

    private long twinOperands(Plan plan, int slot) {
        if (slot == NONE) {
            return lane.judge.draft().replyOperands();
        }
        int twin = ConnectionRecord.flow(lane.connections.of(lane.flows.record(slot)), !plan.reply);
        return FlowRecord.operands(
                lane.flows, twin, plan.twin.operandBytes, scratch.address + FlowRecord.MAX_OPERAND_BYTES);
    }
}
