package io.millrace.store.internal;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.millrace.store.StateException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Collects a directory's damaged files: what is wrong with each, what was lost, and the name under which it is kept for
 * inspection.
 */
final class DamageReport {
    private static final String ALL = "lost all that it held";

    /** {@code aside} is null for a file that is missing. */
    private record DamagedFile(
            String finding, String loss, @Nullable Path aside) {
        String describe() {
            return finding + "; " + loss + (aside == null ? "" : "; set aside as " + aside.getFileName());
        }
    }

    private final Directory directory;
    private final Map<Path, DamagedFile> files = new TreeMap<>();

    DamageReport(Directory directory) {
        this.directory = directory;
    }

    /**
     * Moves aside anything but a regular file that has the lock file's name, so that the lock can be taken. The lock
     * file's content is never read, so it cannot be damaged in any other way.
     */
    void setAsideInvalidLock() throws IOException {
        Path lock = directory.lock();
        if (Files.exists(lock, NOFOLLOW_LINKS) && !Files.isRegularFile(lock) && directory.hasSegments()) {
            Path aside = Files.move(lock, freeName(lock));
            files.put(lock, new DamagedFile(lock + " is not a file", "lost nothing", aside));
        }
    }

    /**
     * Records a damaged file.
     *
     * @throws StateException the given exception, if it reports something other than damage
     */
    void add(Path file, StateException refusal) throws StateException {
        Path aside = Files.exists(file, NOFOLLOW_LINKS) ? freeName(file) : null;
        files.put(file, new DamagedFile(Source.findingOf(refusal), ALL, aside));
    }

    void addMissing(Path firstSegment, long count) {
        files.put(
                firstSegment,
                count == 1
                        ? new DamagedFile(firstSegment + " is missing", ALL, null)
                        : new DamagedFile(
                                firstSegment + " and the next " + (count - 1) + " are missing",
                                "lost all that they held",
                                null));
    }

    /** Sets what a damaged file has lost. A file that is not in the report is ignored. */
    void setLoss(Path file, String loss) {
        files.computeIfPresent(file, (same, known) -> new DamagedFile(known.finding, loss, known.aside));
    }

    List<String> lines() {
        return files.values().stream().map(DamagedFile::describe).toList();
    }

    /**
     * Keeps each damaged file under a new name, by a hard link or a move. Neither needs disk space or changes the
     * file's bytes.
     */
    void setAside() throws IOException {
        for (Map.Entry<Path, DamagedFile> each : files.entrySet()) {
            Path file = each.getKey();
            Path aside = each.getValue().aside;
            if (aside == null || file.equals(directory.lock())) {
                continue;
            }
            // The index is moved, because rewriting it in place would also change a linked copy.
            if (file.equals(directory.index()) || !link(aside, file)) {
                Files.move(file, aside);
            }
        }
    }

    /**
     * A hard link lets a segment keep its own name until the log deletes it, so that another crash before then can
     * still read its intact pages.
     */
    private static boolean link(Path aside, Path segment) {
        try {
            Files.createLink(aside, segment);
            return true;
        } catch (IOException | UnsupportedOperationException noHardLinks) {
            return false;
        }
    }

    private static Path freeName(Path file) {
        for (int number = 1; ; number++) {
            Path name = file.resolveSibling(file.getFileName() + ".damaged-" + number);
            if (!Files.exists(name, NOFOLLOW_LINKS)) {
                return name;
            }
        }
    }
}
