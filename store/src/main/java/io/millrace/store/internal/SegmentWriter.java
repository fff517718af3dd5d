package io.millrace.store.internal;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/** A segment that is being filled. No other process ever maps its file, so no Chronicle lock is shared. */
final class SegmentWriter implements AutoCloseable {
    /** A segment's file, with some to spare. */
    private static final long NEEDED_BYTES = PageMap.PAYLOAD_BYTES + (512 << 10);

    private static final int BLOCK_BYTES = 1 << 16;

    private final RandomAccessFile file;
    private final PageMap map;
    private final byte[] block = new byte[BLOCK_BYTES];
    private Trailer trailer;

    private SegmentWriter(RandomAccessFile file, PageMap map, long number, long era, long epochNanos)
            throws IOException {
        this.file = file;
        this.map = map;
        int mapBytes = Math.toIntExact(file.length());
        allocate(file, mapBytes, block);
        file.seek(0);
        file.readFully(block, 0, PageMap.HEADER_PREFIX_BYTES);
        int headerBytes = PageMap.headerBytes(block);
        trailer = new Trailer(number, era, epochNanos, 0, mapBytes, headerBytes, crc(file, headerBytes, block));
        write(file, trailer);
    }

    /** If it fails, the caller deletes the file. */
    static SegmentWriter create(Directory directory, long number, long era, long epochNanos) throws IOException {
        Path path = directory.segment(number);
        Files.deleteIfExists(path);
        directory.createFile(path);
        if (directory.freeBytes() < NEEDED_BYTES) {
            throw new IOException("No space left on device");
        }
        var file = new RandomAccessFile(path.toFile(), "rw");
        PageMap map = null;
        try {
            map = PageMap.open(path);
            return new SegmentWriter(file, map, number, era, epochNanos);
        } catch (IOException e) {
            if (map != null) {
                map.close();
            }
            file.close();
            throw e;
        }
    }

    boolean hasRoom() {
        return map.hasRoom();
    }

    void add(Page page, int flags) throws IOException {
        map.add(page.seal(map.pages(), flags));
    }

    void commit(long epochNanos) throws IOException {
        trailer = trailer.committing(map.pages(), epochNanos);
        write(file, trailer);
    }

    /** Commits and closes. From now on a change to any byte of the file shows. */
    void seal(long epochNanos) throws IOException {
        try (file) {
            map.close();
            write(file, trailer.committing(map.pages(), epochNanos).sealed(crc(file, trailer.mapBytes(), block)));
        }
    }

    @Override
    public void close() throws IOException {
        map.close();
        file.close();
    }

    /** Writes every block back, so that a full disk is an exception here and not a SIGBUS in the map later. */
    private static void allocate(RandomAccessFile file, int bytes, byte[] block) throws IOException {
        for (int at = 0; at < bytes; at += block.length) {
            int length = Math.min(block.length, bytes - at);
            file.seek(at);
            file.readFully(block, 0, length);
            file.seek(at);
            file.write(block, 0, length);
        }
    }

    private static int crc(RandomAccessFile file, int bytes, byte[] block) throws IOException {
        var crc = new CRC32C();
        file.seek(0);
        for (int at = 0; at < bytes; at += block.length) {
            int length = Math.min(block.length, bytes - at);
            file.readFully(block, 0, length);
            crc.update(block, 0, length);
        }
        return (int) crc.getValue();
    }

    private static void write(RandomAccessFile file, Trailer trailer) throws IOException {
        file.seek(trailer.mapBytes());
        file.write(trailer.encode());
    }
}
