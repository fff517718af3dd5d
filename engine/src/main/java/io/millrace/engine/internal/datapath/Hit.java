package io.millrace.engine.internal.datapath;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Descriptor;

/**
 * What the {@link HitPath} notes in the descriptor of a packet that it has admitted.
 *
 * <pre>
 *  0      8         12             16
 *  | flow | plan id | group, marks |
 * </pre>
 */
final class Hit {
    // Marks beside a group's number.
    static final int STRICT_TCP = 0x8000;

    /** Its operands lie in a cache line that the lookup has not read. */
    static final int FAR_OPERANDS = 0x4000;

    private static final int FLOW = Descriptor.NOTES;
    private static final int PLAN = FLOW + Long.BYTES;
    private static final int GROUP = PLAN + Integer.BYTES;

    private Hit() {}

    static void note(long descriptor, long flow, int planId, int groupAndMarks) {
        Memory.putLong(descriptor + FLOW, flow);
        Memory.putInt(descriptor + PLAN, planId);
        Memory.putInt(descriptor + GROUP, groupAndMarks);
    }

    static long flow(long descriptor) {
        return Memory.getLong(descriptor + FLOW);
    }

    static int planId(long descriptor) {
        return Memory.getInt(descriptor + PLAN);
    }

    static int groupAndMarks(long descriptor) {
        return Memory.getInt(descriptor + GROUP);
    }

    static int groupIn(int groupAndMarks) {
        return groupAndMarks & FAR_OPERANDS - 1;
    }

    static boolean isStrict(long descriptor) {
        return (groupAndMarks(descriptor) & STRICT_TCP) != 0;
    }
}
