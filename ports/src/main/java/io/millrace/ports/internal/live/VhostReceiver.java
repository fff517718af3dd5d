package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.vhost.FrameList;
import io.millrace.ports.internal.live.vhost.TransmitQueue;
import io.millrace.ports.internal.live.vhost.WorkerRings;

/** Reads what a guest transmits. Frames are copied out of its memory first, and only then looked at. */
final class VhostReceiver implements Receiver {
    private final WorkerRings rings;
    private final Counts counts;
    private final FrameList frames;
    private final FrameNormaliser normaliser;
    /** The first of the frames that has not been handed on. */
    private int next;

    private int turn;

    VhostReceiver(WorkerRings rings, Counts counts, Resources packetMemory) throws SystemException {
        this.rings = rings;
        this.counts = counts;
        frames = new FrameList(FrameNormaliser.MAX_FRAME_BYTES, packetMemory);
        normaliser = new FrameNormaliser(Link.ETHERNET, counts, packetMemory);
    }

    @Override
    public void receive(ReceiveBatch batch) {
        TransmitQueue[] queues = rings.transmitQueues();
        int budget = batch.room(); // counts dropped frames too, so that a guest cannot keep the worker here
        int toVisit = queues.length;
        while (handOn(batch) && toVisit > 0 && budget > 0) {
            // Each call starts after the last queue read, so that a flood on one cannot starve the others.
            turn = turn + 1 < queues.length ? turn + 1 : 0;
            frames.forget();
            next = 0;
            int discarded = queues[turn].read(frames, Math.min(budget, batch.room()));
            if (discarded > 0) {
                counts.add(PortCounter.RX_ABANDONED, discarded);
            }
            budget -= frames.size() + discarded;
            toVisit = frames.endsOffloaded() ? queues.length : toVisit - 1;
        }
    }

    /** Returns whether all the frames have gone, and there is room for more. */
    private boolean handOn(ReceiveBatch batch) {
        while (normaliser.isReady(batch)) {
            if (next == frames.size()) {
                return true;
            }
            long frame = frames.frame(next);
            int length = frames.length(next++);
            normaliser.accept(frame, length, frame - FrameList.HEADER_BYTES, FrameNormaliser.UNTAGGED, batch);
        }
        return false;
    }

    @Override
    public void release() {
        normaliser.release();
        if (next == frames.size()) {
            frames.clear();
            next = 0;
        }
    }

    @Override
    public int fd() {
        return rings.fd();
    }

    @Override
    public long prepareToSleep() {
        return unread() > 0 ? 0 : rings.prepareToSleep();
    }

    @Override
    public boolean mayDuplicate() {
        return false;
    }

    @Override
    public int unread() {
        return frames.size() - next + (normaliser.isSegmenting() ? 1 : 0);
    }
}
