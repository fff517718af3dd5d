package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/**
 * The pages that a segment had committed when it was opened.
 *
 * <p>Chronicle writes even to read: it takes locks in the file, and its recovery repairs what it finds. So it is given a
 * private copy. Then a refused file is untouched, and neither a reader nor the owner can be hung by a lock that the other
 * held when it was killed. Copying under a live owner is safe, because committed entries never change or move.
 */
final class SegmentReader implements AutoCloseable {
    private static final int MAX_MAP_BYTES = 64 << 20;
    private static final int BLOCK_BYTES = 1 << 16;

    final Trailer trailer;

    private final RandomAccessFile file;
    private final Source source;

    private SegmentReader(RandomAccessFile file, Source source, Trailer trailer) {
        this.file = file;
        this.source = source;
        this.trailer = trailer;
    }

    static SegmentReader open(Path path, long number) throws IOException {
        var file = Directory.openToRead(path);
        try {
            var source = Source.of(path);
            return new SegmentReader(file, source, readTrailer(file, number, source));
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    /** Runs the visitor with each page in turn, from the last back to {@code firstPage}. */
    void readNewestFirst(int firstPage, Page page, Runnable visitor) throws IOException {
        if (firstPage > 0 && firstPage == trailer.pages()) {
            return;
        }
        try (PageMap map = openCopy()) {
            for (int number = trailer.pages() - 1; number >= firstPage; number--) {
                int bytes = readPage(map, number, page);
                if (bytes < 0) {
                    throw source.corrupt("page " + number + " is missing or damaged");
                }
                page.open(bytes, number, source);
                visitor.run();
            }
        }
    }

    @Override
    public void close() throws IOException {
        file.close();
    }

    private int readPage(PageMap map, int number, Page page) throws StateException {
        try {
            return map.read(number, page.buffer());
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    private PageMap openCopy() throws IOException {
        try (var copy = ScratchFile.create()) {
            copyChecked(copy.path());
            return openMap(copy.path());
        }
    }

    private PageMap openMap(Path copy) throws StateException {
        try {
            return trailer.isSealed() ? PageMap.open(copy) : PageMap.recover(copy);
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    private StateException unreadable(IOException cause) {
        var refusal = source.corrupt("Chronicle Map cannot read it");
        refusal.addSuppressed(cause);
        return refusal;
    }

    private void copyChecked(Path copy) throws IOException {
        var block = new byte[BLOCK_BYTES];
        var crc = new CRC32C();
        file.seek(0);
        try (var out = new RandomAccessFile(copy.toFile(), "rw")) {
            for (int at = 0; at < trailer.mapBytes(); at += block.length) {
                int length = Math.min(block.length, trailer.mapBytes() - at);
                file.readFully(block, 0, length);
                crc.update(block, 0, Math.max(0, Math.min(length, trailer.checkedBytes() - at)));
                out.write(block, 0, length);
            }
        }
        if ((int) crc.getValue() != trailer.crc()) {
            throw source.corrupt("a checksum is wrong");
        }
    }

    private static Trailer readTrailer(RandomAccessFile file, long number, Source source) throws IOException {
        long length = file.length();
        var data = new byte[(int) Math.min(length, Trailer.FORMAT.bytes())];
        file.seek(length - data.length);
        file.readFully(data);
        if (!Trailer.FORMAT.mayBegin(data)) {
            throw beginsAsSegment(file) ? source.cut() : source.foreign();
        }
        Trailer trailer = Trailer.decode(data, source);
        if (trailer.number() != number) {
            throw source.corrupt("it is segment " + trailer.number() + " under another name");
        }
        if (trailer.mapBytes() != length - data.length
                || trailer.mapBytes() > MAX_MAP_BYTES
                || trailer.checkedBytes() < PageMap.HEADER_PREFIX_BYTES
                || trailer.pages() < 0) {
            throw source.corrupt("its length is not the one recorded");
        }
        return trailer;
    }

    private static boolean beginsAsSegment(RandomAccessFile file) throws IOException {
        var head = new byte[(int) Math.min(file.length(), BLOCK_BYTES)];
        file.seek(0);
        file.readFully(head);
        return PageMap.beginsAsOne(head);
    }
}
