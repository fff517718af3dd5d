package io.millrace.ports.internal.live;

import static io.millrace.ports.PortQueue.HEADROOM;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Wire;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Errno;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Libc;
import io.millrace.ports.internal.live.linux.Mapping;
import io.millrace.ports.internal.live.linux.PacketSockets;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.offload.LargeReceives;
import io.millrace.ports.internal.live.offload.VnetHeader;

/**
 * Reads an AF_PACKET ring, with no system call. A frame too long for its slot is truncated there, which keeps the
 * order, and is then read whole from the socket.
 *
 * <pre>
 *  0        4        8      12    24    26          32            52                          192
 *  | status | length | kept | mac | tag | tag's type | sockaddr_ll | headroom, and vnet header | frame
 * </pre>
 */
final class PacketReceiver implements Receiver {
    private static final int STATUS = 0;
    private static final int LENGTH = 4;
    private static final int SNAP_LENGTH = 8;
    private static final int MAC = 12;
    private static final int TAG = 24;
    private static final int TAG_TYPE = 26;
    private static final int PACKET_TYPE = 42;
    /** Where the kernel puts an Ethernet frame if nothing is reserved. */
    private static final int UNRESERVED_FRAME = 76;
    /**
     * The frame's offset in a slot. It is cache-aligned, and leaves room for a VLAN tag and the headroom after the
     * slot's header.
     */
    private static final int FRAME = 64 + HEADROOM;

    private static final int TP_STATUS_KERNEL = 0;
    private static final int TP_STATUS_USER = 0x01;
    private static final int TP_STATUS_COPY = 0x02;
    private static final int TP_STATUS_VLAN_VALID = 0x10;
    private static final int OUTGOING = 4;
    private static final int MSG_TRUNC = 0x20;
    private static final int RING_BYTES = 8 << 20;

    private final Fd socket;
    private final Mapping ring;
    private final int slotBytes;
    private final int slots;
    private final FrameNormaliser normaliser;
    private final Counts counts;
    private final LargeReceives largeReceives = new LargeReceives();
    private volatile int mtu;
    private int next;
    private int released;

    PacketReceiver(Fd socket, int mtu, Counts counts, Resources packetMemory) throws SystemException {
        this.socket = socket;
        this.counts = counts;
        this.mtu = mtu;
        slotBytes = PacketDriver.slotBytes(FRAME, mtu);
        slots = RING_BYTES / slotBytes;
        ring = packetMemory.add(PacketSockets.receiveRing(socket, slotBytes, slots, FRAME - UNRESERVED_FRAME));
        normaliser = new FrameNormaliser(Link.ETHERNET, counts, packetMemory);
    }

    @Override
    public void receive(ReceiveBatch batch) {
        while (normaliser.isReady(batch) && isFilled(next)) {
            accept(slot(next++), batch);
        }
    }

    @Override
    public void release() {
        for (; released != next; released++) {
            Memory.putIntRelease(slot(released) + STATUS, TP_STATUS_KERNEL);
        }
        normaliser.release();
    }

    @Override
    public int fd() {
        return socket.number;
    }

    @Override
    public boolean hasWork() {
        return normaliser.isSegmenting();
    }

    @Override
    public int unread() {
        int count = 0;
        while (isFilled(next + count)) {
            count++;
        }
        return count + (normaliser.isSegmenting() ? 1 : 0);
    }

    @Override
    public void collectStatistics(Counts portCounts) throws SystemException {
        socket.takeError(); // clears the error that a link leaves when it goes down
        portCounts.add(PortCounter.RX_KERNEL_DROPS, PacketSockets.takeDrops(socket));
    }

    @Override
    public void setMtu(int now) {
        mtu = now;
    }

    /** The acquire pairs with the kernel's barrier before it sets the status, so the frame is whole. */
    private boolean isFilled(int index) {
        return index - released < slots && (Memory.getIntAcquire(slot(index) + STATUS) & TP_STATUS_USER) != 0;
    }

    private void accept(long slot, ReceiveBatch batch) {
        int status = Memory.getInt(slot + STATUS);
        int length = Memory.getInt(slot + LENGTH);
        boolean queued = (status & TP_STATUS_COPY) != 0;
        boolean whole = queued ? readWhole(length) : Memory.getInt(slot + SNAP_LENGTH) == length;
        if (Memory.u8(slot + PACKET_TYPE) == OUTGOING) {
            return; // before Linux 6.2, a fanout group cannot ignore outgoing frames
        }
        if (!whole) {
            counts.add(PortCounter.RX_KERNEL_DROPS, 1);
            return;
        }
        long frame = queued ? normaliser.staging() : slot + Memory.getChar(slot + MAC);
        int tag = (status & TP_STATUS_VLAN_VALID) == 0 ? FrameNormaliser.UNTAGGED : tagOf(slot);
        long vnetHeader = frame - VnetHeader.BYTES;
        largeReceives.mark(vnetHeader, frame, length, mtu);
        normaliser.accept(frame, length, vnetHeader, tag, batch);
    }

    private static int tagOf(long slot) {
        int type = Memory.getChar(slot + TAG_TYPE);
        return (type == 0 ? Wire.TPID_CUSTOMER : type) << 16 | Memory.getChar(slot + TAG);
    }

    private boolean readWhole(int length) {
        long bytes = read();
        if (bytes < 0 && Libc.errno() == Errno.ENETDOWN) { // a past link failure is reported once, before the frame
            bytes = read();
        }
        return bytes == VnetHeader.BYTES + length;
    }

    private long read() {
        long header = normaliser.staging() - VnetHeader.BYTES;
        return Libc.recv(socket.number, header, VnetHeader.BYTES + FrameNormaliser.MAX_FRAME_BYTES, MSG_TRUNC);
    }

    private long slot(int index) {
        return ring.address + (long) (index & slots - 1) * slotBytes;
    }
}
