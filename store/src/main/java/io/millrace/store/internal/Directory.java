package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.LongPredicate;
import java.util.regex.Pattern;

/**
 * The files of a state directory. Files with other names are left alone.
 *
 * <p>The package uses {@link RandomAccessFile} throughout, because interrupting a thread closes any channel that it uses.
 */
public final class Directory {
    public static final String READ_REMEDY = "check its name, permissions and free space";

    private static final Pattern SEGMENT = Pattern.compile("connections-(\\d{8,18})\\.map");
    private static final Comparator<Path> OLDEST_FIRST = Comparator.comparingLong(Directory::numberOf);

    private static final String INDEX = "index";
    private static final String DRAFT = "index.new";
    private static final String LOCK = "lock";
    private static final String UNCOMMITTED = "uncommitted";

    private final Path path;

    public Directory(Path path) {
        this.path = path;
    }

    Path path() {
        return path;
    }

    Path index() {
        return path.resolve(INDEX);
    }

    /**
     * The lock file's path. Do not open the file: closing any descriptor of it releases all of this process's locks on
     * it.
     */
    public Path lock() {
        return path.resolve(LOCK);
    }

    Path segment(long number) {
        return path.resolve(String.format(Locale.ROOT, "connections-%08d.map", number));
    }

    /** Whether a store writes or deletes a file of this name, now or later. */
    public static boolean isOwnName(String name) {
        return List.of(INDEX, DRAFT, LOCK, UNCOMMITTED).contains(name)
                || SEGMENT.matcher(name).matches();
    }

    /** Looks only at the files' names, so that damaged state counts too. */
    public boolean seemsToHoldState() {
        return (Files.exists(index()) && Files.exists(lock())) || hasSegments();
    }

    boolean hasSegments() {
        return ownFiles().stream().anyMatch(file -> numberOf(file) >= 0);
    }

    /** The numbers of all segment files in ascending order, whether or not the index lists them. */
    long[] segmentNumbers() throws IOException {
        return list().stream()
                .mapToLong(Directory::numberOf)
                .filter(number -> number > 0)
                .distinct()
                .sorted()
                .toArray();
    }

    /** The store's files in this directory, or none if the directory cannot be listed. */
    public List<Path> ownFiles() {
        try {
            return list().stream()
                    .filter(file -> isOwnName(String.valueOf(file.getFileName())))
                    .toList();
        } catch (IOException absentOrClosed) {
            return List.of();
        }
    }

    /** Creates the directory if necessary. Another program's directory is refused before a lock file is put there. */
    public void prepare() throws IOException {
        if (!Files.exists(path)) {
            Files.createDirectories(path.toAbsolutePath(), permissions("rwx------"));
        }
        requireExists();
        if (!Files.isRegularFile(lock()) && !hasSegments()) {
            readIndex();
        }
    }

    public void requireExists() throws StateException {
        if (!Files.isDirectory(path)) {
            String cause = Files.exists(path) ? " is not a directory" : " does not exist";
            throw new StateException(path + cause + "; name the directory that holds the state");
        }
    }

    void createFile(Path file) throws IOException {
        Files.createFile(file, permissions("rw-------"));
    }

    Index readIndex() throws IOException {
        // An owner creates the index before any segment. Looking for the index again after listing the segments avoids
        // reporting it missing when an owner has just created both.
        boolean hasSegments = !Files.exists(index()) && list().stream().anyMatch(file -> numberOf(file) >= 0);
        if (!hasSegments && !Files.exists(index(), LinkOption.NOFOLLOW_LINKS)) {
            return Index.EMPTY;
        }
        return Index.decode(readIndexBytes(), Source.of(index()));
    }

    /**
     * Compares bytes without decoding them, so that it also works after a release with a newer format has taken over.
     */
    boolean hasIndex(Index expected) throws IOException {
        return Arrays.equals(readIndexBytes(), expected.encode());
    }

    /**
     * Overwrites the index in place, because a kill cannot split one small write and it needs no free space. The first
     * index is written under another name and renamed, so that no reader finds it empty.
     */
    void writeIndex(Index index) throws IOException {
        if (Files.exists(index())) {
            write(index(), index);
            return;
        }
        Path draft = path.resolve(DRAFT);
        Files.deleteIfExists(draft);
        createFile(draft);
        write(draft, index);
        Files.move(draft, index(), StandardCopyOption.ATOMIC_MOVE);
    }

