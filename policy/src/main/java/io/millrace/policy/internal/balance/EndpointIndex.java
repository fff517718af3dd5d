package io.millrace.policy.internal.balance;

import io.millrace.engine.Address;
import io.millrace.policy.internal.Hashes;

/**
 * A hash table from an address, a protocol and a port to a number. One thread fills it, and then any may ask. A slot
 * holds its key and its number, so a question usually reads one cache line.
 *
 * <pre>
 *  | high | low | number (32), version (3), protocol (9), port (17) |
 * </pre>
 */
final class EndpointIndex {
    static final int NONE = -1;

    private static final int WORDS = 3;

    private final long[] slots;
    private final int mask;

    /** It is never over half full. */
    EndpointIndex(int entries) {
        mask = Integer.highestOneBit(4 * entries + 1) - 1;
        slots = new long[WORDS * (mask + 1)];
    }

    void putIfAbsent(Address address, int protocol, int port, int number) {
        int rest = rest(address.version(), protocol, port);
        int at = slotOf(address.high(), address.low(), rest);
        if (slots[at + 2] == 0) {
            slots[at] = address.high();
            slots[at + 1] = address.low();
            slots[at + 2] = (long) number << Integer.SIZE | rest;
        }
    }

    /** The protocol and the port may each be {@link #NONE}, which is a value like any other. */
    int get(int version, long high, long low, int protocol, int port) {
        long word = slots[slotOf(high, low, rest(version, protocol, port)) + 2];
        return word == 0 ? NONE : (int) (word >>> Integer.SIZE);
    }

    /** The slot that has a key, or else the empty one where it would go. */
    private int slotOf(long high, long low, int rest) {
        for (int slot = (int) Hashes.of(high, low, rest); ; slot++) {
            int at = WORDS * (slot & mask);
            if (slots[at + 2] == 0 || ((int) slots[at + 2] == rest && slots[at + 1] == low && slots[at] == high)) {
                return at;
            }
        }
    }

    private static int rest(int version, int protocol, int port) {
        return version << 26 | protocol + 1 << 17 | port + 1;
    }
}
