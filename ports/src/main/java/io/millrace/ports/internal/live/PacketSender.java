package io.millrace.ports.internal.live;

import io.millrace.hash.internal.Memory;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Errno;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Libc;
import io.millrace.ports.internal.live.linux.Mapping;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.PacketSockets;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.offload.VnetHeader;

/**
 * Fills an AF_PACKET ring, and sends a burst with one system call. Frames pass the interface's queueing discipline and
 * show in its captures; bypassing those gained nothing measurable.
 *
 * <pre>
 *  0        4        32            42
 *  | status | length | vnet header | frame
 * </pre>
 */
final class PacketSender implements Sender {
    private static final int STATUS = 0;
    private static final int LENGTH = 4;
    private static final int VNET_HEADER = 32;
    private static final int FRAME = VNET_HEADER + VnetHeader.BYTES;

    private static final int FREE = 0;
    private static final int TO_SEND = 1;
    private static final int SENDING = 2;
    private static final int MSG_DONTWAIT = 0x40;
    private static final int RING_BYTES = 2 << 20;
    private static final int MAX_BATCH = 64;

    private final Fd socket;
    private final Mapping ring;
    private final int slotBytes;
    private final int slots;
    private final Counts counts;
    private int next;
    /** The first slot that has not yet been counted as sent or dropped. */
    private int firstPending;

    PacketSender(Nic nic, Counts counts, Resources owner) throws SystemException {
        this.counts = counts;
        slotBytes = PacketDriver.slotBytes(FRAME, nic.mtu());
        slots = RING_BYTES / slotBytes;
        socket = PacketSockets.open(owner);
        ring = owner.add(PacketSockets.transmitRing(socket, slotBytes, slots));
        PacketSockets.bindToSend(socket, nic.index());
    }

    int maxFrameBytes() {
        return slotBytes - FRAME;
    }

    @Override
    public boolean send(long packet, int length) {
        long slot = slot(next);
        if ((Memory.getIntAcquire(slot + STATUS) & (TO_SEND | SENDING)) != 0) {
            counts.add(PortCounter.TX_FULL, 1);
            return false;
        }
        // Ask for a linear copy. Otherwise the kernel points into the ring, and then copies page by page for a local
        // receiver.
        VnetHeader.writeFinished(slot + VNET_HEADER, length);
        Memory.copy(packet, slot + FRAME, length);
        Memory.putInt(slot + LENGTH, VnetHeader.BYTES + length);
        Memory.putIntRelease(slot + STATUS, TO_SEND);
        if (++next - firstPending == MAX_BATCH) {
            flush();
        }
        return true;
    }

    /**
     * The kernel stops at a frame that fails, and would retry it at the next call. So a flush leaves no frame in the
     * ring: each is sent or dropped.
     */
    @Override
    public void flush() {
        while (firstPending != next) {
            int errno = Libc.send(socket.number, 0, 0, MSG_DONTWAIT) < 0 ? Libc.errno() : Errno.EAGAIN;
            countSent();
            if (firstPending == next) {
                return;
            }
            if (errno == Errno.ENOBUFS && next - firstPending > 1 && lengthAt(firstPending) > 0) {
                counts.unsent(1, errno); // a filter or the peer may have refused this frame alone
                Memory.putInt(slot(firstPending) + LENGTH, 0);
            } else {
                dropPending(errno);
            }
        }
    }

    private void countSent() {
        for (;
                firstPending != next && (Memory.getIntAcquire(slot(firstPending) + STATUS) & TO_SEND) == 0;
                firstPending++) {
            if (lengthAt(firstPending) > 0) {
                counts.sent(1, lengthAt(firstPending));
            }
        }
    }

    private void dropPending(int errno) {
        while (next != firstPending) {
            Memory.putInt(slot(--next) + STATUS, FREE);
            if (lengthAt(next) > 0) {
                counts.unsent(1, errno);
            }
        }
    }

    /** The length of the frame in a slot, or at most 0 if that frame has been dropped. */
    private int lengthAt(int index) {
        return Memory.getInt(slot(index) + LENGTH) - VnetHeader.BYTES;
    }

    private long slot(int index) {
        return ring.address + (long) (index & slots - 1) * slotBytes;
    }
}
