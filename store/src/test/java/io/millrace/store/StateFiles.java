package io.millrace.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Helpers that inspect and copy a state directory's files. */
final class StateFiles {
    private StateFiles() {}

    static void drain(ConnectionStore store) {
        while (store.poll() > 0) {
            Thread.onSpinWait();
        }
    }

    /** Copies a directory, which gives the files that a kill at this moment would leave. */
    static Path copy(Path directory, Path to) throws IOException {
        Files.createDirectories(to);
        for (Path file : list(directory)) {
            // Closing the lock file after copying it would release this process's locks.
            if (!file.endsWith("lock")) {
                Files.copy(file, to.resolve(file.getFileName()));
            }
        }
        return to;
    }

    static List<Path> segments(Path directory) throws IOException {
        return list(directory).stream()
                .filter(file -> file.toString().endsWith(".map"))
                .toList();
    }

    /** Returns a value that changes if any file's name, time or bytes change. */
    static Map<Path, String> fingerprint(Path directory) throws IOException {
        Map<Path, String> files = new TreeMap<>();
        for (Path file : list(directory)) {
            int bytes = Files.size(file) == 0 ? 0 : Arrays.hashCode(Files.readAllBytes(file));
            files.put(file, Files.getLastModifiedTime(file) + " " + bytes);
        }
        return files;
    }

    static List<Path> list(Path directory) throws IOException {
        try (var files = Files.list(directory)) {
            return files.sorted().toList();
        }
    }
}
