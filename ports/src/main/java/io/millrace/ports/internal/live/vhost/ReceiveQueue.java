package io.millrace.ports.internal.live.vhost;

import static io.millrace.ports.PortCounter.TX_FULL;
import static io.millrace.ports.PortCounter.TX_LINK_DOWN;
import static io.millrace.ports.PortCounter.TX_PACKETS;
import static io.millrace.ports.PortCounter.TX_TOO_LONG;

import io.millrace.hash.internal.Memory;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.offload.VnetHeader;
import java.util.Arrays;

/**
 * A ring on which the guest receives, and so we send (virtio 1.2, 5.1.6.4). If the guest has fewer of them than there
 * are workers, several workers take turns at one.
 */
public final class ReceiveQueue extends Virtqueue {
    /** The chains that wait, and those of them that have been filled, during one {@link #write}. */
    private int waiting;

    private int filled;
    private boolean stocked;

    ReceiveQueue(Runnable onFault) throws SystemException {
        super(onFault);
    }

    @Override
    void prepare(SplitRing started, RingSettings settings) {
        started.suppressKicks(); // a frame that finds no buffer is dropped, so we never wait for one
        stocked = started.position() != 0;
    }

    /**
     * Copies frames to the guest, and sets for each the counter that it belongs to.
     *
     * @return false if another thread has the ring, so that nothing was done
     */
    public boolean write(FrameList frames, PortCounter[] fates) {
        if (!tryClaim()) {
            return false;
        }
        try {
            SplitRing running = ring;
            if (running == null || !enabled) {
                Arrays.fill(fates, 0, frames.size(), TX_LINK_DOWN);
            } else if (writeGuarded(running, frames, fates)) {
                interrupt();
            }
            return true;
        } finally {
            release();
        }
    }

    /** Whether the guest has ever offered a buffer. DPDK starts a ring some time before it does. */
    boolean isStocked() {
        if (!tryClaim()) {
            return true; // only a worker that is already sending here can have it
        }
        try {
            try {
                stocked |= ring != null && (ring.position() != 0 || ring.waiting() > 0);
            } finally {
                PageFaults.raisePending();
            }
        } catch (RingFault | InternalError e) {
            fail(e);
        } finally {
            release();
        }
        return stocked;
    }

    /** Returns whether the guest wants an interrupt. */
    private boolean writeGuarded(SplitRing running, FrameList frames, PortCounter[] fates) {
        try {
            try {
                waiting = running.waiting();
                filled = 0;
                running.prefetch(Math.min(waiting, frames.size()));
                for (int i = 0; i < frames.size(); i++) {
                    fates[i] = writeFrame(running, frames.frame(i), frames.length(i));
                }
                return filled > 0 && running.publish(filled);
            } finally {
                PageFaults.raisePending();
            }
        } catch (RingFault | InternalError e) {
            Arrays.fill(fates, 0, frames.size(), TX_LINK_DOWN);
            fail(e);
            return false;
        }
    }

    /** A frame that does not fit takes no buffer. */
    private PortCounter writeFrame(SplitRing running, long frame, int length) throws RingFault {
        long header = frame - FrameList.HEADER_BYTES;
        if (filled == waiting) {
            return TX_FULL;
        }
        if (VnetHeader.needsSegmenting(header) && !features.takesOffloadedTcp()) {
            return TX_TOO_LONG; // it was joined for the driver before this one
        }
        if (!features.countsBuffers()) {
            Memory.copy(header, frame - VnetHeader.BYTES, VnetHeader.BYTES);
            header = frame - VnetHeader.BYTES;
        }
        int bytes = (int) (frame - header) + length;
        int head = running.head(filled);
        int written = running.chain.write(head, header, bytes);
        if (written < frame - header) {
            throw RingFault.NO_HEADER;
        }
        running.setUsed(filled, head, written);
        if (written < bytes) {
            return features.mergesBuffers() ? writeRest(running, head, header, written, bytes) : TX_TOO_LONG;
        }
        filled++;
        return TX_PACKETS;
    }

    /** Spreads a frame over further chains, and then corrects {@code num_buffers} in the first. */
    private PortCounter writeRest(SplitRing running, int first, long header, int written, int bytes) throws RingFault {
        int chains = 1;
        int descriptors = running.chain.walked();
        for (int done = written; done < bytes; chains++) {
            if (filled + chains == waiting) {
                return TX_FULL;
            }
            if (descriptors >= Chain.MAX_DESCRIPTORS) {
                return TX_TOO_LONG;
            }
            int head = running.head(filled + chains);
            int step = running.chain.write(head, header + done, bytes - done);
            running.setUsed(filled + chains, head, step);
            descriptors += running.chain.walked();
            done += step;
        }
        Memory.putChar(header + VnetHeader.BYTES, chains);
        running.chain.write(first, header, FrameList.HEADER_BYTES);
        filled += chains;
        return TX_PACKETS;
    }
}
