package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The bytes of a segment's map, and the whole pages among them. One object is reused for segment after segment.
 *
 * <p>Each page lies in one piece, with its length, number and checksum, so it is found without Chronicle. Chronicle would
 * have to trust the map's header and lookup table, which a power cut can tear. It also writes and takes locks to read,
 * so a process that was killed could hang the next. Reading under a live owner is safe, because committed pages never
 * change or move.
 */
final class MapImage {
    private static final int BLOCK_BYTES = 1 << 16;
    private static final int ABSENT = -1;

    /** Each page's offset, by page number. */
    private final int[] starts = new int[PageMap.MAX_PAGES];

    private byte[] bytes = {};
    private ByteBuffer view = ByteBuffer.wrap(bytes);

    /** Reads a file's first bytes, and looks there for the pages numbered below {@code pages}. */
    void read(RandomAccessFile file, int length, int pages) {
        if (bytes.length < length) {
            bytes = new byte[length];
        }
        view = ByteBuffer.wrap(bytes, 0, length);
        for (int at = 0; at < length; at += BLOCK_BYTES) {
            readBlock(file, at, Math.min(BLOCK_BYTES, length - at));
        }
        Arrays.fill(starts, ABSENT);
        for (int at = 0, found = 0; found < pages && at <= length - Page.MIN_BYTES; ) {
            int pageBytes = Page.lengthAt(view, at, pages);
            if (pageBytes > 0 && starts[Page.numberAt(view, at)] == ABSENT) {
                starts[Page.numberAt(view, at)] = at;
                found++;
            }
            at += Math.max(1, pageBytes);
        }
    }

    int crc(int length) {
        return Format.crc(bytes, length);
    }

    /** Copies a page into {@code page}. Returns false if it is missing or damaged. */
    boolean open(int number, Page page, Source source) {
        int start = starts[number];
        if (start == ABSENT) {
            return false;
        }
        int length = view.getInt(start);
        page.buffer().clear().put(bytes, start, length);
        try {
            page.open(length, number, source);
            return true;
        } catch (StateException malformed) {
            return false;
        }
    }

    private void readBlock(RandomAccessFile file, int at, int length) {
        try {
            file.seek(at);
            file.readFully(bytes, at, length);
        } catch (IOException badSector) {
            // Read a bad block as zeros, so that only the pages in it are lost.
            Arrays.fill(bytes, at, at + length, (byte) 0);
        }
    }
}
