package io.millrace.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Finds the file that a write to a path would reach. It is like {@link Path#toRealPath}, but the file, its folders and
 * a link's target need not exist.
 */
final class RealPath {
    /** The most symbolic links to follow. Linux has the same limit, and refuses a path that needs more. */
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
                // The link was just removed, so treat it as an ordinary name.
            }
        }
        return place;
    }
}
