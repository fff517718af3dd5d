package io.millrace.flowtable.internal;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;

/**
 * The slots that each thread is using (Michael, 2004). A removed record is reused only when no hazard names it, so a
 * paused thread holds back just those few. Version checks would protect readers alone, and epochs would let one paused
 * thread stop all reuse.
 *
 * <pre>
 *  0       4                  32                 288
 *  | count | single hazards   | a burst's slots  |      count: how many of the entries after it are in force
 * </pre>
 *
 * A user writes the hazard, fences, and then checks that the slot is live. A remover retires the slot by CAS and then
 * reads the hazards. So either the user sees it retired, or the remover sees the hazard. Tested by FlowTableRaceTest.
 */
public final class Hazards {
    public static final int BURST = 64;
    public static final int SINGLES = 7;
    public static final int PER_THREAD = SINGLES + BURST;

    /** Apart by whole pairs of lines, which CPUs fetch together. */
    private static final int STRIDE = 384;

    private final long areas;
    private final int threads;

    Hazards(Arena arena, int threads) {
        this.threads = threads;
        areas = arena.reserveZeroed((long) threads * STRIDE);
        for (int thread = 0; thread < threads; thread++) {
            clearSingles(areaOf(thread));
        }
    }

    public int threads() {
        return threads;
    }

    /** Copies out every hazard in force, to an array of {@code threads * PER_THREAD}, and returns how many. */
    public int snapshot(int[] slots) {
        int size = 0;
        for (int thread = 0; thread < threads; thread++) {
            long area = areaOf(thread);
            int count = Memory.getIntVolatile(area);
            for (int i = 0; i < count; i++) {
                slots[size++] = Memory.getIntVolatile(entry(area, i));
            }
        }
        return size;
    }

    public static boolean contains(int[] snapshot, int size, int slot) {
        for (int i = 0; i < size; i++) {
            if (snapshot[i] == slot) {
                return true;
            }
        }
        return false;
    }

    long areaOf(int thread) {
        return areas + (long) thread * STRIDE;
    }

    static void clearSingles(long area) {
        for (int hazard = 0; hazard < SINGLES; hazard++) {
            Memory.putInt(entry(area, hazard), Table.NONE);
        }
    }

    static long entry(long area, int index) {
        return area + Integer.BYTES * (1L + index);
    }
}
