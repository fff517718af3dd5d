package io.millrace.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A state directory from outside. */
final class StateFiles {
    private StateFiles() {}

    static void drain(ConnectionStore store) {
        while (store.poll() > 0) {
            Thread.onSpinWait();
        }
    }

    /** What a kill at this moment would leave. */
    static Path copy(Path directory, Path to) throws IOException {
        Files.createDirectories(to);
        for (Path file : list(directory)) {
            if (!file.endsWith("lock")) { // closing it would drop this process's locks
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

    /** Changes if any file's name, time or bytes do. */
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
