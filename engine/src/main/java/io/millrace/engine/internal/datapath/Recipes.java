package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.plan.Generation;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Descriptor;

/**
 * One worker's cache of all that the {@link HitPath} needs to know of a plan and a shape. Reading the same from the plan is a chain of
 * five dependent loads, which was an eighth of the time in the {@code overlay} race.
 *
 * <pre>
 *  0         4       8                         12              14      16               24
 *  | plan id | shape | the descriptor's result | group, marks | shift | operand offset |
 * </pre>
 *
 * Records and each plane of their spill are arrays, so a shift and an offset lead from a flow to its operands.
 */
final class Recipes {
    private static final int ENTRIES = 512;
    private static final int ENTRY_BYTES = 32;

    private static final int SHAPE = Integer.BYTES;
    private static final int RESULT = SHAPE + Integer.BYTES;
    private static final int GROUP = RESULT + Integer.BYTES;
    private static final int SHIFT = GROUP + Character.BYTES;
    private static final int OFFSET = SHIFT + Character.BYTES;

    private final Scratch memory = new Scratch(ENTRIES * ENTRY_BYTES);
    private final long entries = memory.address;
    private int lapses = Generation.lapses();

    Recipes() {
        clear();
    }

    /** Where a recipe would be. Plans that were made one after another, and their TCP and UDP, have different places. */
    long placeOf(int planId, int shape) {
        return entries + (2 * planId + 149 * shape & ENTRIES - 1) * (long) ENTRY_BYTES;
    }

    static boolean isFor(long recipe, int planId, int shape) {
        return Memory.getInt(recipe) == planId && Memory.getInt(recipe + SHAPE) == shape;
    }

    static int result(long recipe) {
        return Memory.getInt(recipe + RESULT);
    }

    static int groupAndMarks(long recipe) {
        return Memory.getChar(recipe + GROUP);
    }

    static long operands(long recipe, long flow) {
        return (flow >>> Memory.getChar(recipe + SHIFT)) + Memory.getLong(recipe + OFFSET);
    }

    /** From one packet of the plan and shape. {@code shift} is 1 if operands lie half as far apart as flows do, and else 0. */
    void add(int shape, long descriptor, int shift) {
        int planId = Hit.planId(descriptor);
        long recipe = placeOf(planId, shape);
        Memory.putInt(recipe, planId);
        Memory.putInt(recipe + SHAPE, shape);
        Memory.putInt(recipe + RESULT, Descriptor.result(descriptor));
        Memory.putChar(recipe + GROUP, Hit.groupAndMarks(descriptor));
        Memory.putChar(recipe + SHIFT, shift);
        Memory.putLong(recipe + OFFSET, Descriptor.operands(descriptor) - (Hit.flow(descriptor) >>> shift));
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
