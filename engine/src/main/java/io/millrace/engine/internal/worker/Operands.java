package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.state.FlowRecord.MAX_OPERAND_BYTES;
import static io.millrace.flowtable.internal.Table.NONE;

import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import org.agrona.BitUtil;

/**
 * Where a running plan finds its connection's values: in a flow, in the judge's last ruling, or in a context, which is
 * a copy that a packet can take with it after its connection has gone.
 *
 * <pre>
 *  context:  | connection (8) | next part (8) | own operands | the twin's operands |
 * </pre>
 */
final class Operands {
    private static final int NEXT_PART = Long.BYTES;
    private static final int OWN = NEXT_PART + Long.BYTES;

    private final Lane lane;
    private final Scratch scratch = new Scratch(2 * MAX_OPERAND_BYTES);
    private int slot = NONE;
    private int identitySlot = NONE;
    private long context;

    Operands(Lane lane) {
        this.lane = lane;
    }

    /** {@code NONE} stands for the judge's last ruling. */
    void useFlow(int flowSlot) {
        slot = identitySlot = flowSlot;
        context = 0;
    }

    /** The judge's last ruling, for a packet of this flow's connection. */
    void useRuling(int flowSlot) {
        useFlow(NONE);
        identitySlot = flowSlot;
    }

    /** Returns the part to go on from. */
    int useContext(long saved) {
        context = saved;
        return Memory.getInt(saved + NEXT_PART);
    }

    long own(Plan plan) {
        if (context != 0) {
            return context + OWN;
        }
        return slot == NONE
                ? lane.judge.draft().requestOperands()
                : FlowRecord.operands(lane.flows, slot, plan.operandBytes, scratch.address);
    }

    long twin(Plan plan) {
        if (context != 0) {
            return context + OWN + padded(plan);
        }
        if (slot == NONE) {
            return lane.judge.draft().replyOperands();
        }
        int twin = ConnectionRecord.flow(lane.connections.of(lane.flows.record(slot)), !plan.reply);
        return FlowRecord.operands(lane.flows, twin, plan.twin.operandBytes, scratch.address + MAX_OPERAND_BYTES);
    }

    long connection() {
        if (context != 0) {
            return Memory.getLong(context);
        }
        return identitySlot == NONE
                ? 0
                : ConnectionRecord.identity(lane.connections.of(lane.flows.record(identitySlot)));
    }

    static int contextBytes(Plan plan) {
        return OWN + padded(plan) + padded(plan.twin);
    }

    /** Returns where the plan's own operands lie in the copy. */
    long save(Plan plan, int nextPart, long to) {
        Memory.putLong(to, connection());
        Memory.putLong(to + NEXT_PART, 0);
        Memory.putInt(to + NEXT_PART, nextPart);
        Memory.copyWords(own(plan), to + OWN, padded(plan) / Long.BYTES);
        Memory.copyWords(twin(plan), to + OWN + padded(plan), padded(plan.twin) / Long.BYTES);
        return to + OWN;
    }

    private static int padded(Plan plan) {
        return BitUtil.align(plan.operandBytes, Long.BYTES);
    }
}
