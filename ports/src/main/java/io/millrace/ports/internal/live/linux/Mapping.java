package io.millrace.ports.internal.live.linux;

import static io.millrace.ports.internal.live.linux.SystemException.check;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;

/**
 * Mapped memory whose addresses stay valid for as long as this object is reachable.
 *
 * <p>A burst may refer to a packet long after its port has closed. So closing does not unmap: it maps empty pages over
 * the range, which frees the memory and the socket behind it. The range is unmapped when this object is collected.
 */
public final class Mapping implements Resource {
    private static final int READ_WRITE = 0x3;
    private static final int SHARED_AND_POPULATED = 0x01 | 0x8000;
    private static final int PRIVATE_AND_UNRESERVED = 0x02 | 0x20 | 0x4000;
    private static final int FIXED = 0x10;
    private static final Cleaner CLEANER = Cleaner.create();

    public final long address;
    public final long bytes;

    private Mapping(long address, long bytes) {
        this.address = address;
        this.bytes = bytes;
        CLEANER.register(this, () -> Libc.munmap(address, bytes));
    }

    public static Mapping anonymous(long bytes) throws SystemException {
        return new Mapping(check("mmap", Libc.mmap(0, bytes, READ_WRITE, PRIVATE_AND_UNRESERVED, -1, 0)), bytes);
    }

    public static Mapping of(Fd file, long offset, long bytes) throws SystemException {
        long address = check("mmap", Libc.mmap(0, bytes, READ_WRITE, SHARED_AND_POPULATED, file.number, offset));
        return new Mapping(address, bytes);
    }

    @Override
    public void close() {
        Libc.mmap(address, bytes, READ_WRITE, PRIVATE_AND_UNRESERVED | FIXED, -1, 0);
        Reference.reachabilityFence(this);
    }
}
