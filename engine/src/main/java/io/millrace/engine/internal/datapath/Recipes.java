package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.plan.Generation;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Descriptor;

/**
 * One worker's cache of all that the {@link HitAdmitter} needs to know of a plan and a shape. Reading the same from the plan is a chain of
 * five dependent loads, which was an eighth of the time in the {@code overlay} race.
 *
 * <pre>
 *  0                 8                         12      13      16               24
 *  | plan id, shape  | the descriptor's result | group | marks | operand offset |
 * </pre>
 *
 * Records and each plane of their spill are arrays of one stride, so an offset leads from a flow to its operands.
 */
final class Recipes {
    private static final int ENTRY_BITS = 9;
    private static final int ENTRIES = 1 << ENTRY_BITS;
    /** Its product has twice the plan's id, plus 149 times the shape, in its top bits. */
    private static final long SCATTER = 2L << -ENTRY_BITS | 149L << Integer.SIZE - ENTRY_BITS;

    private static final int ENTRY_BYTES = 32;

    private static final int RESULT = Long.BYTES;
    private static final int GROUP = RESULT + Integer.BYTES;
    private static final int MARKS = GROUP + Byte.BYTES;
    private static final int OFFSET = 2 * Long.BYTES;

    private final Scratch memory = new Scratch(ENTRIES * ENTRY_BYTES);
    private final long entries = memory.address;
    private int lapses = Generation.lapses();

    Recipes() {
        clear();
    }

    /** A plan and a shape as one number. */
    static long use(int planId, int shape) {
        return (long) shape << Integer.SIZE | Integer.toUnsignedLong(planId);
    }

    /** Where a recipe would be. Plans that were made one after another, and their TCP and UDP, have different places. */
    long placeOf(long use) {
        return entries + (use * SCATTER >>> -ENTRY_BITS) * ENTRY_BYTES;
    }

    static boolean isFor(long recipe, long use) {
        return Memory.getLong(recipe) == use;
    }

    static int result(long recipe) {
        return Memory.getInt(recipe + RESULT);
    }

    static int group(long recipe) {
        return Memory.u8(recipe + GROUP);
    }

    static int marks(long recipe) {
        return Memory.u8(recipe + MARKS);
    }

    static long operands(long recipe, long flow) {
        return flow + Memory.getLong(recipe + OFFSET);
    }

    /** From one packet of the plan and shape. */
    void add(long descriptor, int group, int marks) {
        long use = use(Hits.planId(descriptor), Descriptor.shape(descriptor));
        long recipe = placeOf(use);
        Memory.putLong(recipe, use);
        Memory.putInt(recipe + RESULT, Descriptor.result(descriptor));
        Memory.put8(recipe + GROUP, group);
        Memory.put8(recipe + MARKS, marks);
        Memory.putLong(recipe + OFFSET, Descriptor.operands(descriptor) - Hits.flow(descriptor));
    }

    void clearIfAPlanHasLapsed() {
        int now = Generation.lapses();
        if (now != lapses) {
            lapses = now;
            clear();
        }
    }

    /** No packet that is admitted has the shape -1. */
    void clear() {
        Memory.fill(entries, ENTRIES * ENTRY_BYTES, -1);
    }
}
