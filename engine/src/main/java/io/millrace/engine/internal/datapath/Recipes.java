package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.plan.Generation;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;

/**
 * One worker's cache of all that the {@link HitPath} needs to know of a plan and a shape. Reading the same from the plan is a chain of
 * five dependent loads, which was an eighth of the time in the {@code overlay} race.
 *
 * <pre>
 *  0         4       8                         12                  14                                    16
 *  | plan id | shape | the descriptor's result | group, strict TCP | the operands' offset from the flow |
 * </pre>
 */
final class Recipes {
    private static final int ENTRIES = 512;
    private static final int ENTRY_BYTES = 16;

    private static final int SHAPE = Integer.BYTES;
    private static final int RESULT = SHAPE + Integer.BYTES;
    private static final int GROUP = RESULT + Integer.BYTES;
    private static final int OPERANDS = GROUP + Character.BYTES;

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

    static int groupAndStrict(long recipe) {
        return Memory.getChar(recipe + GROUP);
    }

    static int operandOffset(long recipe) {
        return Memory.getChar(recipe + OPERANDS);
    }

    void add(int planId, int shape, int result, int groupAndStrict, int operandOffset) {
        long recipe = placeOf(planId, shape);
        Memory.putInt(recipe, planId);
        Memory.putInt(recipe + SHAPE, shape);
        Memory.putInt(recipe + RESULT, result);
        Memory.putChar(recipe + GROUP, groupAndStrict);
        Memory.putChar(recipe + OPERANDS, operandOffset);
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
