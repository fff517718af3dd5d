package io.millrace.store.internal;

import io.millrace.engine.internal.saved.Custodian;
import io.millrace.store.Restoration;
import io.millrace.store.Restoration.Reason;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.agrona.collections.LongHashSet;

/**
 * Restores a directory's connections, and then follows what its owner adds.
 *
 * <p>Records are read newest first. So only the last word on each connection counts, and where a crash lost the end of a
 * connection whose NAT port had passed to another, the port goes to the one that had it last.
 */
public final class Loader {
    /** A connection restored under a live owner seems idle from then on, so a load does not keep. */
    private static final long SHELF_LIFE_NANOS = TimeUnit.SECONDS.toNanos(5);
    /** Moves each era's names far from every other's. */
    private static final long ERA_STRIDE = 0x9e3779b97f4a7c15L;

    private final Directory directory;
    private final Timebase time;
    private final Intake intake;
    private final Page page = new Page();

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
        intake = new Intake(custodian);
    }

    /** The first load. If it or {@code check} throws, the engine is as it was. */
    public Restoration loadOrUndo(Consumer<Restoration> check) throws IOException {
        try {
            load();
            Restoration result = result();
            check.accept(result);
            return result;
        } catch (IOException | RuntimeException e) {
            intake.withdrawAll();
            throw e;
        }
    }

    /** Replaces whatever it has restored before. */
    void load() throws IOException {
        try (View view = View.of(directory, 0)) {
            intake.withdrawAll();
            nextSegment = view.index.first();
            nextPage = 0;
            sawExactPage = false;
            followable = false;
            read(view);
            followable = view.segments.stream().allMatch(segment -> segment.trailer.era() == index.era());
        }
        loadedAt = System.nanoTime();
    }

    /** While the owner still forwards, so that little is left for {@link #finish}. */
    void catchUp() throws IOException {
        if (System.nanoTime() - loadedAt > SHELF_LIFE_NANOS || !follow()) {
            load();
        }
        long lastRound = Long.MAX_VALUE;
        while (follow() && recordsRead > 0 && recordsRead < lastRound / 2) { // for as long as it gains on the owner
            lastRound = recordsRead;
        }
    }

    /** Once the owner is gone. If it died with ends unwritten, only a fresh load gives a disputed port to the newer. */
    void finish() throws IOException {
        if (!follow() || (!sawExactPage && intake.hasRivals())) {
            load();
        }
    }

    Restoration result() {
        return intake.result();
    }

    Index index() {
        return index;
    }

    /** False if the log no longer continues what was read. */
    private boolean follow() throws IOException {
        try (View view = View.of(directory, nextSegment)) {
            boolean continues = followable && view.index.era() == index.era() && view.index.first() <= nextSegment;
            if (continues) {
                read(view);
            }
            return continues;
        }
    }

    private void read(View view) throws IOException {
        index = view.index;
        recordsRead = 0;
        if (view.segments.isEmpty()) {
            return;
        }
        long shift = -time.toEpoch();
        long lastAlive = ConnectionCodec.shifted(view.newest().epochNanos(), shift);
        var exact = new Intake.Terms(shift, saved -> {});
        var stale = new Intake.Terms(shift, saved -> saved.assumeBusyUntil(lastAlive));
        var seen = new LongHashSet();
        for (int i = view.segments.size() - 1; i >= 0; i--) {
            SegmentReader segment = view.segments.get(i);
            long era = segment.trailer.era();
            segment.readNewestFirst(segment.trailer.number() == nextSegment ? nextPage : 0, page, () -> {
                boolean isExact = page.has(Page.EXACT) && era == index.era();
                sawExactPage |= isExact;
                readPage(era, isExact ? exact : stale, seen);
            });
        }
        intake.settle(time.now());
        nextSegment = view.newest().number();
        nextPage = view.newest().pages();
    }

    private void readPage(long era, Intake.Terms terms, LongHashSet seen) {
        long now = time.now();
        recordsRead += page.records();
        for (int record = page.records() - 1; record >= 0; record--) {
            long key = page.name(record) + era * ERA_STRIDE;
            if (!seen.add(key)) {
                continue;
            }
            intake.withdraw(key);
            Reason refusal = page.isEnd(record) ? null : intake.offer(key, page.body(record), terms, now);
            if (refusal == Reason.EXISTS && era != index.era()) { // the next owner has rewritten it
                intake.withdraw(key);
            }
        }
    }
}
