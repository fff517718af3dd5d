package io.millrace.ports.internal;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;

/**
 * Reads a stream through a buffer that grows to fit the largest record. It blocks only until the requested bytes have
 * arrived.
 */
class StreamInput extends Input {
    private static final int FIRST_BUFFER_BYTES = 1 << 16;

    /** Reads at least one byte into a buffer that has room, or returns -1 at the end. */
    interface Source {
        int read(ByteBuffer into) throws IOException;
    }

    private final Source source;
    private boolean ended;

    StreamInput(Source source, Closeable resource, long size) {
        super(resource, size);
        this.source = source;
    }

    static Input reading(InputStream stream) {
        byte[] chunk = new byte[FIRST_BUFFER_BYTES];
        Source source = into -> {
            int count = stream.read(chunk, 0, Math.min(chunk.length, into.remaining()));
            into.put(chunk, 0, Math.max(count, 0));
            return count;
        };
        return new StreamInput(source, stream, UNKNOWN_SIZE);
    }

    @Override
    final void fill(int bytes) throws IOException {
        windowStart += window.position();
        if (bytes > window.capacity()) {
            int capacity = Math.max(FIRST_BUFFER_BYTES, 2 * Integer.highestOneBit(bytes - 1));
            window = ByteBuffer.allocateDirect(capacity).put(window);
        } else {
            window.compact();
        }
        try {
            while (!ended && window.position() < bytes) {
                ended = source.read(window) < 0;
            }
        } finally {
            window.flip();
        }
    }
}
