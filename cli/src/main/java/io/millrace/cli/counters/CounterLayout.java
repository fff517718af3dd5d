package io.millrace.cli.counters;

import static org.agrona.concurrent.status.CountersReader.COUNTER_LENGTH;
import static org.agrona.concurrent.status.CountersReader.METADATA_LENGTH;

import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import org.agrona.concurrent.AtomicBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A counters file, in the machine's byte order.
 *
 * <pre>
 *  0       8         12         16    24         32              40        128
 *  | magic | version | capacity | pid | sequence | published, ms | omitted | Agrona's metadata | Agrona's values |
 * </pre>
 *
 * The sequence is odd while the writer publishes, so a reader can tell that its values belong together.
 */
final class CounterLayout {
    static final int MAX_CAPACITY = 1 << 20;
    static final int HEADER_BYTES = 128;

    /** "MILLCNTR", little-endian. */
    private static final long MAGIC_NUMBER = 0x52544e434c4c494dL;

    private static final int FORMAT = 1;

    private static final int MAGIC = 0;
    private static final int VERSION = MAGIC + Long.BYTES;
    private static final int CAPACITY = VERSION + Integer.BYTES;
    private static final int PID = CAPACITY + Integer.BYTES;
    private static final int SEQUENCE = PID + Long.BYTES;
    private static final int PUBLISHED = SEQUENCE + Long.BYTES;
    private static final int OMITTED = PUBLISHED + Long.BYTES;

    private final AtomicBuffer file;
    private final int capacity;

    private CounterLayout(AtomicBuffer file, int capacity) {
        this.file = file;
        this.capacity = capacity;
    }

    static int bytesFor(int capacity) {
        return HEADER_BYTES + capacity * (METADATA_LENGTH + COUNTER_LENGTH);
    }

    /** Writes the header of a file of zeros. */
    static CounterLayout format(ByteBuffer memory, int capacity, long pid) {
        var file = new UnsafeBuffer(memory);
        file.putLong(MAGIC, MAGIC_NUMBER);
        file.putInt(VERSION, FORMAT);
        file.putInt(CAPACITY, capacity);
        file.putLong(PID, pid);
        return new CounterLayout(file, capacity);
    }

    /** Checks the header against the length. */
    static CounterLayout check(ByteBuffer memory) throws IOException {
        var file = new UnsafeBuffer(memory);
        if (file.capacity() < VERSION || file.getLong(MAGIC) != MAGIC_NUMBER) {
            throw new IOException("not a Millrace counters file");
        }
        if (file.capacity() < HEADER_BYTES) {
            throw new IOException("cut short, within its header");
        }
        if (file.getInt(VERSION) != FORMAT) {
            throw new IOException("has format %d, and this release reads %d; use the release that wrote it"
                    .formatted(file.getInt(VERSION), FORMAT));
        }
        int capacity = file.getInt(CAPACITY);
        if (capacity < 1 || capacity > MAX_CAPACITY) {
            throw new IOException("corrupt: it claims room for " + capacity + " counters");
        }
        if (file.capacity() < bytesFor(capacity)) {
            throw new IOException("cut short, at %d of %d bytes".formatted(file.capacity(), bytesFor(capacity)));
        }
        return new CounterLayout(file, capacity);
    }

    AtomicBuffer metadata() {
        return new UnsafeBuffer(file, HEADER_BYTES, capacity * METADATA_LENGTH);
    }

    AtomicBuffer values() {
        return new UnsafeBuffer(file, HEADER_BYTES + capacity * METADATA_LENGTH, capacity * COUNTER_LENGTH);
    }

    void beginPublishing() {
        file.putLongVolatile(SEQUENCE, file.getLong(SEQUENCE) | 1);
        VarHandle.storeStoreFence(); // no value is seen before the odd sequence; pairs with the fence in isStill()
    }

    void endPublishing(long epochMillis, int omitted) {
        file.putLong(PUBLISHED, epochMillis);
        file.putInt(OMITTED, omitted);
        file.putLongRelease(SEQUENCE, file.getLong(SEQUENCE) + 1);
    }

    long sequence() {
        return file.getLongAcquire(SEQUENCE);
    }

    /** Whether all that was read since {@link #sequence} came from one publication. */
    boolean isStill(long sequence) {
        VarHandle.loadLoadFence();
        return sequence % 2 == 0 && sequence() == sequence;
    }

    long pid() {
        return file.getLong(PID);
    }

    long publishedMillis() {
        return file.getLong(PUBLISHED);
    }

    int omitted() {
        return file.getInt(OMITTED);
    }
}
