package io.millrace.flowtable.internal;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * The slots that one thread has removed and not yet freed, each with the length of its key.
 *
 * <p>Those that a hazard held at the last pass can outnumber a thread's share of the table's slack, and the thread may
 * then go idle. So any thread may take those over. Whoever empties a cell frees its slot.
 */
final class Retired {
    /** Removals that share one reading of the hazards. */
    static final int BATCH = 64;

    private static final long EMPTY = 0; // no key has 0 words

    private final long[] fresh = new long[BATCH];
    private final AtomicLongArray held;
    private int freshCount;
    private int heldCount;

    Retired(int maxHazards) {
        held = new AtomicLongArray(maxHazards);
    }

    boolean isEmpty() {
        return freshCount == 0 && heldCount == 0;
    }

    /** Returns whether the batch is now full. */
    boolean add(int slot, int keyWords) {
        fresh[freshCount++] = (long) keyWords << Integer.SIZE | slot;
        return freshCount == BATCH;
    }

    void freeAllBut(Table table, int[] hazards, int hazardCount) {
        int count = heldCount;
        heldCount = 0;
        for (int i = 0; i < count; i++) {
            freeOrHold(held.getAndSet(i, EMPTY), table, hazards, hazardCount);
        }
        for (int i = 0; i < freshCount; i++) {
            freeOrHold(fresh[i], table, hazards, hazardCount);
        }
        freshCount = 0;
    }

    /** From the heir's thread, which must not be this list's. */
    void handOverHeld(Access heir) {
        for (int i = 0; i < held.length(); i++) {
            long entry = held.get(i);
            if (entry != EMPTY && held.compareAndSet(i, entry, EMPTY)) {
                heir.freeLater((int) entry, keyWordsOf(entry));
            }
        }
    }

    private void freeOrHold(long entry, Table table, int[] hazards, int hazardCount) {
        if (entry == EMPTY) {
            return;
        }
        if (Hazards.contains(hazards, hazardCount, (int) entry)) {
            held.setRelease(heldCount++, entry);
        } else {
            table.free((int) entry, keyWordsOf(entry));
        }
    }

    private static int keyWordsOf(long entry) {
        return (int) (entry >>> Integer.SIZE);
    }
}
