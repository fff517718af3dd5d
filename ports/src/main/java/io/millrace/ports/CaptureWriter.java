package io.millrace.ports;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.ports.internal.Pcap;
import java.io.Closeable;
import java.io.Flushable;
import java.io.OutputStream;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Objects;

/**
 * Writes packets as nanosecond pcap, of link type Ethernet or raw IP. Output is buffered, so a failure such as a full
 * disk may not show until {@link #close}. One thread uses a writer at a time.
 *
 * <p>After a failure or a close, writing and flushing throw {@link IllegalStateException}.
 */
public final class CaptureWriter implements Closeable, Flushable {
    private static final int BUFFER_BYTES = 1 << 16;

    private final CaptureOutput output;
    private final Link link;
    private final byte[] bytes = new byte[BUFFER_BYTES];
    private final ByteBuffer buffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    private final CaptureOutput.Pending buffered = stream -> {
        stream.write(bytes, 0, buffer.position());
        buffer.clear();
    };

    private CaptureWriter(Link link, CaptureOutput output) {
        this.link = link;
        this.output = output;
        Pcap.putFileHeader(buffer, link);
    }

    /**
     * Creates a file, or empties the one that is there.
     *
     * @throws CaptureException if it cannot be opened for writing
     */
    public static CaptureWriter create(Path file, Link link) throws CaptureException {
        return create(file, file.toString(), link);
    }

    /** As {@link #create(Path, Link)}, with the name that messages give the file. */
    public static CaptureWriter create(Path file, String name, Link link) throws CaptureException {
        return new CaptureWriter(Objects.requireNonNull(link, "link"), CaptureOutput.create(file, name));
    }

    /** The writer takes the stream over, and closes it. Messages call it {@code name}. */
    public static CaptureWriter create(OutputStream stream, String name, Link link) {
        return new CaptureWriter(Objects.requireNonNull(link, "link"), new CaptureOutput(stream, name));
    }

    /**
     * Appends a packet as it now is, with its wire length. Like tcpdump, it keeps the first 262,144 bytes, which is the
     * most that other tools will read.
     *
     * @param timeNanos since the epoch; held within the years that pcap can state, 1970 to 2106, and after 0 for an
     *     empty packet
     * @throws IllegalArgumentException if the packet's link is not the file's
     * @throws IndexOutOfBoundsException if the burst has no such packet
     */
    public void write(Burst burst, int index, long timeNanos) throws CaptureException {
        output.requireWritable();
        if (burst.linkOf(index) != link) {
            throw new IllegalArgumentException("packet %d starts with %s, but the capture's link is %s"
                    .formatted(index, burst.linkOf(index), link));
        }
        int length = Math.min(burst.length(index), Pcap.SNAP_BYTES);
        if (buffer.remaining() < Pcap.RECORD_BYTES + length) {
            flush();
        }
        Pcap.putRecordHeader(buffer, timeNanos, length, burst.wireLength(index));
        long address = Descriptor.address(Frames.of(burst).descriptor(index));
        int copied = append(address, length);
        while (copied < length) {
            flush();
            copied += append(address + copied, length - copied);
        }
        Reference.reachabilityFence(burst);
    }

    @Override
    public void flush() throws CaptureException {
        output.flush(buffered);
    }

    /** Writes what is buffered, and closes the stream even if that fails. A second call does nothing. */
    @Override
    public void close() throws CaptureException {
        output.close(buffered);
    }

    private int append(long address, int length) {
        int at = buffer.position();
        int count = Math.min(length, bytes.length - at);
        Memory.copy(address, bytes, at, count);
        buffer.position(at + count);
        return count;
    }
}
