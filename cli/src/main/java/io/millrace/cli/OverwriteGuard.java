package io.millrace.cli;

import io.millrace.cli.control.ControlDirectory;
import io.millrace.store.internal.Directory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Refuses an output that is an input, another output, or a file of any state or running process, under whatever name or
 * link. Name the inputs first. Each method takes null for a flag that was not given.
 */
public final class OverwriteGuard {
    private static final String STATE = "part of the state";

    private final Map<Object, String> uses = new HashMap<>();
    private final Set<Path> states = new HashSet<>();

    public OverwriteGuard reads(@Nullable FileName file) {
        if (file != null) {
            use(file.isStandardStream() ? Path.of("/dev/stdin") : file.path(), "an input");
        }
        return this;
    }

    /** Also guards a state that is yet to be made, and hard links to its files. */
    public OverwriteGuard readsState(@Nullable FileName directory) {
        if (directory != null) {
            states.add(RealPath.of(directory.path()));
            new Directory(directory.path()).ownFiles().forEach(file -> use(file, STATE));
        }
        return this;
    }

    /** Throws {@link UsageException} to refuse. */
    public OverwriteGuard writes(String flag, @Nullable FileName file) {
        if (file != null && !file.isStandardStream()) {
            String earlier = use(file.path(), "also written by " + flag);
            String use = earlier != null ? earlier : reservationOf(RealPath.of(file.path()));
            if (use != null) {
                throw new UsageException("%s would overwrite %s, which is %s".formatted(flag, file.text(), use));
            }
        }
        return this;
    }

    /**
     * Records a use of the file, and returns its earlier use, if any. Devices and pipes are ignored, since writing to
     * them destroys nothing.
     */
    private @Nullable String use(Path file, String use) {
        return PrivateFiles.isPipeOrDevice(file) ? null : uses.put(identityOf(RealPath.of(file)), use);
    }

    private @Nullable String reservationOf(Path file) {
        Path folder = file.getParent();
        if (folder != null
                && Directory.isOwnName(String.valueOf(file.getFileName()))
                && (states.contains(folder) || new Directory(folder).seemsToHoldState())) {
            return STATE;
        }
        return ControlDirectory.isCounters(file) ? "a process's counters file" : null;
    }

    private static Object identityOf(Path destination) {
        try {
            Object key =
                    Files.readAttributes(destination, BasicFileAttributes.class).fileKey();
            return key != null ? key : destination;
        } catch (IOException notMadeYet) {
            return destination;
        }
    }
}
