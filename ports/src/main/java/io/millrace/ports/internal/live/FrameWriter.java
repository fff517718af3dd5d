package io.millrace.ports.internal.live;

import io.millrace.hash.internal.Memory;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Host;
import io.millrace.ports.internal.live.linux.Libc;
import io.millrace.ports.internal.live.linux.Mapping;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.offload.VnetHeader;

/** Sends each frame at once, with a {@code write} of its own: to a TAP or TUN device, or to a packet socket. */
final class FrameWriter implements OffloadSender {
    /** The longest vnet header that a device may ask for. */
    static final int MAX_HEADER_BYTES = 64;

    private final int fd;
    private final int headerBytes;
    private final Counts counts;
    private final Mapping memory;

    /** {@code headerBytes} is the size of the vnet header, or 0 if the descriptor takes none. */
    FrameWriter(Fd fd, int headerBytes, Counts counts, Resources owner) throws SystemException {
        this.fd = fd.number;
        this.headerBytes = headerBytes;
        this.counts = counts;
        memory = owner.add(Mapping.anonymous(MAX_HEADER_BYTES + FrameNormaliser.MAX_FRAME_BYTES));
    }

    @Override
    public boolean segmentsUdp() {
        return Host.segmentsUdp();
    }

    @Override
    public long frame() {
        return memory.address + MAX_HEADER_BYTES;
    }

    @Override
    public long vnetHeader() {
        return frame() - headerBytes;
    }

    @Override
    public boolean send(long packet, int length) {
        if (headerBytes > 0) {
            VnetHeader.writeFinished(vnetHeader(), 0);
        }
        if (packet != frame()) {
            Memory.copy(packet, frame(), length);
        }
        return write(length, 1, length);
    }

    @Override
    public boolean write(int length, int packets, int wireBytes) {
        if (Libc.write(fd, vnetHeader(), headerBytes + length) < 0) {
            counts.unsent(packets, Libc.errno());
            return false;
        }
        counts.sent(packets, wireBytes);
        return true;
    }

    @Override
    public void flush() {}
}
