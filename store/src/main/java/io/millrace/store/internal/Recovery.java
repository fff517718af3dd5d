package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Makes a {@link Snapshot} of the readable parts of a directory that may be damaged. Only the owner may do this,
 * because a running owner creates and deletes files at any time. Recovery writes nothing, and records what it finds in
 * a {@link DamageReport}.
 *
 * <p>Where damage leaves a doubt, recovery keeps the connection. One that had ended only waits for its timeout, but
 * losing a live one cuts its traffic off.
 */
final class Recovery {
    private final Directory directory;
    private final DamageReport damageReport;

    Recovery(Directory directory, DamageReport damageReport) {
        this.directory = directory;
        this.damageReport = damageReport;
    }

    /**
     * Opens every segment that can be read.
     *
     * @throws IOException for state of a newer format, and for an I/O failure such as a lack of permission
     */
    Snapshot snapshot(long epochNow) throws IOException {
        try {
            Index listed = directory.readIndex();
            return lastSegment(listed) > listed.last() ? scan(epochNow) : Snapshot.of(directory, 0);
        } catch (StateException damaged) {
            // The scan finds the same damage again, and records it.
            return scan(epochNow);
        }
    }

    /**
     * The number of the log's last segment. After a power cut the index may be older than the segments, so those after
     * its last count too. A kill leaves two kinds there that do not count, and are not damage: a segment that was still
     * being created, and the segments of a {@link Transaction} that never committed.
     */
    private long lastSegment(Index listed) throws IOException {
        if (directory.isMarkedUncommitted()) {
            return listed.last();
        }
        long[] numbers = directory.segmentNumbers();
        for (int i = numbers.length - 1; i >= 0 && numbers[i] > listed.last(); i--) {
            if (!SegmentReader.isBlank(directory.segment(numbers[i]), numbers[i])) {
                return numbers[i];
            }
        }
        return listed.last();
    }

    private Snapshot scan(long epochNow) throws IOException {
        Index listed = readIndex();
        long[] present = directory.segmentNumbers();
        long first =
                listed != null ? listed.first() : Arrays.stream(present).min().orElse(1);
        long last = listed != null
                ? lastSegment(listed)
                : Arrays.stream(present).max().orElse(0);
        long[] numbers = Arrays.stream(present)
                .filter(number -> number >= first && number <= last)
                .toArray();
        noteGaps(numbers, first, last);
        Map<Long, Trailer> trailers = readTrailers(numbers);
        NavigableMap<Long, Long> generations = new TreeMap<>();
        trailers.forEach((number, trailer) -> generations.put(number, trailer.generation()));
        long newestGeneration = generations.values().stream().max(Long::compare).orElse(0L);
        // If neither the index nor a trailer covers the last segment, a later generation may have begun. The view then
        // gets a new generation, so that no page is taken to be exact.
        boolean generationIsKnown = listed != null && (last == listed.last() || trailers.containsKey(last));
        long generation =
                Math.max(listed != null ? listed.generation() : 0, newestGeneration) + (generationIsKnown ? 0 : 1);
        if (generationIsKnown) {
            generations.put(
                    // The index bounds the last segment's generation, as a following segment would.
                    last + 1, generation);
        }
        var snapshot = new Snapshot(new Index(generation, first, last));
        Trailer newest = trailers.get(last);
        snapshot.lastAlive = newest != null ? newest.epochNanos() : epochNow;
        try {
            for (long number : numbers) {
                Path file = directory.segment(number);
                if (trailers.containsKey(number)) {
                    snapshot.segments.add(SegmentReader.open(file, number));
                } else if (Files.isRegularFile(file)) {
                    snapshot.segments.add(
                            SegmentReader.withoutTrailer(file, number, generationOf(number, generations)));
                }
            }
            return snapshot;
        } catch (IOException e) {
            snapshot.close();
            throw e;
        }
    }

    private @Nullable Index readIndex() throws IOException {
        try {
            return directory.readIndex();
        } catch (StateException e) {
            damageReport.add(directory.index(), e);
            damageReport.setLoss(directory.index(), "cannot tell whether a segment is missing");
            return null;
        }
    }

    private Map<Long, Trailer> readTrailers(long[] numbers) throws IOException {
        Map<Long, Trailer> trailers = new TreeMap<>();
        for (long number : numbers) {
            try (var segment = SegmentReader.open(directory.segment(number), number)) {
                trailers.put(number, segment.trailer);
            } catch (StateException e) {
                damageReport.add(directory.segment(number), e);
            }
        }
        return trailers;
    }

    private void noteGaps(long[] numbers, long first, long last) {
        long expected = first;
        for (int i = 0; i <= numbers.length; i++) {
            long next = i < numbers.length ? numbers[i] : last + 1;
            if (next > expected) {
                damageReport.addMissing(directory.segment(expected), next - expected);
            }
            expected = next + 1;
        }
    }

    /**
     * Infers the generation of a segment that has lost its trailer. Generations only rise, so a segment between two of
     * one generation shares it. Any other gets a unique one, because under a wrong generation its records could end
     * unrelated connections that have the same names.
     */
    private static long generationOf(long number, NavigableMap<Long, Long> known) {
        Map.Entry<Long, Long> before = known.lowerEntry(number);
        Map.Entry<Long, Long> after = known.higherEntry(number);
        return before != null && after != null && before.getValue().equals(after.getValue())
                ? before.getValue()
                : -number;
    }
}
