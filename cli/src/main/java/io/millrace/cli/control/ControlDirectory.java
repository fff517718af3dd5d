package io.millrace.cli.control;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.stream.Collectors.joining;

import io.millrace.cli.CommandException;
import io.millrace.cli.FileName;
import io.millrace.cli.UsageException;
import io.millrace.cli.counters.CounterFile;
import io.millrace.cli.socket.ControlClient;
import io.millrace.cli.socket.RequestHandler;
import io.millrace.cli.socket.Users;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where a user's running processes can be found: a directory that nobody else can enter, with a socket and a counters
 * file for each.
 *
 * <p>Each process has its own file names, so one that takes over never touches the other's files. The lock on the
 * counters file distinguishes a live process from the files that {@code kill -9} left behind, which the next process to
 * start removes.
 *
 * <p>Root may also ask in a directory that it has given to another user, as systemd gives one to a service.
 */
public final class ControlDirectory {
    /** A gauge that is 1 while a process waits to take over from another. */
    public static final String STANDING_BY = "standing_by";

    /** A gauge of seconds since the epoch. */
    public static final String START_TIME = "start_time_seconds";

    /** One process's files. */
    public record Entry(Path counters) {
        public Path socket() {
            return sibling(".sock");
        }

        /** The file for an error report, which is kept after the process ends. */
        Path errorReport(long number) {
            return sibling("-error-" + number + ".txt");
        }

        public void remove() throws IOException {
            Files.deleteIfExists(counters);
            Files.deleteIfExists(socket());
        }

        private Path sibling(String ending) {
            return counters.resolveSibling(counters.getFileName().toString().replace(".counters", ending));
        }
    }

    public record RunningProcess(Entry entry, CounterFile.Reading reading) {
        public RequestHandler client() {
            return new ControlClient(entry.socket(), reading.pid());
        }

        boolean isStandingBy() {
            return reading.metrics().stream()
                    .anyMatch(metric -> metric.name().equals(STANDING_BY) && metric.value() != 0);
        }
    }

    private static final String VARIABLE = "MILLRACE_CONTROL";
    /** Where deploy/millrace.service has its process register. */
    private static final FileName SERVICE = new FileName("/run/millrace");

    private static final Pattern COUNTERS = Pattern.compile("[0-9]+-[0-9a-f]{6}\\.counters");
    private static final Set<PosixFilePermission> OWNER_ONLY = PosixFilePermissions.fromString("rwx------");

    private final FileName name;
    private final UserPrincipal user;

    private ControlDirectory(FileName name, UserPrincipal user) {
        this.name = name;
        this.user = user;
    }

    /**
     * Uses the directory from the flag, or else from the environment. The default depends only on the user, and not on
     * how they logged in.
     */
    public static ControlDirectory of(@Nullable FileName flag) throws CommandException {
        UserPrincipal user = Users.current();
        String chosen = chosen(flag);
        if (chosen.isEmpty()) {
            chosen = (Files.isWritable(Path.of("/dev/shm")) ? "/dev/shm" : "/tmp") + "/millrace-" + user.getName();
        }
        return new ControlDirectory(new FileName(chosen), user);
    }

    /**
     * Where a command looks for a process. That is as {@link #of}, unless no directory was chosen and the user has no
     * process in the default one. Then it is the system service's, if that exists.
     */
    public static ControlDirectory toAsk(@Nullable FileName flag) throws CommandException {
        ControlDirectory own = of(flag);
        return chosen(flag).isEmpty()
                        && Files.exists(SERVICE.path())
                        && own.liveProcesses().isEmpty()
                ? new ControlDirectory(SERVICE, own.user)
                : own;
    }

    private static String chosen(@Nullable FileName flag) {
        return flag != null ? flag.text() : System.getenv().getOrDefault(VARIABLE, "");
    }

    public UserPrincipal user() {
        return user;
    }

    /**
     * Creates the directory if need be, removes the files of dead processes, and chooses names for this process's
     * files.
     */
    public Entry register() throws CommandException {
        try {
            if (!Files.exists(name.path(), NOFOLLOW_LINKS)) {
                Files.createDirectories(name.path(), PosixFilePermissions.asFileAttribute(OWNER_ONLY));
            }
            requirePrivate(false);
            for (RunningProcess process : all(new ArrayList<>())) {
                if (!process.reading.isWriterAlive()) {
                    process.entry.remove();
                }
            }
        } catch (IOException e) {
            throw failure(e);
        }
        int unique = ThreadLocalRandom.current().nextInt(1 << 24); // pids are reused, and containers can share one
        return new Entry(name.path()
                .resolve("%d-%06x.counters".formatted(ProcessHandle.current().pid(), unique)));
    }

