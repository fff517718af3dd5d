package io.millrace.flowtable.internal;

/** The slots that one thread has removed and not yet freed. */
final class Retired {
    private final int[] slots;
    private final int[] keyWords;
    private int size;

    Retired(int capacity) {
        slots = new int[capacity];
        keyWords = new int[capacity];
    }

    boolean isEmpty() {
        return size == 0;
    }

    void add(int slot, int words) {
        slots[size] = slot;
        keyWords[size++] = words;
    }

    void freeAllBut(Table table, int[] hazards, int hazardCount) {
        int count = size;
        size = 0;
        for (int i = 0; i < count; i++) {
            if (Hazards.contains(hazards, hazardCount, slots[i])) {
                add(slots[i], keyWords[i]);
            } else {
                table.free(slots[i], keyWords[i]);
            }
        }
    }
}