    /** Refuses anything but a regular file, since opening a pipe would block. */
    static RandomAccessFile openToRead(Path file) throws IOException {
        if (!Files.isRegularFile(file)) {
            throw Files.exists(file)
                    ? Source.of(file).foreign()
                    : Source.of(file).missing();
        }
        return new RandomAccessFile(file.toFile(), "r");
    }

    /** Reads up to {@code bytes} bytes in one system call. A file that opens but cannot be read counts as damaged. */
    static byte[] read(RandomAccessFile file, long at, int bytes, Source source) throws StateException {
        try {
            var data = new byte[bytes];
            file.seek(at);
            return Arrays.copyOf(data, Math.max(0, file.read(data)));
        } catch (IOException e) {
            throw source.unreadable(e);
        }
    }

    /** Marks the segments after the index's last as a {@link Transaction}'s, until {@link #deleteSegmentsAfter}. */
    void markUncommitted() throws IOException {
        createFile(path.resolve(UNCOMMITTED));
    }

    boolean isMarkedUncommitted() {
        return Files.exists(path.resolve(UNCOMMITTED));
    }

    /** Deletes the oldest first, so that a kill leaves no gap in the numbers. */
    void deleteSegmentsBefore(long first) throws IOException {
        deleteSegments(number -> number < first, OLDEST_FIRST);
    }

    /**
     * Deletes the newest first, because the next owner would report a gap in the numbers as a missing segment. The mark
     * of {@link #markUncommitted} is removed last, when the segments that it describes are gone.
     */
    void deleteSegmentsAfter(long last) throws IOException {
        deleteSegments(number -> number > last, OLDEST_FIRST.reversed());
        Files.deleteIfExists(path.resolve(UNCOMMITTED));
    }

    private void deleteSegments(LongPredicate numbers, Comparator<Path> order) throws IOException {
        for (Path file : list().stream().sorted(order).toList()) {
            if (numberOf(file) >= 0 && numbers.test(numberOf(file))) {
                Files.deleteIfExists(file);
            }
        }
    }

    /**
     * Turns an I/O or JVM failure into one line, such as {@code cannot read the state in DIR: Permission denied; ...}.
     */
    public StateException failure(String verb, Throwable cause, String remedy) {
        return cause instanceof StateException known
                ? known
                : new StateException(
                        "cannot %s the state in %s: %s; %s".formatted(verb, path, reason(cause), remedy), cause);
    }

    private static String reason(Throwable cause) {
        if (cause instanceof OutOfMemoryError) {
            return "Out of memory (" + cause.getMessage() + ")";
        }
        if (cause instanceof AccessDeniedException) {
            return "Permission denied";
        }
        if (cause instanceof NoSuchFileException) {
            return "No such file or directory";
        }
        if (cause instanceof FileSystemException system && system.getReason() != null) {
            return system.getReason();
        }
        return Objects.requireNonNullElse(cause.getMessage(), cause.toString())
                .lines()
                .findFirst()
                .orElse("");
    }

    private byte[] readIndexBytes() throws IOException {
        try (var file = openToRead(index())) {
            return read(file, 0, Format.MAX_BYTES, Source.of(index()));
        }
    }

    private static void write(Path file, Index index) throws IOException {
        try (var out = new RandomAccessFile(file.toFile(), "rw")) {
            out.write(index.encode());
        }
    }

    private List<Path> list() throws IOException {
        try (var files = Files.list(path)) {
            return files.toList();
        }
    }

    private static long numberOf(Path file) {
        var name = SEGMENT.matcher(String.valueOf(file.getFileName()));
        return name.matches() ? Long.parseLong(name.group(1)) : -1;
    }

    private FileAttribute<?>[] permissions(String mode) {
        return isPosix()
                ? new FileAttribute<?>[] {PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(mode))}
                : new FileAttribute<?>[0];
    }

    private boolean isPosix() {
        return path.getFileSystem().supportedFileAttributeViews().contains("posix");
    }
}
