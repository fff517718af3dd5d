package io.millrace.policy.internal.balance;

import io.millrace.engine.Headers;
import io.millrace.engine.LayerState;
import io.millrace.engine.Metric;
import io.millrace.engine.Revision;
import io.millrace.policy.internal.Hashes;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The backends that are marked down in one engine. Marking takes a lock, and workers read a snapshot. */
public final class Health implements Metric.Source {
    public static final LayerState<Health> STATE = LayerState.of(Health::new);

    /** Each change sorts them all, which then takes about a millisecond. */
    private static final int MAX_MARKS = 16_384;

    /** Advances when a backend goes down. */
    public final Revision revision = Revision.create();

    private final Set<Place> marks = new LinkedHashSet<>();
    private volatile long[] sortedHashes = {};

    private Health() {}

    public boolean isDown(long high, long low, int port) {
        long[] hashes = sortedHashes;
        return hashes.length != 0
                && (Arrays.binarySearch(hashes, Hashes.of(high, low, port)) >= 0
                        || Arrays.binarySearch(hashes, Hashes.of(high, low, Headers.ABSENT)) >= 0);
    }

    /** False if it had that mark already. */
    public synchronized boolean markDown(Place backend) {
        if (marks.contains(backend)) {
            return false;
        }
        if (marks.size() == MAX_MARKS) {
            throw new IllegalStateException(MAX_MARKS + " backends are marked down; mark up those that are gone");
        }
        marks.add(backend);
        publish();
        revision.advance();
        return true;
    }

    /** False if it covers no mark. */
    public synchronized boolean markUp(Place backend) {
        boolean changed = marks.removeIf(mark -> backend.covers(mark.address(), mark.port()));
        if (changed) {
            publish();
        }
        return changed;
    }

    /** Undoes {@link #markDown}. The marks of an address's endpoints stay. */
    public synchronized void unmark(Place backend) {
        marks.remove(backend);
        publish();
    }

    public synchronized List<Place> marks() {
        return List.copyOf(marks);
    }

    @Override
    public List<Metric> metrics() {
        return marks().stream()
                .map(mark -> new Metric(
                        "backend_down",
                        Metric.Kind.GAUGE,
                        "1 while a backend is marked down",
                        Map.of("backend", mark.toString()),
                        1))
                .toList();
    }

    private void publish() {
        sortedHashes = marks.stream()
                .mapToLong(
                        mark -> Hashes.of(mark.address().high(), mark.address().low(), mark.port()))
                .sorted()
                .toArray();
    }
}
