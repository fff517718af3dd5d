package io.millrace.qos.internal;

import io.millrace.hash.internal.Memory;

/**
 * A packet in a chain of {@link Cells}.
 *
 * <pre>
 *               0           8             16       20         24          28
 *  first cell:  | next cell | next packet | length | IP bytes | congested | bytes ...
 *  the others:  | next cell | bytes ...
 * </pre>
 */
final class HeldPacket {
    private static final int NEXT_CELL = 0;
    private static final int MORE_BYTES = NEXT_CELL + Long.BYTES;
    private static final int NEXT_PACKET = NEXT_CELL + Long.BYTES;
    private static final int LENGTH = NEXT_PACKET + Long.BYTES;
    private static final int IP_BYTES = LENGTH + Integer.BYTES;
    private static final int CONGESTED = IP_BYTES + Integer.BYTES;
    private static final int FIRST_BYTES = CONGESTED + Integer.BYTES;

    private HeldPacket() {}

    static int cellsFor(int length) {
        return (length + FIRST_BYTES - MORE_BYTES - 1) / (Cells.BYTES - MORE_BYTES) + 1;
    }

    /** Only if {@link #cellsFor} its length are available. */
    static long store(Cells cells, long from, int length, int ipBytes, boolean congested) {
        long packet = cells.take();
        setNext(packet, Cells.NONE);
        Memory.putInt(packet + LENGTH, length);
        Memory.putInt(packet + IP_BYTES, ipBytes);
        Memory.putInt(packet + CONGESTED, congested ? 1 : 0);
        int done = 0;
        for (long cell = packet; cell != Cells.NONE; ) {
            int start = cell == packet ? FIRST_BYTES : MORE_BYTES;
            int bytes = Math.min(length - done, Cells.BYTES - start);
            Memory.copy(from + done, cell + start, bytes);
            done += bytes;
            long next = done < length ? cells.take() : Cells.NONE;
            Memory.putLong(cell + NEXT_CELL, next);
            cell = next;
        }
        return packet;
    }

    /** Copies the packet out, and frees its cells. */
    static void moveOut(Cells cells, long packet, long to) {
        int length = length(packet);
        int done = 0;
        for (long cell = packet; cell != Cells.NONE; ) {
            int start = cell == packet ? FIRST_BYTES : MORE_BYTES;
            int bytes = Math.min(length - done, Cells.BYTES - start);
            Memory.copy(cell + start, to + done, bytes);
            done += bytes;
            long next = Memory.getLong(cell + NEXT_CELL);
            cells.free(cell);
            cell = next;
        }
    }

    static long next(long packet) {
        return Memory.getLong(packet + NEXT_PACKET);
    }

    static void setNext(long packet, long next) {
        Memory.putLong(packet + NEXT_PACKET, next);
    }

    static int length(long packet) {
        return Memory.getInt(packet + LENGTH);
    }

    static int ipBytes(long packet) {
        return Memory.getInt(packet + IP_BYTES);
    }

    static boolean isCongested(long packet) {
        return Memory.getInt(packet + CONGESTED) != 0;
    }
}
