package io.millrace.ports.internal.live;

import io.millrace.hash.internal.Memory;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Libc;
import io.millrace.ports.internal.live.linux.Xsk;
import io.millrace.ports.internal.live.linux.XskRing;

/** Fills an AF_XDP socket's transmit ring, for a card that sends from it without a copy. */
final class XdpSender implements Sender {
    private static final int MSG_DONTWAIT = 0x40;
    private static final int MAX_BATCH = 64;

    private final Xsk socket;
    private final Counts counts;
    /** Offsets in the UMEM; a stack, so that few frames are in use and those stay in the cache. */
    private final int[] freeFrames = new int[Xsk.TRANSMIT_FRAMES];

    private int freeCount;
    private int produced;
    private int reclaimed;
    private int unflushed;
    private long unflushedBytes;
    private boolean backlog;

    XdpSender(Xsk socket, Counts counts) {
        this.socket = socket;
        this.counts = counts;
        for (; freeCount < freeFrames.length; freeCount++) {
            freeFrames[freeCount] = (Xsk.RECEIVE_FRAMES + freeCount) * socket.frameBytes;
        }
    }

    @Override
    public boolean send(long packet, int length) {
        if (length > socket.frameBytes) { // the MTU has just been raised
            counts.add(PortCounter.TX_TOO_LONG, 1);
            return false;
        }
        if (unflushed == 0 || freeCount == 0) {
            reclaim();
        }
        if (freeCount == 0) {
            counts.add(PortCounter.TX_FULL, 1);
            return false;
        }
        int offset = freeFrames[--freeCount];
        Memory.copy(packet, socket.umem.address + offset, length);
        long descriptor = socket.transmit.entry(produced++);
        Memory.putLong(descriptor, offset);
        Memory.putInt(descriptor + XskRing.DESCRIPTOR_LENGTH, length);
        unflushedBytes += length;
        if (++unflushed == MAX_BATCH) {
            flush();
        }
        return true;
    }

    @Override
    public void flush() {
        if (unflushed == 0 && !backlog) {
            return;
        }
        socket.transmit.produceRelease(produced);
        if (socket.transmit.needsWakeup()) {
            Libc.send(socket.fd.number, 0, 0, MSG_DONTWAIT);
        }
        // A driver with no carrier leaves the frames in the ring, whether or not the call fails, and does not retry
        // them by itself.
        backlog = socket.transmit.consumedAcquire() != produced;
        counts.sent(unflushed, unflushedBytes);
        unflushed = 0;
        unflushedBytes = 0;
    }

    @Override
    public boolean hasBacklog() {
        return backlog;
    }

    private void reclaim() {
        int completed = socket.completed.producedAcquire();
        for (; reclaimed != completed; reclaimed++) {
            freeFrames[freeCount++] = (int) Memory.getLong(socket.completed.entry(reclaimed));
        }
        socket.completed.consumeRelease(reclaimed);
    }
}
