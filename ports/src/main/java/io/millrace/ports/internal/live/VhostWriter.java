package io.millrace.ports.internal.live;

import io.millrace.hash.internal.Memory;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Mapping;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.offload.Coalescer;
import io.millrace.ports.internal.live.offload.VnetHeader;
import io.millrace.ports.internal.live.vhost.FrameList;
import io.millrace.ports.internal.live.vhost.ReceiveQueue;
import io.millrace.ports.internal.live.vhost.WorkerRings;
import java.util.Arrays;

/**
 * Gathers frames, and at the flush copies them to a guest. So the guest's memory is touched in one short stretch, in which
 * a page fault can be caught, and frames can wait while another worker has the ring.
 */
final class VhostWriter implements OffloadSender {
    private static final int RUN_OFFSET = 64;

    private final WorkerRings rings;
    private final Counts counts;
    private final FrameList frames;
    private final Mapping run;
    private final int[] packets = new int[FrameList.CAPACITY];
    private final int[] wireBytes = new int[FrameList.CAPACITY];
    private final PortCounter[] fates = new PortCounter[FrameList.CAPACITY];
    private boolean backlog;

    VhostWriter(WorkerRings rings, Counts counts, Resources owner) throws SystemException {
        this.rings = rings;
        this.counts = counts;
        frames = new FrameList(FrameNormaliser.MAX_FRAME_BYTES, owner);
        run = owner.add(Mapping.anonymous(RUN_OFFSET + Coalescer.MAX_FRAME_BYTES));
    }

    @Override
    public boolean segmentsUdp() {
        return false;
    }

    @Override
    public long frame() {
        return run.address + RUN_OFFSET;
    }

    @Override
    public long vnetHeader() {
        return run.address;
    }

    @Override
    public boolean send(long packet, int length) {
        if (!makeRoom(1)) {
            return false;
        }
        VnetHeader.writeFinished(frames.nextFrame() - FrameList.HEADER_BYTES, 0);
        add(packet, length, 1, length);
        return true;
    }

    @Override
    public boolean write(int length, int segments, int segmentBytes) {
        if (!makeRoom(segments)) {
            return false;
        }
        Memory.copy(vnetHeader(), frames.nextFrame() - FrameList.HEADER_BYTES, VnetHeader.BYTES);
        add(frame(), length, segments, segmentBytes);
        return true;
    }

    @Override
    public void flush() {
        if (frames.size() == 0) {
            return;
        }
        ReceiveQueue queue = rings.receiveQueue();
        if (queue == null) {
            Arrays.fill(fates, PortCounter.TX_LINK_DOWN);
        }
        backlog = queue != null && !queue.write(frames, fates);
        if (!backlog) {
            count();
            frames.clear();
        }
    }

    @Override
    public boolean hasBacklog() {
        return backlog;
    }

    private boolean makeRoom(int forPackets) {
        if (!frames.hasRoom()) {
            flush();
            if (backlog) {
                counts.add(PortCounter.TX_FULL, forPackets);
                return false;
            }
        }
        return true;
    }

    private void add(long from, int length, int asPackets, int asBytes) {
        long frame = frames.nextFrame();
        Memory.putChar(frame - Short.BYTES, 1); // num_buffers
        Memory.copy(from, frame, length);
        packets[frames.size()] = asPackets;
        wireBytes[frames.size()] = asBytes;
        frames.add(length);
    }

    private void count() {
        int sentPackets = 0;
        long sentBytes = 0;
        for (int i = 0; i < frames.size(); i++) {
            if (fates[i] == PortCounter.TX_PACKETS) {
                sentPackets += packets[i];
                sentBytes += wireBytes[i];
            } else {
                counts.add(fates[i], packets[i]);
            }
        }
        counts.sent(sentPackets, sentBytes);
    }
}
