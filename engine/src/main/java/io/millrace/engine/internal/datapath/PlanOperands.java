package io.millrace.engine.internal.datapath;

import static io.millrace.engine.internal.conntrack.FlowRecord.MAX_OPERAND_BYTES;

import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.conntrack.Extras;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import org.agrona.BitUtil;
import org.jspecify.annotations.Nullable;

/**
 * Where a running plan finds its connection's values: in a flow, in an evaluation, or in a continuation. That is a copy which a
 * packet can take with it after its connection has gone. The values are read only when they are wanted. Reused.
 *
 * <pre>
 *  continuation:  | connection (8) | user data (8) | next part (8) | own operands | the twin's operands |
 * </pre>
 */
@SuppressWarnings("NullAway.Init") // the table is read only after ofFlow
final class PlanOperands {
    private static final int USER_DATA = Long.BYTES;
    private static final int NEXT_PART = USER_DATA + Long.BYTES;
    private static final int OWN = NEXT_PART + Long.BYTES;

    private final Scratch scratch = new Scratch(2 * MAX_OPERAND_BYTES);
    private Connections table;
    private int slot;
    private @Nullable Evaluation evaluation;
    private long identity;
    private long continuation;

    PlanOperands ofFlow(Connections in, int flowSlot) {
        if (table != in) { // spares the collector's write barrier
            table = in;
        }
        slot = flowSlot;
        evaluation = null;
        continuation = 0;
        return this;
    }

    /** For compiled code on the {@link HitPath}, which asks only for {@link #connectionOf}. */
    PlanOperands ofHits(Connections in) {
        return ofFlow(in, Connections.NONE);
    }

    PlanOperands ofEvaluation(Evaluation evaluated, long connection) {
        evaluation = evaluated;
        identity = connection;
        continuation = 0;
        return this;
    }

    PlanOperands ofContinuation(long saved) {
        continuation = saved;
        return this;
    }

    static int nextPart(long continuation) {
        return (int) Memory.getLong(continuation + NEXT_PART);
    }

    long own(Plan plan) {
        if (continuation != 0) {
            return continuation + OWN;
        }
        return evaluation != null
                ? evaluation.operands(false)
                : FlowRecord.operands(table.flows, slot, plan.operandBytes, scratch.address);
    }

    long twin(Plan plan) {
        if (continuation != 0) {
            return continuation + OWN + padded(plan);
        }
        if (evaluation != null) {
            return evaluation.operands(true);
        }
        int twin = ConnectionRecord.flow(table.record(table.indexOf(slot)), !plan.reply);
        return FlowRecord.operands(table.flows, twin, plan.twin.operandBytes, scratch.address + MAX_OPERAND_BYTES);
    }

    long connection() {
        return continuation != 0
                ? Memory.getLong(continuation)
                : evaluation != null ? identity : table.identity(table.indexOf(slot));
    }

    long connectionOf(long descriptor) {
        return continuation == 0 && evaluation == null && slot == Connections.NONE
                ? table.identity(FlowRecord.connection(Hits.flow(descriptor)))
                : connection();
    }

    long userData() {
        return continuation != 0
                ? Memory.getLong(continuation + USER_DATA)
                : evaluation != null ? evaluation.userData : table.extras.get(table.indexOf(slot), Extras.USER_DATA);
    }

    static int continuationBytes(Plan plan) {
        return OWN + padded(plan) + padded(plan.twin);
    }

    /** Writes a continuation, and returns where the plan's own operands lie in it. */
    long save(Plan plan, int nextPart, long to) {
        Memory.putLong(to, connection());
        Memory.putLong(to + USER_DATA, userData());
        Memory.putLong(to + NEXT_PART, nextPart);
        Memory.copyWords(own(plan), to + OWN, padded(plan) / Long.BYTES);
        Memory.copyWords(twin(plan), to + OWN + padded(plan), padded(plan.twin) / Long.BYTES);
        return to + OWN;
    }

    private static int padded(Plan plan) {
        return BitUtil.align(plan.operandBytes, Long.BYTES);
    }
}
