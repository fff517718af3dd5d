package io.millrace.ports.internal;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.util.zip.CRC32;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;

/**
 * The members of a gzip file (RFC 1952), one after another. {@code GZIPInputStream} will not do: it reports a good end
 * when a pipe pauses between members, and when a later member's header is cut.
 */
final class Gunzip implements StreamInput.Source, Closeable {
    private static final int MAGIC = 0x8b1f;
    private static final int HEADER_BYTES = 10;
    private static final int TRAILER_BYTES = 8;
    private static final int DEFLATE = 8;
    private static final int HAS_HEADER_CRC = 0x02;
    private static final int HAS_EXTRA = 0x04;
    private static final int HAS_NAME = 0x08;
    private static final int HAS_COMMENT = 0x10;
    private static final int MAX_TEXT_BYTES = 1 << 16;

    private final Input stored;
    private final Inflater inflater = new Inflater(true);
    private final CRC32 crc = new CRC32();
    private boolean inMember;

    Gunzip(Input stored) {
        this.stored = stored;
    }

    static boolean startsAt(Input input) throws IOException {
        return input.has(2) && input.u16(0) == MAGIC;
    }

    static boolean startsAt(FileChannel file) throws IOException {
        ByteBuffer start = ByteBuffer.allocate(2).order(ByteOrder.LITTLE_ENDIAN);
        return file.read(start, 0) == 2 && start.getChar(0) == MAGIC;
    }

    @Override
    public int read(ByteBuffer into) throws IOException {
        int start = into.position();
        while (into.position() == start) {
            if (!inMember) {
                if (!stored.has(1)) {
                    return -1;
                }
                readHeader();
            } else if (inflater.finished()) {
                readTrailer();
            } else {
                inflate(into);
            }
        }
        int end = into.position();
        crc.update(into.limit(end).position(start));
        into.limit(into.capacity());
        return end - start;
    }

    @Override
    public void close() {
        inflater.end();
        stored.close();
    }

    private void inflate(ByteBuffer into) throws IOException {
        int start = into.position();
        try {
            // Output may be pending with no input left, so ask for more only when nothing comes.
            inflater.setInput(stored.window);
            if (inflater.inflate(into) == 0 && !inflater.finished()) {
                require(1);
            }
        } catch (DataFormatException e) {
            // Bytes inflated before the error are returned first; the next call hits the same error and throws.
            if (into.position() == start) {
                throw new IOException("corrupt gzip data: " + e.getMessage(), e);
            }
        }
    }

    private void readHeader() throws IOException {
        if (stored.u8(0) == (MAGIC & 0xff)) {
            require(HEADER_BYTES);
        }
        if (!startsAt(stored) || stored.u8(2) != DEFLATE) {
            throw new IOException("corrupt gzip data: no gzip header at byte " + stored.position());
        }
        int flags = stored.u8(3);
        stored.skip(HEADER_BYTES);
        if ((flags & HAS_EXTRA) != 0) {
            require(2);
            skip(2 + stored.u16(0));
        }
        for (int texts = Integer.bitCount(flags & (HAS_NAME | HAS_COMMENT)); texts > 0; texts--) {
            skipText();
        }
        skip((flags & HAS_HEADER_CRC) != 0 ? 2 : 0);
        inflater.reset();
        crc.reset();
        inMember = true;
    }

    private void readTrailer() throws IOException {
        require(TRAILER_BYTES);
        if (stored.u32(0) != crc.getValue() || stored.i32(4) != (int) inflater.getBytesWritten()) {
            throw new IOException("corrupt gzip data: its checksum does not match");
        }
        stored.skip(TRAILER_BYTES);
        inMember = false;
    }

    private void skipText() throws IOException {
        for (int length = 1; length <= MAX_TEXT_BYTES; length++) {
            require(length);
            if (stored.u8(length - 1) == 0) {
                stored.skip(length);
                return;
            }
        }
        throw new IOException("corrupt gzip data: a name or comment is over " + MAX_TEXT_BYTES + " bytes");
    }

    private void skip(int bytes) throws IOException {
        require(bytes);
        stored.skip(bytes);
    }

    private void require(int bytes) throws IOException {
        if (!stored.has(bytes)) {
            throw new IOException("the gzip data is cut short");
        }
    }
}
