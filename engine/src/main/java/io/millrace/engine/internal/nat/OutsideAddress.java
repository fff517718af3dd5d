package io.millrace.engine.internal.nat;

import io.millrace.engine.Address;
import io.millrace.parser.internal.Wire;
import java.util.concurrent.atomic.AtomicLongArray;

/** Which ports of one outside address are taken: a bit each, for TCP, UDP, SCTP and echo ids. Lock-free. */
final class OutsideAddress {
    static final int NONE = -1;

    private static final int WORDS = 65_536 / Long.SIZE;

    /** Stands for any address that has never been used. Nothing takes its ports. */
    static final OutsideAddress UNUSED = new OutsideAddress(NONE, Address.ipv4(0));

    final int id;
    final Address address;
    private final AtomicLongArray taken = new AtomicLongArray(4 * WORDS);

    OutsideAddress(int id, Address address) {
        this.id = id;
        this.address = address;
    }

    boolean take(int proto, int port) {
        int index = firstWord(proto) + (port >> 6);
        for (long word = taken.get(index); (word >>> port & 1) == 0; word = taken.get(index)) {
            if (taken.compareAndSet(index, word, word | 1L << port)) {
                return true;
            }
        }
        return false;
    }

    boolean isFree(int proto, int port) {
        return (taken.get(firstWord(proto) + (port >> 6)) >>> port & 1) == 0;
    }

    /** The first free port in a range, or {@link #NONE}. */
    int firstFree(int proto, int from, int to) {
        int port = from;
        while (port <= to) {
            long free = ~taken.get(firstWord(proto) + (port >> 6)) >>> port;
            if (free == 0) {
                port = (port | 63) + 1;
                continue;
            }
            port += Long.numberOfTrailingZeros(free);
            // Replies to a tunnel's port would be parsed as that tunnel.
            if (port <= to && !(proto == Wire.UDP && Wire.isParsedUdpPort(port))) {
                return port;
            }
            port++;
        }
        return NONE;
    }

    void free(int proto, int port) {
        taken.getAndAdd(firstWord(proto) + (port >> 6), -(1L << port));
    }

    private static int firstWord(int proto) {
        return WORDS
                * switch (proto) {
                    case Wire.TCP -> 0;
                    case Wire.UDP -> 1;
                    case Wire.SCTP -> 2;
                    default -> 3;
                };
    }
}
