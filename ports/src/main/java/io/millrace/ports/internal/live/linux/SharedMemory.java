package io.millrace.ports.internal.live.linux;

import static io.millrace.ports.internal.live.linux.SystemException.check;

import java.nio.ByteBuffer;

/**
 * Part of another process's memory, mapped from a file. Unlike a {@link Mapping}, closing it unmaps it at once, because
 * it may be terabytes of address space. So its owner must first stop every thread that uses it.
 */
public final class SharedMemory implements Resource {
    private static final int READ_WRITE = 0x3;
    private static final int SHARED_AND_UNRESERVED = 0x01 | 0x4000;
    private static final int MADV_DONTDUMP = 16;
    private static final int SEEK_END = 2;
    private static final int STATFS_BYTES = 120;
    private static final int STATFS_TYPE = 0;
    private static final int STATFS_BLOCK_BYTES = 8;
    private static final long TMPFS = 0x01021994L;
    private static final long HUGETLBFS = 0x958458f6L;

    /** Where the offset that was asked for lies. */
    public final long address;

    private final long mapped;
    private final long mappedBytes;
    private boolean closed;

    public SharedMemory(Fd file, long offset, long bytes) throws SystemException {
        long page = fileSystemOf(file).getLong(STATFS_BLOCK_BYTES);
        long lead = offset % page;
        mappedBytes = (lead + bytes + page - 1) / page * page;
        mapped =
                check("mmap", Libc.mmap(0, mappedBytes, READ_WRITE, SHARED_AND_UNRESERVED, file.number, offset - lead));
        address = mapped + lead;
        Libc.madvise(mapped, mappedBytes, MADV_DONTDUMP);
    }

    /** Whether the file lies in RAM. Touching the pages of any other could wait for a disk, a network or a process. */
    public static boolean isInMemory(Fd file) throws SystemException {
        long type = fileSystemOf(file).getLong(STATFS_TYPE);
        return type == TMPFS || type == HUGETLBFS;
    }

    public static long sizeOf(Fd file) throws SystemException {
        return check("lseek", Libc.lseek(file.number, 0, SEEK_END));
    }

    private static ByteBuffer fileSystemOf(Fd file) throws SystemException {
        ByteBuffer statistics = Struct.of(STATFS_BYTES);
        check("fstatfs", Libc.fstatfs(file.number, Struct.bytes(statistics)));
        return statistics;
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            Libc.munmap(mapped, mappedBytes);
        }
    }
}
