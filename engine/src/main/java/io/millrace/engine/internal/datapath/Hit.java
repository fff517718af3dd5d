package io.millrace.engine.internal.datapath;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Descriptor;

/**
 * What the {@link HitPath} notes in the descriptor of a packet that it has admitted.
 *
 * <pre>
 *  0      8         12                  16
 *  | flow | plan id | group, strict TCP |
 * </pre>
 */
final class Hit {
    /** Beside a group's number. */
    static final int STRICT = 0x8000;

    private static final int FLOW = Descriptor.NOTES;
    private static final int PLAN = FLOW + Long.BYTES;
    private static final int GROUP = PLAN + Integer.BYTES;

    private Hit() {}

    static void note(long descriptor, long flow, int planId, int groupAndStrict) {
        Memory.putLong(descriptor + FLOW, flow);
        Memory.putInt(descriptor + PLAN, planId);
        Memory.putInt(descriptor + GROUP, groupAndStrict);
    }

    static long flow(long descriptor) {
        return Memory.getLong(descriptor + FLOW);
    }

    static int planId(long descriptor) {
        return Memory.getInt(descriptor + PLAN);
    }

    static int group(long descriptor) {
        return Memory.getInt(descriptor + GROUP) & ~STRICT;
    }

    static boolean isStrict(long descriptor) {
        return Memory.getInt(descriptor + GROUP) >= STRICT;
    }
}
