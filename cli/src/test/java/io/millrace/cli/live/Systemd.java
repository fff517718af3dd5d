package io.millrace.cli.live;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Namespace;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/** A real systemd and its journal, in a container on one host of a lab, with Millrace installed as the manual says. */
final class Systemd implements AutoCloseable {
    private static final String JAVA_HOME = System.getProperty("java.home");
    private static final String EARLY = "[Unit]\nDefaultDependencies=no\n";

    private final Namespace host;
    private final Path root;
    private final Child boot;
    private final ProcessHandle init;

    Systemd(Lab lab, Namespace host) throws IOException {
        this.host = host;
        root = lab.path("root");
        install();
        Path script = lab.path("boot.sh");
        try (InputStream text = Objects.requireNonNull(Systemd.class.getResourceAsStream("boot.sh"))) {
            Files.copy(text, script);
        }
        boot = host.start("env", "JAVA_HOME=" + JAVA_HOME, "sh", script, root);
        Patience.until(() -> !boot.isAlive() || Files.exists(root.resolve("booted")), () -> "the boot of " + boot);
        init = ProcessHandle.of(boot.pid()).stream()
                .flatMap(ProcessHandle::children)
                .flatMap(ProcessHandle::children)
                .findFirst()
                .orElseThrow(() -> new AssertionError("systemd did not boot: " + boot));
    }

    /** Starts a shell's command line in the container, as root. */
    Child start(String line) {
        return host.start(
                "nsenter --all --target " + init.pid(),
                "env",
                "-i",
                "PATH=/usr/bin:/bin",
                "JAVA_HOME=" + JAVA_HOME,
                "sh",
                "-c",
                line);
    }

    String run(String line) {
        Child child = start(line);
        if (child.exitStatus() != 0) {
            throw new AssertionError(child + journal());
        }
        return child.out().strip();
    }

    /** One of the service's properties. */
    String show(String property) {
        return run("systemctl show millrace --value -p " + property);
    }

    String journal() {
        return start("journalctl --sync; journalctl -o cat").succeed();
    }

    void write(String file, String text) throws IOException {
        Path path = root.resolve(file.substring(1));
        Files.createDirectories(path.getParent());
        Files.writeString(path, text);
    }

    void setFlags(String flags) throws IOException {
        write("/etc/millrace/millrace.env", "JAVA_HOME=%s\nMILLRACE_FLAGS=\"%s\"\n".formatted(JAVA_HOME, flags));
    }

    @Override
    public void close() {
        init.destroyForcibly();
        boot.exitStatus();
    }

    private void install() throws IOException {
        Installation.in(root.resolve("opt/millrace-1"));
        Files.createSymbolicLink(root.resolve("opt/millrace"), Path.of("millrace-1"));
        write("/etc/os-release", "ID=test\n");
        write(
                "/etc/sysusers.d/millrace.conf",
                Files.readString(Installation.CHECKOUT.resolve("deploy/millrace.sysusers")));
        writeUnit("millrace.service", Files.readString(Installation.UNIT));
        writeUnit("sysinit.target", EARLY);
        writeUnit("basic.target", EARLY + "Wants=booted.service\n");
        writeUnit("booted.service", EARLY + """
                Wants=systemd-journald.service
                After=systemd-journald.service
                [Service]
                ExecStart=touch /booted
                """);
        for (String unit : List.of("systemd-journald.socket", "systemd-journald.service")) {
            writeUnit(unit, Files.readString(Path.of("/lib/systemd/system", unit)));
        }
        write("/etc/systemd/journald.conf", "[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=no\n");
    }

    private void writeUnit(String name, String text) throws IOException {
        write("/etc/systemd/system/" + name, text);
    }
}
