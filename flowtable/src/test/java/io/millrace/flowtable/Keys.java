package io.millrace.flowtable;

import java.util.ArrayList;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;

/** Keys of 16 bytes that stand for numbers. */
final class Keys {
    static final int BYTES = 16;

    private Keys() {}

    static UnsafeBuffer keys(long... numbers) {
        UnsafeBuffer keys = new UnsafeBuffer(new byte[BYTES * numbers.length]);
        for (int i = 0; i < numbers.length; i++) {
            keys.putLong(BYTES * i, numbers[i]);
        }
        return keys;
    }

    static long numberOf(Entry entry) {
        UnsafeBuffer key = keys(0);
        entry.copyKeyTo(key, 0);
        return key.getLong(0);
    }

    static List<Long> walk(Handle handle) {
        List<Long> seen = new ArrayList<>();
        Cursor cursor = new Cursor();
        for (Entry entry = handle.next(cursor); entry != null; entry = handle.next(cursor)) {
            seen.add(numberOf(entry));
        }
        return seen;
    }
}
