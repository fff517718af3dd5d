package io.millrace.ports.internal.live;

import io.millrace.ports.internal.live.linux.Libc;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.linux.Tun;

/** Reads one queue of a TAP or TUN device, a frame to a system call: the device offers nothing better. */
final class TunReceiver implements Receiver {
    /** Bounds the reads of one call, which would not otherwise end while every frame is being dropped. */
    private static final int MAX_READS = 256;

    private final Tun queue;
    private final int headerBytes;
    private final FrameNormaliser normaliser;
    private boolean standingBy;

    /** A queue that is standing by is given no flows until its first receive. */
    TunReceiver(Tun queue, int headerBytes, FrameNormaliser normaliser, boolean standingBy) {
        this.queue = queue;
        this.headerBytes = headerBytes;
        this.normaliser = normaliser;
        this.standingBy = standingBy;
    }

    @Override
    public void receive(ReceiveBatch batch) {
        if (standingBy) {
            join();
        }
        long frame = normaliser.staging();
        // If the device has no vnet header, the bytes before the staging area stay zero, and so request no offload.
        long vnetHeader = frame - (headerBytes > 0 ? headerBytes : FrameWriter.MAX_HEADER_BYTES);
        for (int reads = 0; normaliser.isReady(batch) && reads < MAX_READS; reads++) {
            long bytes = Libc.read(fd(), frame - headerBytes, headerBytes + FrameNormaliser.MAX_FRAME_BYTES + 1);
            if (bytes <= headerBytes) {
                return;
            }
            normaliser.accept(frame, (int) bytes - headerBytes, vnetHeader, FrameNormaliser.UNTAGGED, batch);
        }
    }

    @Override
    public void release() {
        normaliser.release();
    }

    @Override
    public int fd() {
        return queue.fd.number;
    }

    @Override
    public boolean hasWork() {
        return standingBy || normaliser.isSegmenting();
    }

    private void join() {
        standingBy = false;
        try {
            queue.setReceiving(true);
        } catch (SystemException deviceIsGone) {
            // The device has gone, and the port's thread will handle that.
        }
    }
}
