package io.millrace.ports.internal;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import org.agrona.BufferUtil;

/**
 * A file of any size, mapped a window at a time. A window that has been passed is unmapped at once, since a reader that
 * allocates nothing would never prompt the collector. The last is left to the collector, so that a close from another
 * thread cannot take memory from under a read.
 */
final class MappedInput extends Input {
    private static final int WINDOW_BYTES = 4 * MAX_REQUEST_BYTES;

    private final FileChannel channel;

    MappedInput(FileChannel channel, long size) throws IOException {
        super(channel, size);
        this.channel = channel;
        window = map(0).order(ByteOrder.LITTLE_ENDIAN);
    }

    @Override
    void fill(int bytes) throws IOException {
        if (windowStart + window.limit() == storedSize()) {
            return;
        }
        if (channel.size() < storedSize()) {
            throw new IOException("the file shrank while it was being read");
        }
        ByteBuffer passed = window;
        long start = position();
        window = map(start);
        windowStart = start;
        BufferUtil.free(passed);
    }

    private ByteBuffer map(long start) throws IOException {
        return channel.map(FileChannel.MapMode.READ_ONLY, start, Math.min(WINDOW_BYTES, storedSize() - start));
    }
}
