package io.millrace.store.internal;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import net.openhft.chronicle.map.ChronicleMap;

/**
 * A Chronicle Map from page numbers to pages, and the only class that calls Chronicle. Entries are added and never
 * changed, because Chronicle can lose an entry that is being overwritten when its process is killed.
 *
 * <p>Whatever Chronicle throws becomes an {@link IOException}. So does the {@link InternalError} that the JVM makes of a
 * SIGBUS, which is how a mapped file learns that its disk is full.
 */
final class PageMap implements AutoCloseable {
    /**
     * A segment's space for pages. A reader reads a whole file to get its newest page, so this bounds the pause in a
     * handover.
     */
    static final int PAYLOAD_BYTES = 4 << 20;

    static final int MAX_PAGES = 8192;

    private static final int CHUNK_BYTES = 256;
    private static final int CHUNKS = PAYLOAD_BYTES / CHUNK_BYTES;
    /** An upper bound on an entry's key, its two lengths and Chronicle's own checksum. */
    private static final int ENTRY_OVERHEAD_BYTES = 32;

    private static final int HEADER_LENGTH_OFFSET = Long.BYTES;
    static final int HEADER_PREFIX_BYTES = HEADER_LENGTH_OFFSET + Integer.BYTES;

    /** Pages are copied here first, because Chronicle copies a heap buffer byte by byte. */
    private static final ThreadLocal<ByteBuffer> OFF_HEAP =
            ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(Page.MAX_BYTES));

    private final ChronicleMap<Integer, ByteBuffer> map;
    private int usedChunks;
    private int pages;

    private PageMap(Path file) throws IOException {
        try {
            map = ChronicleMap.of(Integer.class, ByteBuffer.class)
                    .entries(MAX_PAGES)
                    .actualSegments(1)
                    .entriesPerSegment(MAX_PAGES)
                    .actualChunkSize(CHUNK_BYTES)
                    .actualChunksPerSegmentTier(CHUNKS)
                    .maxChunksPerEntry(chunksFor(Page.MAX_BYTES))
                    .averageValueSize((double) PAYLOAD_BYTES / MAX_PAGES)
                    .checksumEntries(true)
                    .putReturnsNull(true)
                    // Chronicle's own allocation needs native code; BlankMap does it instead.
                    .sparseFile(true)
                    // The embedder's shutdown hook may be the one that saves the state.
                    .skipCloseOnExitHook(true)
                    .createPersistedTo(file.toFile());
        } catch (RuntimeException | InternalError | AssertionError e) {
            throw failure(e);
        }
    }

    /** Makes a map in an empty file, or opens one that was closed properly. */
    static PageMap open(Path file) throws IOException {
        return new PageMap(file);
    }

    /** The length of the part of a map that never changes, from its first bytes (Chronicle Map's specification, 3.1). */
    static int headerBytes(byte[] prefix) {
        return HEADER_PREFIX_BYTES
                + ByteBuffer.wrap(prefix).order(ByteOrder.LITTLE_ENDIAN).getInt(HEADER_LENGTH_OFFSET);
    }

    /**
     * Whether these bytes start a segment's map, going by a header setting that another program's map is unlikely to
     * share.
     */
    static boolean hasSegmentHeader(byte[] head) {
        return new String(head, StandardCharsets.ISO_8859_1)
                .contains("maxChunksPerEntry: " + chunksFor(Page.MAX_BYTES));
    }

    int pages() {
        return pages;
    }

    /**
     * Whether a page of the largest size still fits. A map must never grow past the disk blocks that were allocated for
     * it.
     */
    boolean hasRoom() {
        return pages < MAX_PAGES && usedChunks + chunksFor(Page.MAX_BYTES) <= CHUNKS;
    }

    void add(ByteBuffer page) throws IOException {
        usedChunks += chunksFor(page.remaining());
        try {
            map.put(pages, OFF_HEAP.get().clear().put(page).flip());
        } catch (RuntimeException | InternalError e) {
            throw failure(e);
        }
        pages++;
    }

    @Override
    public void close() {
        map.close();
    }

    private static int chunksFor(int pageBytes) {
        return (pageBytes + ENTRY_OVERHEAD_BYTES + CHUNK_BYTES - 1) / CHUNK_BYTES;
    }

    private static IOException failure(Throwable cause) {
        return new IOException(cause instanceof InternalError ? "No space left on device" : cause.toString(), cause);
    }
}
