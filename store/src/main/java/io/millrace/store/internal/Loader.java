package io.millrace.store.internal;

import io.millrace.engine.internal.persist.ConnectionCodec;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.store.Restoration;
import io.millrace.store.Restoration.Reason;
import io.millrace.store.StateException;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.agrona.collections.LongHashSet;
import org.jspecify.annotations.Nullable;

/**
 * Restores a directory's connections, and then follows what its owner appends.
 *
 * <p>Records are read newest first, so only each connection's latest record counts. If a crash lost the end of a
 * connection whose NAT port had passed to another, the port goes to the connection that held it last.
 */
public final class Loader {
    /**
     * A connection that is restored while the owner still forwards looks idle from then on, so a load older than this
     * is repeated before a takeover.
     */
    private static final long MAX_LOAD_AGE_NANOS = TimeUnit.SECONDS.toNanos(5);
    /**
     * Record names are unique only within a generation. Adding a multiple of this keeps different generations' keys
     * apart.
     */
    private static final long GENERATION_STRIDE = 0x9e3779b97f4a7c15L;

    private final Directory directory;
    private final Timebase time;
    private final Restorer restorer;
    private final Page page = new Page();
    private final MapImage image = new MapImage();

    /** Null if the table may not grow; connections that do not fit are then left out. */
    private @Nullable TableResizer resizer;
    /** Set only for the directory's owner. While it is null, damage is an error. */
    private @Nullable DamageReport damageReport;

    private Index index = Index.EMPTY;
    private long loadedAt;
    /**
     * Whether new records can be applied on top of what was loaded. It is false while the state has an earlier
     * generation's records, because the present owner knows those connections by other names.
     */
    private boolean followable;

    // The first page not yet read.
    private long nextSegment;
    private int nextPage;

    private boolean sawExactPage;
    private long recordsRead;

    public Loader(Directory directory, StateAccess access, Timebase time) {
        this.directory = directory;
        this.time = time;
        restorer = new Restorer(access);
    }

    void resizeWith(TableResizer tableResizer) {
        resizer = tableResizer;
    }

    /** Makes loads skip damage and record it in the report. Only the directory's owner may ask for this. */
    void recoverInto(DamageReport report) {
        damageReport = report;
    }

    /**
     * Does the first load, and then sets any damaged files aside. If loading or {@code check} throws, the restored
     * connections are removed from the engine.
     */
    public Restoration loadOrUndo(Consumer<Restoration> check) throws IOException {
        try {
            load();
            Restoration result = result();
            check.accept(result);
            if (damageReport != null) {
                damageReport.setAside();
            }
            return result;
        } catch (IOException | RuntimeException e) {
            restorer.removeAll();
            throw e;
        }
    }

    /** Loads the whole state, replacing any connections that this loader restored before. */
    void load() throws IOException {
        loadWhatFits();
        while (resizer != null && restorer.needsLargerTable()) {
            long slotsNeeded = restorer.slotsNeeded();
            // Growing the table would invalidate the names of the restored connections, so remove them first.
            restorer.removeAll();
            resizer.growFor(slotsNeeded);
            loadWhatFits();
        }
    }

    private void loadWhatFits() throws IOException {
        try (Snapshot snapshot = damageReport == null
                ? Snapshot.of(directory, 0)
                : new Recovery(directory, damageReport).snapshot(ConnectionCodec.shifted(time.now(), time.toEpoch()))) {
            restorer.removeAll();
            restorer.limitTo(resizer == null ? TableResizer.UNLIMITED : resizer.freeSlots());
            nextSegment = snapshot.index.first();
            nextPage = 0;
            sawExactPage = false;
            followable = false;
            read(snapshot);
            followable =
                    snapshot.segments.stream().allMatch(segment -> segment.trailer.generation() == index.generation());
        }
        loadedAt = System.nanoTime();
    }

    /** Reads the owner's latest records while it still forwards, so that little is left for {@link #finish}. */
    void catchUp() throws IOException {
        if (System.nanoTime() - loadedAt > MAX_LOAD_AGE_NANOS || !follow() || restorer.needsLargerTable()) {
            load();
        }
        long lastRound = Long.MAX_VALUE;
        // Repeat for as long as each round at least halves the backlog.
        while (follow() && recordsRead > 0 && recordsRead < lastRound / 2) {
            lastRound = recordsRead;
        }
    }

    /**
     * Reads the last records once the owner has stopped. If the owner died before writing some ends, two connections
     * may claim one NAT port, and only a full load gives it to the newer.
     */
    void finish() throws IOException {
        if (!follow() || restorer.needsLargerTable() || (!sawExactPage && restorer.hasConflicts())) {
            load();
        }
    }

    Restoration result() {
        Restoration result = restorer.result();
        return damageReport == null
                ? result
                : new Restoration(result.restored(), result.refused(), damageReport.lines());
    }

    Index index() {
        return index;
    }

    /** Applies the records appended since the last read. Returns false if the log does not continue from there. */
    private boolean follow() throws IOException {
        try (Snapshot snapshot = Snapshot.of(directory, nextSegment)) {
            boolean continues = followable
                    && snapshot.index.generation() == index.generation()
                    && snapshot.index.first() <= nextSegment;
            if (continues) {
                read(snapshot);
            }
            return continues;
        }
    }

    private void read(Snapshot snapshot) throws IOException {
        index = snapshot.index;
        recordsRead = 0;
        if (snapshot.segments.isEmpty()) {
            return;
        }
        long shift = -time.toEpoch();
        long lastAlive = ConnectionCodec.shifted(snapshot.lastAlive, shift);
        var exact = new Restorer.ReadOptions(shift, saved -> {});
        var stale = new Restorer.ReadOptions(shift, saved -> saved.assumeBusyUntil(lastAlive));
        var seen = new LongHashSet();
        for (int i = snapshot.segments.size() - 1; i >= 0; i--) {
            SegmentReader segment = snapshot.segments.get(i);
            long generation = segment.trailer.generation();
            readSegment(segment, () -> {
                boolean isExact = page.has(Page.EXACT) && generation == index.generation();
                sawExactPage |= isExact;
                readPage(generation, isExact ? exact : stale, seen);
            });
        }
        restorer.retryDeferred(time.now());
        nextSegment = snapshot.newest().number();
        nextPage = snapshot.newest().pages();
    }

    private void readSegment(SegmentReader segment, Runnable visitor) throws StateException {
        try {
            segment.readNewestFirst(segment.trailer.number() == nextSegment ? nextPage : 0, image, page, visitor);
        } catch (StateException e) {
            if (damageReport == null) {
                throw e;
            }
            damageReport.add(segment.path, e);
        }
        if (damageReport != null) {
            damageReport.setLoss(segment.path, segment.loss());
        }
    }

    private void readPage(long generation, Restorer.ReadOptions options, LongHashSet seen) {
        long now = time.now();
        recordsRead += page.records();
        for (int record = page.records() - 1; record >= 0; record--) {
            long key = page.name(record) + generation * GENERATION_STRIDE;
            if (!seen.add(key)) {
                continue;
            }
            restorer.remove(key);
            Reason refusal = page.isEnd(record) ? null : restorer.offer(key, page.body(record), options, now);
            // A later generation has saved this connection again, so its old record does not count as refused.
            if (refusal == Reason.EXISTS && generation != index.generation()) {
                restorer.remove(key);
            }
        }
    }
}
