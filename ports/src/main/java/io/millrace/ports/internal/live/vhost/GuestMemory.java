package io.millrace.ports.internal.live.vhost;

import io.millrace.hash.internal.Memory;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Resource;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SharedMemory;
import io.millrace.ports.internal.live.linux.SystemException;
import java.util.List;

/**
 * The regions of one SET_MEM_TABLE, mapped. Every address that a guest gives is checked here. Descriptors hold guest
 * addresses, and SET_VRING_ADDR holds addresses in the front end's process.
 *
 * <pre>
 *  0       4         8               16      24                  32       40
 *  | count | padding | guest address | bytes | front end's address | offset | the next region ...
 * </pre>
 */
final class GuestMemory implements Resource {
    /** What {@link #findOrNull} returns for an address that is not the guest's. */
    static final long NULL = 0;

    /** Keeps one front end from using up the process's address space. */
    private static final long MAX_BYTES = 4L << 40;

    private static final int REGIONS = 8;
    private static final int REGION_WORDS = 4;

    private record Region(long guest, long bytes, long frontEnd, long host) {
        boolean holds(long offset, long length) {
            return offset >= 0 && offset <= bytes - length;
        }
    }

    /** The message that makes the same memory in another process. */
    final Message table;

    private final Region[] regions;
    private final Resources resources;

    /** Takes the message's descriptors. */
    GuestMemory(Message message) throws ProtocolFault, SystemException {
        int count = message.u32(0);
        if (count < 1 || count != message.fds().size()) {
            throw new ProtocolFault(
                    "%d regions came with %d files", count, message.fds().size());
        }
        regions = new Region[count];
        try (var opened = new Resources()) {
            List<Fd> files = message.takeFds();
            files.forEach(opened::add);
            long room = MAX_BYTES;
            for (int i = 0; i < count; i++) {
                int at = REGIONS + i * REGION_WORDS * Long.BYTES;
                long bytes = message.u64(at + Long.BYTES);
                if (bytes <= 0 || bytes > room) {
                    throw new ProtocolFault("region %d is empty, or takes the memory past 4 TiB", i);
                }
                room -= bytes;
                long host = opened.add(map(files.get(i), message.u64(at + 3 * Long.BYTES), bytes)).address;
                regions[i] = new Region(message.u64(at), bytes, message.u64(at + 2 * Long.BYTES), host);
            }
            table = new Message(message.code(), Message.VERSION, message.payload(), files);
            resources = opened.handOver();
        }
    }

    private static SharedMemory map(Fd file, long offset, long bytes) throws ProtocolFault, SystemException {
        if (!SharedMemory.isInMemory(file)) {
            throw new ProtocolFault("its memory is not in RAM; use a memfd, or a file on tmpfs or hugetlbfs");
        }
        if (offset < 0 || offset > SharedMemory.sizeOf(file) - bytes) {
            throw new ProtocolFault("a region runs past the end of its file");
        }
        return new SharedMemory(file, offset, bytes);
    }

    /** Our address for one part of a ring. */
    long findRing(long frontEndAddress, long bytes, int alignment) throws RingFault {
        for (Region region : regions) {
            long offset = frontEndAddress - region.frontEnd;
            if (region.holds(offset, bytes) && (region.host + offset) % alignment == 0) {
                return region.host + offset;
            }
        }
        throw RingFault.MISPLACED;
    }

    /** Our address for bytes that lie in one region, or else {@link #NULL}. */
    long findOrNull(long address, long bytes) {
        for (Region region : regions) {
            long offset = address - region.guest;
            if (region.holds(offset, bytes)) {
                return region.host + offset;
            }
        }
        return NULL;
    }

    void read(long address, long to, long bytes) throws RingFault {
        long from = findOrNull(address, bytes);
        if (from != NULL) {
            Memory.copy(from, to, bytes);
        } else {
            copyAcrossRegions(address, to, bytes, false);
        }
    }

    void write(long from, long address, long bytes) throws RingFault {
        long to = findOrNull(address, bytes);
        if (to == NULL) {
            copyAcrossRegions(address, from, bytes, true);
            return;
        }
        // DPDK's buffers have the header in a cache line of its own, and it is seldom new. Left alone, that line
        // stays in both cores' caches.
        int same = bytes >= FrameList.HEADER_BYTES && isSameHeader(from, to) ? FrameList.HEADER_BYTES : 0;
        Memory.copy(from + same, to + same, bytes - same);
    }

    private static boolean isSameHeader(long ours, long theirs) {
        return Memory.getLong(ours) == Memory.getLong(theirs)
                && Memory.getInt(ours + Long.BYTES) == Memory.getInt(theirs + Long.BYTES);
    }

    /** Regions that are neighbours to the guest need not be so to us. */
    private void copyAcrossRegions(long address, long ours, long bytes, boolean toGuest) throws RingFault {
        long done = 0;
        while (done < bytes) {
            Region region = regionOf(address + done);
            long offset = address + done - region.guest;
            long step = Math.min(bytes - done, region.bytes - offset);
            long theirs = region.host + offset;
            Memory.copy(toGuest ? ours + done : theirs, toGuest ? theirs : ours + done, step);
            done += step;
        }
    }

    private Region regionOf(long address) throws RingFault {
        for (Region region : regions) {
            if (region.holds(address - region.guest, 1)) {
                return region;
            }
        }
        throw RingFault.BAD_ADDRESS;
    }

    /** No ring may be running on this memory. */
    @Override
    public void close() {
        resources.close();
    }
}
