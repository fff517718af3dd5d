package io.millrace.ports.internal.live.linux;

import java.nio.ByteBuffer;

/**
 * An AF_XDP socket with a UMEM of its own: linux/if_xdp.h. The UMEM's first frames receive, and the rest transmit. Each
 * ring can hold all of its frames, so none is ever full.
 */
public final class Xsk {
    public static final int RECEIVE_FRAMES = 4096;
    public static final int TRANSMIT_FRAMES = 1024;
    /** What the kernel leaves free before a received packet. */
    public static final int KERNEL_HEADROOM = 256;

    private static final int AF_XDP = 44;
    private static final int SOL_XDP = 283;
    private static final int MMAP_OFFSETS = 1;
    private static final int RX_RING = 2;
    private static final int TX_RING = 3;
    private static final int UMEM_REG = 4;
    private static final int FILL_RING = 5;
    private static final int COMPLETION_RING = 6;
    private static final int STATISTICS = 7;
    private static final int OPTIONS = 8;
    private static final int OPTIONS_ZEROCOPY = 1;
    private static final int USE_NEED_WAKEUP = 1 << 3;
    /** The rings are mapped at multiples of this, in the order of their layouts. */
    private static final long MAP_STEP = 0x80000000L;

    private static final int STATISTICS_BYTES = 48;
    private static final int RX_DROPPED = 0;
    private static final int RX_RING_FULL = 24;
    private static final int RX_FILL_RING_EMPTY = 32;
    private static final int SEND_BUFFER_BYTES = 8 << 20;

    /**
     * {@code fillRingEmpty} counts the times that the kernel found the fill ring empty, which does not always lose a
     * packet.
     */
    public record Statistics(long drops, long fillRingEmpty) {}

    public final Fd fd;
    public final Mapping umem;
    public final int frameBytes;
    public final XskRing received;
    public final XskRing transmit;
    public final XskRing fill;
    public final XskRing completed;

    public Xsk(int frameBytes, Resources owner, Resources umemOwner) throws SystemException {
        this.frameBytes = frameBytes;
        fd = owner.add(Fd.rawSocket(AF_XDP));
        fd.growSendBuffer(SEND_BUFFER_BYTES);
        umem = umemOwner.add(Mapping.anonymous((long) frameBytes * (RECEIVE_FRAMES + TRANSMIT_FRAMES)));
        fd.set(
                SOL_XDP,
                UMEM_REG,
                Struct.of(32).putLong(umem.address).putLong(umem.bytes).putInt(frameBytes));
        received = owner.add(ring(0, RX_RING, RECEIVE_FRAMES, XskRing.DESCRIPTOR_BYTES));
        transmit = owner.add(ring(1, TX_RING, TRANSMIT_FRAMES, XskRing.DESCRIPTOR_BYTES));
        fill = owner.add(ring(2, FILL_RING, RECEIVE_FRAMES, Long.BYTES));
        completed = owner.add(ring(3, COMPLETION_RING, TRANSMIT_FRAMES, Long.BYTES));
    }

    /** Binds to a receive queue, in zero-copy mode if the driver supports it. */
    public void bind(int interfaceIndex, int queue) throws SystemException {
        fd.bind(Struct.ofInts(0, interfaceIndex, queue, 0)
                .putShort(0, (short) AF_XDP)
                .putShort(2, (short) USE_NEED_WAKEUP));
    }

    public boolean isZeroCopy() throws SystemException {
        return (fd.get(SOL_XDP, OPTIONS, Integer.BYTES).getInt(0) & OPTIONS_ZEROCOPY) != 0;
    }

    /** The totals since the socket was created. */
    public Statistics statistics() throws SystemException {
        ByteBuffer statistics = fd.get(SOL_XDP, STATISTICS, STATISTICS_BYTES);
        return new Statistics(
                statistics.getLong(RX_DROPPED) + statistics.getLong(RX_RING_FULL),
                statistics.getLong(RX_FILL_RING_EMPTY));
    }

    private XskRing ring(int position, int option, int size, int entryBytes) throws SystemException {
        fd.set(SOL_XDP, option, size);
        ByteBuffer layouts = fd.get(SOL_XDP, MMAP_OFFSETS, 4 * XskRing.LAYOUT_BYTES);
        return new XskRing(fd, position * MAP_STEP, layouts, position * XskRing.LAYOUT_BYTES, size, entryBytes);
    }
}
