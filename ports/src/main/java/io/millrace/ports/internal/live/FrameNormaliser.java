package io.millrace.ports.internal.live;

import static io.millrace.ports.PortQueue.HEADROOM;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Wire;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Mapping;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.offload.ChecksumFinisher;
import io.millrace.ports.internal.live.offload.Segmenter;
import io.millrace.ports.internal.live.offload.VnetHeader;

/**
 * Turns a frame from the kernel into packets as they would be on a wire: it segments offloaded frames, finishes
 * checksums and restores VLAN tags.
 *
 * <pre>
 *  | vnet header | room | staging: the frame being read or segmented | packets made from it, until the release |
 * </pre>
 */
final class FrameNormaliser {
    /** The longest IP packet, under a link header and its tags. */
    static final int MAX_FRAME_BYTES = 0xffff + Wire.IPV6_BYTES + Wire.ETHERNET_BYTES + 4 * Wire.VLAN_BYTES;
    /** The {@code tag} argument for a frame from which the kernel removed no VLAN tag. */
    static final int UNTAGGED = 0;

    private static final int LINE = 64;
    private static final int STAGING = 1024;
    private static final int MAX_PACKET_SPACE = lines(HEADROOM + MAX_FRAME_BYTES + Wire.VLAN_BYTES);
    private static final int PACKETS = STAGING + MAX_PACKET_SPACE;
    /** Large enough for a whole burst of jumbo frames. Only the pages that are used become resident. */
    private static final int BYTES = 1 << 20;

    private static final int MAC_BYTES = 2 * 6;

    private final Mapping memory;
    private final boolean ethernet;
    private final Counts counts;
    private final ChecksumFinisher finisher = new ChecksumFinisher();
    private final Segmenter segmenter = new Segmenter();
    private int used = PACKETS;

    FrameNormaliser(Link link, Counts counts, Resources owner) throws SystemException {
        memory = owner.add(Mapping.anonymous(BYTES));
        ethernet = link == Link.ETHERNET;
        this.counts = counts;
    }

    /**
     * The address to read a frame into, with its vnet header just before it. There is room for one byte more than the
     * longest frame, so that an oversized frame can be detected.
     */
    long staging() {
        return memory.address + STAGING;
    }

    /** Continues segmenting the current frame, if any, and returns whether another frame can now be accepted. */
    boolean isReady(ReceiveBatch batch) {
        while (batch.room() > 0 && used <= BYTES - MAX_PACKET_SPACE) {
            if (!segmenter.hasNext()) {
                return true;
            }
            if (batch.hasAdded() && segmenter.wouldSpan(batch.room())) {
                return false; // if its segments share one burst, the sender can coalesce them again
            }
            long packet = memory.address + used + HEADROOM;
            place(packet, segmenter.writeNext(packet), batch);
        }
        return false;
    }

    /**
     * Accepts a frame. It must be in the staging area, or else have headroom and stay in place until the release.
     *
     * @param tag the VLAN tag that the kernel took out, type first
     */
    void accept(long frame, int length, long vnetHeader, int tag, ReceiveBatch batch) {
        if (length > MAX_FRAME_BYTES) {
            counts.add(PortCounter.RX_TOO_LONG, 1);
        } else if (VnetHeader.needsSegmenting(vnetHeader)) {
            startSegmenting(frame, length, vnetHeader, tag);
        } else if (!VnetHeader.needsChecksum(vnetHeader) || finishChecksum(frame, length, vnetHeader)) {
            int growth = restoreTag(frame, length, tag);
            if (frame == staging()) {
                long packet = memory.address + used + HEADROOM;
                Memory.copy(frame - growth, packet, length + growth);
                place(packet, length + growth, batch);
            } else {
                batch.add(frame - growth, length + growth);
            }
        }
    }

    void release() {
        used = PACKETS;
    }

    boolean isSegmenting() {
        return segmenter.hasNext();
    }

    private void startSegmenting(long frame, int length, long vnetHeader, int tag) {
        long header = memory.address;
        Memory.copy(vnetHeader, header, VnetHeader.BYTES);
        if (frame != staging()) { // its ring slot may be released before the last segment is written
            Memory.copy(frame, staging(), length);
        }
        int growth = restoreTag(staging(), length, tag);
        VnetHeader.shift(header, growth);
        boolean cut = segmenter.start(header, staging() - growth, length + growth, ethernet);
        counts.add(cut ? PortCounter.RX_SEGMENTED : PortCounter.RX_BAD_OFFLOAD, 1);
    }

    private boolean finishChecksum(long frame, int length, long vnetHeader) {
        boolean finished = finisher.finish(
                frame, length, VnetHeader.checksumStart(vnetHeader), VnetHeader.checksumOffset(vnetHeader));
        counts.add(finished ? PortCounter.RX_CHECKSUMMED : PortCounter.RX_BAD_OFFLOAD, 1);
        return finished;
    }

    /** Reinserts the VLAN tag, overwriting the vnet header. Returns how many bytes the frame's start moved back. */
    private static int restoreTag(long frame, int length, int tag) {
        if (tag == UNTAGGED || length < MAC_BYTES) {
            return 0;
        }
        Memory.copy(frame, frame - Wire.VLAN_BYTES, MAC_BYTES);
        Memory.put32(frame + MAC_BYTES - Wire.VLAN_BYTES, tag);
        return Wire.VLAN_BYTES;
    }

    private void place(long packet, int length, ReceiveBatch batch) {
        used += lines(HEADROOM + length);
        batch.add(packet, length);
    }

    private static int lines(int bytes) {
        return (bytes + LINE - 1) & -LINE;
    }
}
