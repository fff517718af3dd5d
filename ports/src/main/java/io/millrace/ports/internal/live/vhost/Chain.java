package io.millrace.ports.internal.live.vhost;

import io.millrace.hash.internal.Memory;

/**
 * Walks one ring's descriptor chains, and copies between them and our own memory (virtio 1.2, 2.7.5). The guest may
 * change a descriptor at any time, so each is read once, and only that copy is checked and used.
 *
 * <pre>
 *  0         8        12      14     16
 *  | address | length | flags | next |
 * </pre>
 */
final class Chain {
    static final int DESCRIPTOR_BYTES = 16;
    /** Bounds the work for one frame, and so ends a loop. A 64 KB frame takes at most about 50 from Linux or DPDK. */
    static final int MAX_DESCRIPTORS = 256;

    private static final int NEXT = 1;
    private static final int WRITE = 2;
    private static final int INDIRECT = 4;

    private final GuestMemory memory;
    private final long ringTable;
    private final int ringSize;

    private long table;
    private long tableSize;
    private boolean inIndirectTable;
    private int walked;

    // The current descriptor.
    private long address;
    private long length;
    private int flags;
    private int next;

    Chain(GuestMemory memory, long ringTable, int ringSize) {
        this.memory = memory;
        this.ringTable = ringTable;
        this.ringSize = ringSize;
    }

    /**
     * Copies a chain to {@code to}, and returns its length. If that is more than {@code room}, some of it was left out.
     */
    long read(int head, long to, int room) throws RingFault {
        long total = 0;
        start(head);
        do {
            advance(0);
            if (total + length <= room) {
                memory.read(address, to + total, length);
            }
            total += length;
        } while ((flags & NEXT) != 0);
        return total;
    }

    /** Copies as many of the bytes as a chain holds, and returns how many. */
    int write(int head, long from, int bytes) throws RingFault {
        int total = 0;
        start(head);
        do {
            advance(WRITE);
            int step = (int) Math.min(length, bytes - total);
            memory.write(from + total, address, step);
            total += step;
        } while (total < bytes && (flags & NEXT) != 0);
        return total;
    }

    /** Our address for the first {@code bytes} of a chain's first buffer, or {@link GuestMemory#NULL}. */
    long peek(int head, int bytes) {
        return memory.findOrNull(Memory.getLong(descriptor(head)), bytes);
    }

    /** Our address for a chain's first descriptor. */
    long descriptor(int head) {
        return ringTable + (long) head * DESCRIPTOR_BYTES;
    }

    /** How many descriptors the last call read. */
    int walked() {
        return walked;
    }

    private void start(int head) {
        table = ringTable;
        tableSize = ringSize;
        inIndirectTable = false;
        walked = 0;
        next = head;
    }

    private void advance(int direction) throws RingFault {
        if (++walked > MAX_DESCRIPTORS) {
            throw RingFault.LONG_CHAIN;
        }
        load();
        while ((flags & INDIRECT) != 0) {
            enterIndirectTable();
            load();
        }
        if ((flags & WRITE) != direction) {
            throw RingFault.WRONG_DIRECTION;
        }
    }

    private void load() throws RingFault {
        if (next >= tableSize) {
            throw RingFault.BAD_INDEX;
        }
        long descriptor = table + (long) next * DESCRIPTOR_BYTES;
        address = Memory.getLong(descriptor);
        long rest = Memory.getLong(descriptor + Long.BYTES);
        length = rest & 0xffffffffL;
        flags = (int) (rest >>> 32) & 0xffff;
        next = (int) (rest >>> 48);
    }

    private void enterIndirectTable() throws RingFault {
        if (inIndirectTable || (flags & NEXT) != 0 || length == 0 || length % DESCRIPTOR_BYTES != 0) {
            throw RingFault.BAD_INDIRECT;
        }
        table = memory.findOrNull(address, length);
        if (table == GuestMemory.NULL) {
            throw RingFault.BAD_ADDRESS;
        }
        tableSize = length / DESCRIPTOR_BYTES;
        inIndirectTable = true;
        next = 0;
    }
}
