package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.plan.Generation;
import java.util.Arrays;

/**
 * One worker's cache of all that the {@link HitPath} needs to know of a plan and a shape, in one word. Reading the same from the
 * plan is a chain of five dependent loads, which was an eighth of the time in the {@code overlay} race.
 *
 * <pre>
 *  | offset of the operands from the flow's record (16) | strict TCP (1) | group (15) | the descriptor's result (32) |
 * </pre>
 */
final class Recipes {
    static final long NONE = 0;

    private static final int ENTRIES = 512;

    /** A key, and then its recipe. */
    private final long[] entries = new long[2 * ENTRIES];

    private int lapses = Generation.lapses();

    static long of(int result, int group, boolean strict, int operandOffset) {
        return (long) operandOffset << 48 | (strict ? 1L << 47 : 0) | (long) group << 32 | result;
    }

    static int result(long recipe) {
        return (int) recipe;
    }

    static int group(long recipe) {
        return (int) (recipe >>> 32) & 0x7fff;
    }

    /** 1 or 0. */
    static long strictBit(long recipe) {
        return recipe >>> 47 & 1;
    }

    static long operandOffset(long recipe) {
        return recipe >>> 48;
    }

    long find(int planId, int shape) {
        int at = placeOf(planId, shape);
        return entries[at] == keyOf(planId, shape) ? entries[at + 1] : NONE;
    }

    void add(int planId, int shape, long recipe) {
        entries[placeOf(planId, shape)] = keyOf(planId, shape);
        entries[placeOf(planId, shape) + 1] = recipe;
    }

    void clearIfAPlanHasLapsed() {
        int now = Generation.lapses();
        if (now != lapses) {
            lapses = now;
            clear();
        }
    }

    void clear() {
        Arrays.fill(entries, 0);
    }

    private static long keyOf(int planId, int shape) {
        return (long) planId << 32 | shape;
    }

    /** Plans that were made one after another, and their TCP and UDP, lie side by side. */
    private static int placeOf(int planId, int shape) {
        return 2 * (2 * planId + (shape & 1) + 148 * (shape >>> 1) & ENTRIES - 1);
    }
}