    public List<RunningProcess> liveProcesses() throws CommandException {
        return liveProcesses(new ArrayList<>());
    }

    /** Finds the process with this pid. If {@code pid} is null, finds the only process that is forwarding. */
    public RunningProcess find(@Nullable Long pid) throws CommandException {
        List<String> unreadable = new ArrayList<>();
        List<RunningProcess> found = candidates(pid, unreadable);
        // For a moment of an upgrade, the process that has handed over is still there.
        for (int looks = 0; found.size() > 1 && looks < 20; looks++) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
            found = candidates(pid, unreadable);
        }
        if (found.size() > 1) {
            throw new UsageException("several processes are running; choose one with --pid: "
                    + found.stream().map(process -> "" + process.reading.pid()).collect(joining(", ")));
        }
        if (found.isEmpty()) {
            throw new CommandException(
                    !unreadable.isEmpty()
                            ? unreadable.get(0)
                            : "no 'millrace run'%s is running in %s; ask as the user who started it, with the same --control"
                                    .formatted(pid == null ? "" : " with pid " + pid, name.text()));
        }
        return found.get(0);
    }

    /** Wraps a failure in a message that names the directory, unless it is already a {@link CommandException}. */
    public CommandException failure(IOException cause) {
        return cause instanceof CommandException known
                ? known
                : new CommandException(
                        name.text() + ": " + Messages.reason(cause) + "; choose another directory with --control",
                        cause);
    }

    private List<RunningProcess> candidates(@Nullable Long pid, List<String> unreadable) throws CommandException {
        List<RunningProcess> found = liveProcesses(unreadable);
        if (pid != null) {
            found.removeIf(process -> process.reading.pid() != pid);
        } else if (!found.stream().allMatch(RunningProcess::isStandingBy)) {
            found.removeIf(RunningProcess::isStandingBy);
        }
        return found;
    }

    private List<RunningProcess> liveProcesses(List<String> unreadable) throws CommandException {
        try {
            requirePrivate(Users.isRoot(user));
            List<RunningProcess> all = all(unreadable);
            all.removeIf(process -> !process.reading.isWriterAlive());
            return all;
        } catch (NoSuchFileException e) {
            return new ArrayList<>();
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private List<RunningProcess> all(List<String> unreadable) throws IOException {
        List<RunningProcess> all = new ArrayList<>();
        try (Stream<Path> files = Files.list(name.path())) {
            for (Path file : files.filter(ControlDirectory::isCounters).sorted().toList()) {
                try {
                    CounterFile.Reading reading = CounterFile.read(file);
                    // A writer that has just moved to a larger file seems dead in the old one.
                    all.add(new RunningProcess(
                            new Entry(file), reading.isWriterAlive() ? reading : CounterFile.read(file)));
                } catch (NoSuchFileException justEnded) {
                    // The process has just ended.
                } catch (IOException e) {
                    unreadable.add(file + ": " + Messages.reason(e));
                }
            }
        }
        return all;
    }

    private void requirePrivate(boolean mayBeGivenAway) throws IOException {
        PosixFileAttributes found = Files.readAttributes(name.path(), PosixFileAttributes.class, NOFOLLOW_LINKS);
        if (!found.isDirectory()) {
            throw new IOException(found.isSymbolicLink() ? "a link, not a directory" : "not a directory");
        }
        if (!found.owner().equals(user) && !(mayBeGivenAway && onlyRootCouldMakeIt())) {
            throw new CommandException("%s belongs to %s, not %s; ask as that user, or choose another with --control"
                    .formatted(name.text(), found.owner().getName(), user.getName()));
        }
        if (!OWNER_ONLY.containsAll(found.permissions())) {
            throw new CommandException(
                    name.text() + " is open to other users; chmod 700 it, or choose another with --control");
        }
    }

    /** In a shared place such as /dev/shm, any user could have made a directory of this name, to pose as a gateway. */
    private boolean onlyRootCouldMakeIt() throws IOException {
        Path parent = Objects.requireNonNullElse(name.path().toAbsolutePath().getParent(), name.path());
        PosixFileAttributes found = Files.readAttributes(parent, PosixFileAttributes.class);
        return Users.isRoot(found.owner())
                && !found.permissions().contains(PosixFilePermission.GROUP_WRITE)
                && !found.permissions().contains(PosixFilePermission.OTHERS_WRITE);
    }

    public static boolean isCounters(Path file) {
        return COUNTERS.matcher(String.valueOf(file.getFileName())).matches();
    }
}
