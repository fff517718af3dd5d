package io.millrace.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Where a write would land. As {@link Path#toRealPath}, but the file, its folders and a link's target need not exist. */
final class RealPath {
    /** As in Linux, which refuses a name that needs more. */
    private int linksLeft = 40;

    private RealPath() {}

    static Path of(Path path) {
        return new RealPath().follow(path.toAbsolutePath());
    }

    private Path follow(Path absolute) {
        Path place = absolute.getRoot();
        for (Path name : absolute) {
            place = place.resolve(name).normalize();
            try {
                if (Files.isSymbolicLink(place) && linksLeft-- > 0) {
                    place = follow(place.resolveSibling(Files.readSymbolicLink(place)));
                }
            } catch (IOException justRemoved) {
                // Then it is a plain name.
            }
        }
        return place;
    }
}
