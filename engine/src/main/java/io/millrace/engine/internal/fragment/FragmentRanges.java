package io.millrace.engine.internal.fragment;

import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Wire;

/**
 * The bytes that each fragment of a datagram has covered, in the spill of its record, so that an overlap is seen (RFC 5722).
 *
 * <pre>
 *  0       4
 *  | count | range | range ...          range:  is the last (1), offset in eights (13), end (17)
 * </pre>
 *
 * The first fragment's range is always kept, and its headers are what a filter reads. Past 63 fragments, more than the largest
 * datagram has over IPv6, the rest are compared and not added. Two workers that add at once may lose a range.
 */
final class FragmentRanges {
    static final int WORDS = 32;

    private static final int MAX_RANGES = 2 * WORDS - 1;
    private static final int END_BITS = 17;
    private static final int END = (1 << END_BITS) - 1;
    private static final int LAST = 1 << 30;

    private FragmentRanges() {}

    static void start(Table table, int slot, Group first) {
        Memory.putInt(at(table, slot, 1), rangeOf(first));
        Memory.putInt(at(table, slot, 0), 1);
    }

    static void add(Table table, int slot, Group fragment) {
        int count = count(table, slot);
        int range = rangeOf(fragment);
        for (int i = 1; i <= count; i++) {
            if (Memory.getInt(at(table, slot, i)) == range) {
                return;
            }
        }
        if (count < MAX_RANGES) {
            Memory.putInt(at(table, slot, count + 1), range);
            Memory.putIntRelease(at(table, slot, 0), count + 1);
        }
    }

    /** An exact repeat is no overlap, since networks duplicate packets (RFC 8200, 4.5). */
    static boolean overlaps(Table table, int slot, Group fragment) {
        int range = rangeOf(fragment);
        for (int i = count(table, slot); i > 0; i--) {
            int other = Memory.getInt(at(table, slot, i));
            if (other != range && start(other) < (range & END) && start(range) < (other & END)) {
                return true;
            }
        }
        return false;
    }

    /** Whether every byte has been seen, so that the id is free for another datagram. */
    static boolean isComplete(Table table, int slot) {
        int bytes = 0;
        int total = -1;
        for (int i = count(table, slot); i > 0; i--) {
            int range = Memory.getInt(at(table, slot, i));
            bytes += (range & END) - start(range);
            total = (range & LAST) != 0 ? range & END : total;
        }
        return bytes == total;
    }

    private static int rangeOf(Group fragment) {
        int data = fragment.ipVersion == 6 ? fragment.fragmentHeader + Wire.IPV6_FRAGMENT_BYTES : fragment.ipPayload;
        int end = Math.min(fragment.fragmentOffset + fragment.ipEnd - data, END);
        return (fragment.moreFragments ? 0 : LAST) | fragment.fragmentOffset / 8 << END_BITS | end;
    }

    private static int start(int range) {
        return 8 * ((range & ~LAST) >>> END_BITS);
    }

    private static int count(Table table, int slot) {
        return Memory.getIntAcquire(at(table, slot, 0));
    }

    private static long at(Table table, int slot, int index) {
        return table.spill(slot, index / 2) + (long) index % 2 * Integer.BYTES;
    }
}
