package io.millrace.ports.internal;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import org.agrona.BufferUtil;
import org.agrona.CloseHelper;

/**
 * Bytes that are read in order, through a window in native memory. Offsets count from the cursor, and may reach as far
 * as {@link #has} last promised. What is in the window stays where it is until the next {@code has}.
 */
public abstract class Input implements Closeable {
    /** The most that {@link #has} may be asked for. */
    static final int MAX_REQUEST_BYTES = 16 << 20;

    static final long UNKNOWN_SIZE = -1;

    /** The bytes that are available now. The buffer's position is the cursor. */
    ByteBuffer window = ByteBuffer.allocateDirect(0);
    /** How many bytes came before the window. */
    long windowStart;

    private final Closeable source;
    private final long size;
    private ByteOrder order = ByteOrder.LITTLE_ENDIAN;

    Input(Closeable source, long size) {
        this.source = source;
        this.size = size;
    }

    public static Input open(Path file) throws IOException {
        BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
        if (attributes.isDirectory()) {
            throw new IOException("is a directory, not a capture");
        }
        FileChannel channel = FileChannel.open(file);
        if (!attributes.isRegularFile() || attributes.size() == 0) {
            return new StreamInput(channel::read, channel, UNKNOWN_SIZE);
        }
        try {
            // Not for gzip: a mapped file that shrank would fault inside zlib, where the JVM cannot recover.
            if (!Gunzip.startsAt(channel)) {
                return new MappedInput(channel, attributes.size());
            }
        } catch (IOException | UnsupportedOperationException e) {
            // Not every file system can map. Any other fault shows again on reading.
        }
        return new StreamInput(channel::read, channel, attributes.size());
    }

    public static Input of(InputStream stream) {
        return StreamInput.reading(stream);
    }

    /** Returns this input, or its decompressed content if it starts with gzip's magic number. */
    public final Input decompressed() throws IOException {
        if (!Gunzip.startsAt(this)) {
            return this;
        }
        Input stored = this;
        Gunzip gunzip = new Gunzip(stored);
        return new StreamInput(gunzip, gunzip, size) {
            @Override
            public long storedPosition() {
                return stored.position();
            }
        };
    }

    public long storedPosition() {
        return position();
    }

    public final long storedSize() {
        return size;
    }

    @Override
    public final void close() {
        CloseHelper.quietClose(source); // nothing was written, so nothing can be lost
    }

    /** Brings that many bytes after the cursor into the window, or as many as are left. */
    abstract void fill(int bytes) throws IOException;

    /** Whether that many bytes follow the cursor. */
    final boolean has(int bytes) throws IOException {
        if (window.remaining() < bytes) {
            fill(bytes);
            window.order(order);
        }
        return window.remaining() >= bytes;
    }

    final long position() {
        return windowStart + window.position();
    }

    final void skip(int bytes) {
        window.position(window.position() + bytes);
    }

    /** Sets the byte order of later reads. An input starts out little-endian. */
    final void order(ByteOrder next) {
        order = next;
        window.order(next);
    }

    /**
     * Selects the byte order in which the bytes at the offset read as {@code magic}. Returns false if neither order
     * does.
     */
    final boolean orderBy(int offset, int magic) {
        order(ByteOrder.BIG_ENDIAN);
        if (i32(offset) != magic) {
            order(ByteOrder.LITTLE_ENDIAN);
        }
        return i32(offset) == magic;
    }

    final int u8(int offset) {
        return window.get(window.position() + offset) & 0xff;
    }

    final int u16(int offset) {
        return window.getChar(window.position() + offset);
    }

    final int i32(int offset) {
        return window.getInt(window.position() + offset);
    }

    final long u32(int offset) {
        return Integer.toUnsignedLong(i32(offset));
    }

    final long i64(int offset) {
        return window.getLong(window.position() + offset);
    }

    final long address(int offset) {
        return BufferUtil.address(window) + window.position() + offset;
    }
}
