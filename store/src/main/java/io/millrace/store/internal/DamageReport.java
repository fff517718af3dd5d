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

/** The damaged files of a directory, what each has cost, and the names under which they are kept for whoever wants to look. */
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

    /** The lock file's bytes mean nothing, so only something else under its name is damage. That goes at once. */
    void setAsideInvalidLock() throws IOException {
        Path lock = directory.lock();
        if (Files.exists(lock, NOFOLLOW_LINKS) && !Files.isRegularFile(lock) && directory.hasSegments()) {
            Path aside = Files.move(lock, freeName(lock));
            files.put(lock, new DamagedFile(lock + " is not a file", "lost nothing", aside));
        }
    }

    /** @throws StateException the refusal itself, if it is not for damage */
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

    /** It does nothing for a file that is whole. */
    void setLoss(Path file, String loss) {
        files.computeIfPresent(file, (same, known) -> new DamagedFile(known.finding, loss, known.aside));
    }

    List<String> lines() {
        return files.values().stream().map(DamagedFile::describe).toList();
    }

    /** Neither a link nor a move needs room on the disk, or touches the file's bytes. */
    void setAside() throws IOException {
        for (Map.Entry<Path, DamagedFile> each : files.entrySet()) {
            Path file = each.getKey();
            Path aside = each.getValue().aside;
            if (aside == null || file.equals(directory.lock())) {
                continue;
            }
            if (file.equals(directory.index()) || !link(aside, file)) { // the index is rewritten in place
                Files.move(file, aside);
            }
        }
    }

    /** A segment keeps its own name until the log drops it, so that another crash before then loses no more. */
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
