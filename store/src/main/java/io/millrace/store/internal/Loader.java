package io.millrace.store.internal;

import io.millrace.engine.internal.saved.Custodian;
import io.millrace.store.Restoration;
import io.millrace.store.Restoration.Reason;
import io.millrace.store.StateException;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.agrona.collections.LongHashSet;
import org.jspecify.annotations.Nullable;

/**
 * Restores a directory's connections, and then follows what its owner adds.
 *
 * <p>Records are read newest first. So only the last word on each connection counts, and where a crash lost the end of a
 * connection whose NAT port had passed to another, the port goes to the one that had it last.
 */
public final class Loader {
    /** A connection restored under a live owner seems idle from then on, so a load does not keep. */
    private static final long MAX_LOAD_AGE_NANOS = TimeUnit.SECONDS.toNanos(5);
    /** Moves each generation's names far from every other's. */
    private static final long GENERATION_STRIDE = 0x9e3779b97f4a7c15L;

    private final Directory directory;
    private final Timebase time;
    private final Restorer restorer;
    private final Page page = new Page();
    private final MapImage image = new MapImage();

    /** Without it, what does not fit is left out. */
    private @Nullable TableResizer resizer;
    /** Without it, damage is refused. */
    private @Nullable DamageReport damageReport;

    private Index index = Index.EMPTY;
    private long loadedAt;
    /** False while the state has records under an earlier owner's names, which this owner's records do not use. */
    private boolean followable;

    // The first page not yet read.
    private long nextSegment;
    private int nextPage;

    private boolean sawExactPage;
    private long recordsRead;

    public Loader(Directory directory, Custodian custodian, Timebase time) {
        this.directory = directory;
        this.time = time;
        restorer = new Restorer(custodian);
    }

    void resizeWith(TableResizer tableResizer) {
        resizer = tableResizer;
    }

    /** For the directory's owner: reads round any damage, and notes it there. */
    void recoverInto(DamageReport report) {
        damageReport = report;
    }

    /** The first load, after which any damaged files are set aside. If it or {@code check} throws, the engine is as it was. */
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

    /** Replaces whatever it has restored before. */
    void load() throws IOException {
        loadWhatFits();
        while (resizer != null && restorer.needsLargerTable()) {
            long slotsNeeded = restorer.slotsNeeded();
            restorer.removeAll(); // their names would lapse as the table grew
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

    /** While the owner still forwards, so that little is left for {@link #finish}. */
    void catchUp() throws IOException {
        if (System.nanoTime() - loadedAt > MAX_LOAD_AGE_NANOS || !follow() || restorer.needsLargerTable()) {
            load();
        }
        long lastRound = Long.MAX_VALUE;
        while (follow() && recordsRead > 0 && recordsRead < lastRound / 2) { // for as long as it gains on the owner
            lastRound = recordsRead;
        }
    }

    /** Once the owner is gone. If it died with ends unwritten, only a fresh load gives a disputed port to the newer. */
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

    /** False if the log no longer continues what was read. */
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
            if (refusal == Reason.EXISTS && generation != index.generation()) { // the next owner has rewritten it
                restorer.remove(key);
            }
        }
    }
}
