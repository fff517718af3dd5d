package io.millrace.ports.internal.live;

import io.millrace.hash.internal.Memory;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Bpf;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Libc;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.linux.Xsk;
import io.millrace.ports.internal.live.linux.XskRing;
import io.millrace.ports.internal.live.offload.ChecksumFinisher;
import org.jspecify.annotations.Nullable;

/** Hands out an AF_XDP socket's frames where they lie in the UMEM. */
final class XdpReceiver implements Receiver {
    private static final int MSG_DONTWAIT = 0x40;

    private final Xsk socket;
    private final Counts counts;
    private final @Nullable ChecksumFinisher finisher;
    private int consumed;
    /** A frame is entered in the fill ring as it is received, and the release lets the kernel see it there. */
    private int filled;

    private int released;
    private Xsk.Statistics reported = new Xsk.Statistics(0, 0);
    /** The XDP program's socket map, until this socket has been added to it. */
    private @Nullable Fd mapToJoin;

    private int queue;

    /**
     * {@code local} means that frames come from this machine's stack, so they may have unfinished checksums, which XDP
     * does not report.
     */
    XdpReceiver(Xsk socket, boolean local, Counts counts) {
        this.socket = socket;
        this.counts = counts;
        finisher = local ? new ChecksumFinisher() : null;
        for (; filled < Xsk.RECEIVE_FRAMES; filled++) {
            Memory.putLong(socket.fill.entry(filled), (long) filled * socket.frameBytes);
        }
        release();
    }

    /**
     * Defers adding the socket to the map until its first receive, so that a port on standby takes no frames before
     * then.
     */
    void joinAtFirstReceive(Fd map, int key) {
        mapToJoin = map;
        queue = key;
    }

    @Override
    public void receive(ReceiveBatch batch) {
        if (mapToJoin != null) {
            join(mapToJoin);
        }
        int count = Math.min(unread(), batch.room());
        if (count == 0) {
            if (socket.fill.needsWakeup()) {
                Libc.recv(fd(), 0, 0, MSG_DONTWAIT);
            }
            return;
        }
        for (int i = 0; i < count; i++) {
            long descriptor = socket.received.entry(consumed++);
            long offset = Memory.getLong(descriptor);
            int length = Memory.getInt(descriptor + XskRing.DESCRIPTOR_LENGTH);
            long frame = socket.umem.address + offset;
            Memory.putLong(socket.fill.entry(filled++), offset & -socket.frameBytes);
            if (finisher != null && finisher.finishIfUnfinished(frame, length)) {
                counts.add(PortCounter.RX_CHECKSUMMED, 1);
            }
            batch.add(frame, length);
        }
        socket.received.consumeRelease(consumed);
    }

    @Override
    public void release() {
        if (released != filled) {
            released = filled;
            socket.fill.produceRelease(filled);
        }
    }

    @Override
    public int fd() {
        return socket.fd.number;
    }

    @Override
    public boolean hasWork() {
        return mapToJoin != null;
    }

    @Override
    public int unread() {
        return socket.received.producedAcquire() - consumed;
    }

    @Override
    public void collectStatistics(Counts portCounts) throws SystemException {
        Xsk.Statistics now = socket.statistics();
        portCounts.add(PortCounter.RX_KERNEL_DROPS, now.drops() - reported.drops());
        portCounts.add(PortCounter.RX_FILL_EMPTY, now.fillRingEmpty() - reported.fillRingEmpty());
        reported = now;
    }

    private void join(Fd map) {
        mapToJoin = null;
        try {
            Bpf.put(map, queue, fd());
        } catch (SystemException interfaceIsGone) {
            // The interface has gone, and the port's thread will handle that.
        }
    }
}
