package io.millrace.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Refuses an output that is an input or another output, under whatever name or link. Name the inputs first. */
public final class Overwrites {
    private final Map<Object, String> uses = new HashMap<>();
    private final Function<String, RuntimeException> refusal;

    public Overwrites(Function<String, RuntimeException> refusal) {
        this.refusal = refusal;
    }

    public void reads(FileName file) {
        Object identity = identityOf(file.isStandardStream() ? Path.of("/dev/stdin") : file.path());
        if (identity != null) {
            uses.put(identity, "an input");
        }
    }

    /** The store's own files, made yet or not. Others in its directory may be written. */
    public void readsState(FileName directory) {
        String[] segments = directory.path().toFile().list((folder, name) -> name.matches("connections-\\d+\\.map"));
        Stream.concat(Stream.of("index", "lock"), segments == null ? Stream.empty() : Stream.of(segments))
                .map(name -> identityOf(directory.path().resolve(name)))
                .filter(Objects::nonNull)
                .forEach(identity -> uses.put(identity, "part of the state"));
    }

    public void writes(String flag, FileName file) {
        Object identity = identityOf(file.path());
        String use = identity == null ? null : uses.put(identity, "also written by " + flag);
        if (use != null) {
            throw refusal.apply("%s would overwrite %s, which is %s".formatted(flag, file.text(), use));
        }
    }

    /** Null for a device or a pipe, which has nothing to lose. */
    private static @Nullable Object identityOf(Path path) {
        try {
            BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
            if (!file.isRegularFile()) {
                return null;
            }
            return file.fileKey() != null ? file.fileKey() : path.toRealPath();
        } catch (IOException e) {
            // It may come to exist as folders are made: "new/../lan.pcap".
            Path plain = path.toAbsolutePath().normalize();
            return !plain.equals(path) && Files.isRegularFile(plain) ? identityOf(plain) : plain;
        }
    }
}
