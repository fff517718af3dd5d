package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Reads the pages that a segment had committed when it was opened. It never writes to the file. */
final class SegmentReader implements AutoCloseable {
    private static final int MAX_MAP_BYTES = 64 << 20;
    private static final int HEAD_BYTES = 1 << 16;

    final Path path;
    final Trailer trailer;

    private final RandomAccessFile file;
    /** False if the file's trailer is lost, and {@link #trailer} is a substitute. */
    private final boolean hasTrailer;

    private int wholePages;

    private SegmentReader(Path path, RandomAccessFile file, Trailer trailer, boolean hasTrailer) {
        this.path = path;
        this.file = file;
        this.trailer = trailer;
        this.hasTrailer = hasTrailer;
    }

    static SegmentReader open(Path path, long number) throws IOException {
        var file = Directory.openToRead(path);
        try {
            return new SegmentReader(path, file, readTrailer(file, number, Source.of(path)), true);
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    /** Opens a file that {@link #open} found damaged. Every intact page in it is read, committed or not. */
    static SegmentReader withoutTrailer(Path path, long number, long generation) throws IOException {
        var file = Directory.openToRead(path);
        int bytes = (int) Math.min(path.toFile().length(), MAX_MAP_BYTES);
        return new SegmentReader(path, file, new Trailer(number, generation, 0, PageMap.MAX_PAGES, bytes, 0, 0), false);
    }

    /**
     * Whether a file has no page to restore: its trailer counts none, or it has neither a trailer nor a whole page.
     *
     * @throws StateException if it is of a newer format
     */
    static boolean isBlank(Path path, long number) throws IOException {
        if (!Files.isRegularFile(path)) {
            return false;
        }
        try (var segment = open(path, number)) {
            return segment.trailer.pages() == 0;
        } catch (StateException refusal) {
            Source.findingOf(refusal); // rethrows any other refusal
        }
        try (var segment = withoutTrailer(path, number, 0)) {
            segment.readNewestFirst(0, new MapImage(), new Page(), () -> {});
            return segment.wholePages == 0;
        }
    }

    /**
     * Runs the visitor with each whole page in turn, from the last back to {@code firstPage}.
     *
     * @throws StateException after that, if it met damage
     */
    void readNewestFirst(int firstPage, MapImage image, Page page, Runnable visitor) throws StateException {
        if (firstPage > 0 && firstPage == trailer.pages()) {
            return;
        }
        Source source = Source.of(path);
        image.read(file, trailer.mapBytes(), trailer.pages());
        int firstLost = -1;
        wholePages = 0;
        for (int number = trailer.pages() - 1; number >= firstPage; number--) {
            if (image.open(number, page, source)) {
                wholePages++;
                visitor.run();
            } else {
                firstLost = number;
            }
        }
        if (hasTrailer && firstLost >= 0) {
            throw source.corrupt("page " + firstLost + " is missing or damaged");
        }
        if (image.crc(trailer.checkedBytes()) != trailer.crc()) {
            throw source.corrupt("a checksum is wrong");
        }
    }

    /** Describes what was lost to damage. Call this after {@link #readNewestFirst}. */
    String loss() {
        if (!hasTrailer) {
            return wholePages == 0
                    ? "lost all that it held"
                    : "read %s whole %s, and lost any others".formatted(wholePages, wholePages == 1 ? "page" : "pages");
        }
        int lost = trailer.pages() - wholePages;
        return lost == 0 ? "lost nothing" : "lost %s of its %s pages".formatted(lost, trailer.pages());
    }

    @Override
    public void close() throws IOException {
        file.close();
    }

    private static Trailer readTrailer(RandomAccessFile file, long number, Source source) throws IOException {
        long length = file.length();
        byte[] tail = Directory.read(file, Math.max(0, length - Format.MAX_BYTES), Format.MAX_BYTES, source);
        Trailer.refuseNewer(tail, source);
        byte[] data = Arrays.copyOfRange(tail, Math.max(0, tail.length - Trailer.FORMAT.bytes()), tail.length);
        if (!Trailer.FORMAT.mayBegin(data)) {
            throw PageMap.hasSegmentHeader(Directory.read(file, 0, HEAD_BYTES, source))
                    ? source.cut()
                    : source.foreign();
        }
        Trailer trailer = Trailer.decode(data, source);
        if (trailer.number() != number) {
            throw source.corrupt("it is segment " + trailer.number() + " under another name");
        }
        if (trailer.mapBytes() != length - data.length
                || trailer.mapBytes() > MAX_MAP_BYTES
                || trailer.checkedBytes() < PageMap.HEADER_PREFIX_BYTES
                || trailer.checkedBytes() > trailer.mapBytes()
                || trailer.pages() < 0
                || trailer.pages() > PageMap.MAX_PAGES) {
            throw source.corrupt("its length is not the one recorded");
        }
        return trailer;
    }
}
