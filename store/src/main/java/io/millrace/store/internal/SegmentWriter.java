package io.millrace.store.internal;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/** A segment that is being filled. No other process ever maps its file, so no Chronicle lock is shared. */
final class SegmentWriter implements AutoCloseable {
    private static final int BLOCK_BYTES = 1 << 16;

    private final RandomAccessFile file;
    private final PageMap map;
    private Trailer trailer;

    private SegmentWriter(RandomAccessFile file, PageMap map, Trailer trailer) {
        this.file = file;
        this.map = map;
        this.trailer = trailer;
    }

    /** Creates a blank segment. If this fails, the caller must delete the file. */
    static SegmentWriter create(Directory directory, long number, long generation, long epochNanos) throws IOException {
        BlankMap blank = BlankMap.get();
        var trailer = new Trailer(number, generation, epochNanos, 0, blank.bytes, blank.headerBytes, blank.headerCrc);
        Path path = directory.segment(number);
        Files.deleteIfExists(path);
        directory.createFile(path);
        var file = new RandomAccessFile(path.toFile(), "rw");
        try {
            blank.writeTo(file);
            write(file, trailer);
            return new SegmentWriter(file, PageMap.open(path), trailer);
        } catch (IOException e) {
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

    /** Commits and closes the segment, with a checksum that covers the whole map. */
    void seal(long epochNanos) throws IOException {
        try (file) {
            map.close();
            write(file, trailer.committing(map.pages(), epochNanos).sealed(crc(file, trailer.mapBytes())));
        }
    }

    @Override
    public void close() throws IOException {
        map.close();
        file.close();
    }

    private static int crc(RandomAccessFile file, int bytes) throws IOException {
        var block = new byte[BLOCK_BYTES];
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
