package io.millrace.ports.internal.live.vhost;

import io.millrace.hash.internal.Memory;
import io.millrace.ports.internal.live.linux.Epoll;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.offload.VnetHeader;
import org.jspecify.annotations.Nullable;

/** A ring on which the guest transmits, and so we receive (virtio 1.2, 5.1.6.2). One worker reads it. */
public final class TransmitQueue extends Virtqueue {
    /** How long a worker may sleep if the front end has no eventfd to kick with. */
    private static final long POLL_NANOS = 1_000_000;

    private boolean kicks;
    private boolean kicksSuppressed;
    private boolean wantsInterrupt;

    TransmitQueue(Runnable onFault) throws SystemException {
        super(onFault);
    }

    @Override
    void prepare(SplitRing started, RingSettings settings) {
        // The flag is left to the worker, which may be asleep and relying on a kick.
        kicks = settings.kicks;
        kicksSuppressed = false;
    }

    /**
     * Copies up to {@code limit} frames into an empty list, and gives their buffers back. A frame that is too long for
     * the list is added with one byte more than its limit. One that must be segmented is the last, since it may fill the
     * burst, and what stays in the ring survives an upgrade.
     *
     * @return how many were discarded instead, because the ring is disabled
     */
    public int read(FrameList frames, int limit) {
        if (!tryClaim()) {
            return 0;
        }
        try {
            SplitRing running = ring;
            if (running == null || !readGuarded(running, frames, limit)) {
                return 0;
            }
            if (wantsInterrupt) {
                interrupt();
            }
            int discarded = enabled ? 0 : frames.size();
            if (!enabled) {
                frames.forget();
            }
            return discarded;
        } finally {
            release();
        }
    }

    /**
     * Asks for a kick with the next frame, and returns how long the worker may sleep.
     *
     * @param earlierKicks to clear first. The claim on a running ring keeps it open
     */
    long prepareToSleep(@Nullable Epoll earlierKicks) {
        if (!tryClaim()) {
            return 0;
        }
        try {
            SplitRing running = ring;
            if (running == null) {
                return 0; // the port's thread is about to take this queue from the worker
            }
            if (earlierKicks != null) {
                earlierKicks.clear();
            }
            kicksSuppressed = false;
            try {
                running.askForKicks();
                return running.waiting() > 0 ? 0 : kicks ? Long.MAX_VALUE : POLL_NANOS;
            } finally {
                PageFaults.raisePending();
            }
        } catch (RingFault | InternalError e) {
            fail(e);
            return 0;
        } finally {
            release();
        }
    }

    private boolean readGuarded(SplitRing running, FrameList frames, int limit) {
        try {
            boolean mayHaveFaulted = true;
            try {
                int waiting = running.waiting();
                if (waiting == 0 && kicksSuppressed) {
                    mayHaveFaulted = false;
                    return false;
                }
                if (!kicksSuppressed) {
                    kicksSuppressed = true;
                    running.suppressKicks();
                }
                return waiting > 0 && copyFrames(running, frames, Math.min(waiting, limit));
            } finally {
                if (mayHaveFaulted) {
                    PageFaults.raisePending();
                }
            }
        } catch (RingFault | InternalError e) {
            frames.forget();
            fail(e);
            return false;
        }
    }

    private boolean copyFrames(SplitRing running, FrameList frames, int count) throws RingFault {
        int headerBytes = features.countsBuffers() ? FrameList.HEADER_BYTES : VnetHeader.BYTES;
        int room = headerBytes + frames.maxFrameBytes;
        running.prefetch(count);
        int chains = 0;
        for (; chains < count && frames.hasRoom() && !frames.endsOffloaded(); chains++) {
            int head = running.head(chains);
            long frame = frames.nextFrame();
            long bytes = running.chain.read(head, frame - headerBytes, room);
            if (bytes < headerBytes) {
                throw RingFault.NO_HEADER;
            }
            if (headerBytes != FrameList.HEADER_BYTES) {
                Memory.copy(frame - headerBytes, frame - FrameList.HEADER_BYTES, headerBytes);
            }
            frames.add((int) Math.min(bytes, room + 1) - headerBytes);
            running.setUsed(chains, head, 0);
        }
        wantsInterrupt = chains > 0 && running.publish(chains);
        return chains > 0;
    }
}
