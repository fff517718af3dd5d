package io.millrace.store;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** The files that were written in one format, and that every later release must read. */
record Fixtures(int format) {
    /** Unpacks a state directory, leaving alone the files that are there already. */
    void unzip(String name, Path directory) throws IOException {
        try (var zip = new ZipInputStream(open(name))) {
            for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
                if (!Files.exists(directory.resolve(entry.getName()))) {
                    Files.copy(zip, directory.resolve(entry.getName()));
                }
            }
        }
    }

    byte[] read(String name) throws IOException {
        try (var in = open(name)) {
            return in.readAllBytes();
        }
    }

    /** What {@link Gateway#connections} becomes after a kill, when idle times start afresh. */
    static List<String> justSeen(List<String> connections) {
        return connections.stream()
                .map(line -> line.replaceAll("idle .*", "idle PT0S"))
                .toList();
    }

    private InputStream open(String name) {
        return Fixtures.class.getResourceAsStream("/format-" + format + "/" + name);
    }
}
