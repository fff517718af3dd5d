package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.observe.WorkerCounters;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import java.util.Arrays;

/**
 * The fragments that one worker holds until their first comes. Those whose first never does must not starve the rest
 * (RFC 4787, REQ-14): one sender may fill only part of the room, and when many fill it, the oldest give way.
 */
final class EarlyFragments {
    private static final int BYTES = 1 << 19;
    private static final int SENDER_BYTES = BYTES / 4 * 3;
    /** No less than what the queue adds to a packet. */
    private static final int OVERHEAD_BYTES = 40;
    /** Senders are told apart by a hash of this many bits, which is kept above the port's id. */
    private static final int SENDER_BITS = 8;

    private static final int PORT_BITS = 16;

    private final PacketQueue queue = new PacketQueue(BYTES);
    private final int[] heldBytes = new int[1 << SENDER_BITS];
    private final WorkerCounters counters;

    EarlyFragments(WorkerCounters counters) {
        this.counters = counters;
    }

    int size() {
        return queue.size();
    }

    /** Copies a parsed fragment in. False if it may not be held. */
    boolean hold(Packet fragment, int ingress, long now) {
        Group inner = fragment.innermost();
        long hash = ((inner.srcHigh * 31 + inner.srcLow) * 31 + ingress) * 0x9e3779b97f4a7c15L;
        int sender = (int) (hash >>> (Long.SIZE - SENDER_BITS));
        if (!queue.takes(fragment) || heldBytes[sender] + charge(fragment) > SENDER_BYTES) {
            return false;
        }
        while (!add(fragment, sender << PORT_BITS | ingress, now)) {
            if (size() == 0) {
                return false;
            }
            take();
            counters.drop(DropReason.BUFFER_FULL);
        }
        return true;
    }

    /** The oldest, not yet parsed. Only while the size is over 0. */
    Packet take() {
        Packet fragment = queue.take();
        heldBytes[queue.port >>> PORT_BITS] -= charge(fragment);
        return fragment;
    }

    /** Of the fragment last taken. */
    int ingress() {
        return queue.port & (1 << PORT_BITS) - 1;
    }

    /** Of the fragment last taken. */
    long heldSince() {
        return queue.time;
    }

    /** Puts the fragment last taken behind the others. */
    void putBack() {
        if (!add(queue.packet, queue.port, queue.time)) {
            counters.drop(DropReason.BUFFER_FULL);
        }
    }

    void clear() {
        queue.clear();
        Arrays.fill(heldBytes, 0);
    }

    private boolean add(Packet fragment, int senderAndPort, long since) {
        boolean added = queue.add(fragment, senderAndPort, since);
        heldBytes[senderAndPort >>> PORT_BITS] += added ? charge(fragment) : 0;
        return added;
    }

    private static int charge(Packet fragment) {
        return fragment.length + OVERHEAD_BYTES;
    }
}
