package io.millrace.store.internal;

import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.store.Restoration;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * Writes and reads one port's connections as a header and numbered pages, the last of which is flagged. Times count
 * from the export, so the two engines' clocks need not agree. The port and the uplink are written under reserved names,
 * so their real names may differ too.
 */
public final class PortStream {
    private static final Format HEADER = Format.of("MILLMOVE", 0);
    private static final String THE_PORT = "";
    private static final String THE_UPLINK = " ";

    private final StateAccess access;
    private final String port;
    private final String uplink;
    private final long now;
    private final Page page = new Page();

    public PortStream(StateAccess access, String port, long now) {
        this.access = access;
        this.port = port;
        this.now = now;
        uplink = Objects.requireNonNullElse(access.uplink(), THE_UPLINK);
        if (port.equals(uplink)) {
            throw new IllegalArgumentException("the uplink has no connections of its own; name a port");
        }
    }

    public long write(OutputStream out, boolean paused) throws IOException {
        var saved = new SavedConnection();
        var cursor = new ConnectionCursor();
        int flags = paused ? Page.EXACT : 0;
        int pages = 0;
        long count = 0;
        out.write(HEADER.finish(HEADER.begin()));
        while (access.next(cursor, saved) != 0) {
            if (port.equals(saved.port) || port.equals(saved.peer)) {
                rename(saved, port, THE_PORT);
                rename(saved, uplink, THE_UPLINK);
                page.add(++count, saved, -now);
            }
            if (page.isFull()) {
                writePage(out, pages++, flags);
            }
        }
        writePage(out, pages, flags | Page.LAST);
        out.flush();
        return count;
    }

    /**
     * Imports a stream, reading nothing past its last page. If this throws, the imported connections have been removed
     * again.
     */
    public Restoration read(InputStream in) throws IOException {
        byte[] header = in.readNBytes(HEADER.bytes());
        HEADER.refuseNewer(header, Source.STREAM);
        HEADER.open(header, Source.STREAM);
        var restorer = new Restorer(access);
        try {
            readPages(in, restorer);
        } catch (IOException | RuntimeException e) {
            restorer.removeAll();
            throw e;
        }
        restorer.retryDeferred(now);
        return restorer.result();
    }

    private void readPages(InputStream in, Restorer restorer) throws IOException {
        var exact = new Restorer.ReadOptions(now, this::useLocalPortNames);
        var stale = new Restorer.ReadOptions(now, exact.adjustment().andThen(saved -> saved.tcp.forgetWindows()));
        long count = 0;
        int number = 0;
        do {
            readPage(in, number++);
            for (int record = 0; record < page.records(); record++) {
                restorer.offer(++count, page.body(record), page.has(Page.EXACT) ? exact : stale, now);
            }
        } while (!page.has(Page.LAST));
    }

    private void readPage(InputStream in, int number) throws IOException {
        ByteBuffer buffer = page.buffer().clear();
        readFully(in, buffer, 0, Integer.BYTES);
        int bytes = buffer.getInt(0);
        if (bytes < Page.MIN_BYTES || bytes > Page.MAX_BYTES) {
            throw Source.STREAM.corrupt("page " + number + " has an impossible length");
        }
        readFully(in, buffer, Integer.BYTES, bytes);
        page.open(bytes, number, Source.STREAM);
    }

    private static void readFully(InputStream in, ByteBuffer buffer, int from, int to) throws IOException {
        if (in.readNBytes(buffer.array(), buffer.arrayOffset() + from, to - from) < to - from) {
            throw Source.STREAM.cut();
        }
    }

    private void writePage(OutputStream out, int number, int flags) throws IOException {
        ByteBuffer bytes = page.seal(number, flags);
        out.write(bytes.array(), bytes.arrayOffset(), bytes.limit());
        page.clear();
    }

    private void useLocalPortNames(SavedConnection saved) {
        rename(saved, THE_PORT, port);
        rename(saved, THE_UPLINK, uplink);
    }

    private static void rename(SavedConnection saved, String from, String to) {
        saved.ingress = from.equals(saved.ingress) ? to : saved.ingress;
        saved.port = from.equals(saved.port) ? to : saved.port;
        saved.peer = from.equals(saved.peer) ? to : saved.peer;
    }
}
