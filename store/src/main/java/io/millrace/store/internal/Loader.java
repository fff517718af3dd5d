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
    private static final long SHELF_LIFE_NANOS = TimeUnit.SECONDS.toNanos(5);
    /** Moves each era's names far from every other's. */
    private static final long ERA_STRIDE = 0x9e3779b97f4a7c15L;

    private final Directory directory;
    private final Timebase time;
    private final Intake intake;
    private final Page page = new Page();
    private final MapImage image = new MapImage();

    /** Without it, what does not fit is left out. */
    private @Nullable Room room;
    /** Without it, damage is refused. */
    private @Nullable Casualties casualties;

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

    void growInto(Room table) {
        room = table;
    }

    /** For the directory's owner: reads round any damage, and notes it there. */
    void salvageInto(Casualties found) {
        casualties = found;
    }

    /** The first load, after which any damaged files are set aside. If it or {@code check} throws, the engine is as it was. */
    public Restoration loadOrUndo(Consumer<Restoration> check) throws IOException {
        try {
            load();
            Restoration result = result();
            check.accept(result);
            if (casualties != null) {
                casualties.setAside();
            }
            return result;
        } catch (IOException | RuntimeException e) {
            intake.withdrawAll();
            throw e;
        }
    }

    /** Replaces whatever it has restored before. */
    void load() throws IOException {
        loadWhatFits();
        while (room != null && intake.isCramped()) {
            long wanted = intake.wanted();
            intake.withdrawAll(); // their names would lapse as the table grew
            room.makeFor(wanted);
            loadWhatFits();
        }
    }

    private void loadWhatFits() throws IOException {
        try (View view = casualties == null
                ? View.of(directory, 0)
                : new Salvage(directory, casualties).view(ConnectionCodec.shifted(time.now(), time.toEpoch()))) {
            intake.withdrawAll();
            intake.limitTo(room == null ? Room.UNCHECKED : room.vacancies());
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
        if (System.nanoTime() - loadedAt > SHELF_LIFE_NANOS || !follow() || intake.isCramped()) {
            load();
        }
        long lastRound = Long.MAX_VALUE;
        while (follow() && recordsRead > 0 && recordsRead < lastRound / 2) { // for as long as it gains on the owner
            lastRound = recordsRead;
        }
    }

    /** Once the owner is gone. If it died with ends unwritten, only a fresh load gives a disputed port to the newer. */
    void finish() throws IOException {
        if (!follow() || intake.isCramped() || (!sawExactPage && intake.hasRivals())) {
            load();
        }
    }

    Restoration result() {
        Restoration result = intake.result();
        return casualties == null ? result : new Restoration(result.restored(), result.refused(), casualties.lines());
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
        long lastAlive = ConnectionCodec.shifted(view.lastAlive, shift);
        var exact = new Intake.Terms(shift, saved -> {});
        var stale = new Intake.Terms(shift, saved -> saved.assumeBusyUntil(lastAlive));
        var seen = new LongHashSet();
        for (int i = view.segments.size() - 1; i >= 0; i--) {
            SegmentReader segment = view.segments.get(i);
            long era = segment.trailer.era();
            readSegment(segment, () -> {
                boolean isExact = page.has(Page.EXACT) && era == index.era();
                sawExactPage |= isExact;
                readPage(era, isExact ? exact : stale, seen);
            });
        }
        intake.settle(time.now());
        nextSegment = view.newest().number();
        nextPage = view.newest().pages();
    }

    private void readSegment(SegmentReader segment, Runnable visitor) throws StateException {
        try {
            segment.readNewestFirst(segment.trailer.number() == nextSegment ? nextPage : 0, image, page, visitor);
        } catch (StateException e) {
            if (casualties == null) {
                throw e;
            }
            casualties.add(segment.path, e);
        }
        if (casualties != null) {
            casualties.setLoss(segment.path, segment.loss());
        }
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
