package io.millrace.cli.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.run.NotifySocket;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Live;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code run} as a user who has only the unit's capabilities, with the test as its service manager and root asking. */
@Live(tools = {"curl", "setpriv", "python3"})
@Tag("slow")
class UnprivilegedTest {
    private static final int USER = 54321;
    private static final String TIME = "\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z";

    private final Home home = new Home();
    private final Path launcher = home.lab.path("release/millrace");
    private final Path state = home.lab.path("state");
    private final Path notify = home.lab.path("notify");
    private final NotifySocket manager = new NotifySocket(notify.toString());

    @BeforeEach
    void install() throws IOException {
        Installation.in(home.lab.path("release"));
        Files.setPosixFilePermissions(home.lab.path(""), PosixFilePermissions.fromString("rwxr-xr-x"));
        home.gateway.run("install -d -m 700 -o " + USER, state, home.millrace.control());
        Files.setAttribute(notify, "unix:uid", USER);
    }

    @AfterEach
    void removeTheNetwork() {
        manager.close();
        home.close();
    }

    @Test
    void itForwardsReloadsAndIsUpgradedAndOnlyTheProcessThatForwardsSpeaksForTheService() throws IOException {
        Child first = run().await("ready");
        assertThat(manager.take()).singleElement().asString().startsWith("READY=1\nMAINPID=" + first.pid() + "\n");
        home.server.await("listening");
        var transfer = new Transfer(home.client, home.server);
        transfer.advance();
        assertThat(home.gateway.run("ip link show wan0")).contains("prog/xdp");

        String good = Files.readString(home.policy);
        Files.writeString(home.policy, good.replace("acl:", "alc:"));
        Child refused = home.millrace.start("reload");
        assertThat(refused.exitStatus()).isEqualTo(1);
        assertThat(refused.err())
                .startsWith("millrace: " + home.policy + ":6: unknown layer")
                .hasLineCount(1);
        Files.writeString(home.policy, good.replace("[{deny: {}}]", "[{deny: {}}, {allow: {proto: tcp}}]"));
        Child taken = home.millrace.start("reload");
        assertThat(taken.succeed()).isEqualTo("reloaded " + home.policy + "\n");
        assertThat(taken.err()).contains(home.policy + ":8: warning");
        assertThat(manager.take().stream().map(message -> message.split("\n", -1)[0]))
                .containsExactly("RELOADING=1", "READY=1", "RELOADING=1", "READY=1");

        Child second = run().await("ready");
        first.succeed();
        assertThat(manager.take()).singleElement().asString().startsWith("READY=1\nMAINPID=" + second.pid() + "\n");
        transfer.advance();
        transfer.finishWithTheRightDigest();

        second.signal("TERM").succeed();
        assertThat(manager.take()).singleElement().asString().startsWith("STOPPING=1\n");
        assertThat(first.out()).containsPattern("(?m)^ready: .* pid " + first.pid() + "$");
        assertThat(first.err().lines()).isNotEmpty().allMatch(line -> line.matches(TIME + " millrace: .*"));
    }

    @Test
    void aThirdUserIsNotAnsweredEvenIfItCanOpenTheSocket() throws IOException {
        run().await("ready");
        Path socket;
        try (Stream<Path> files = Files.list(home.millrace.control())) {
            socket = files.filter(file -> file.toString().endsWith(".sock"))
                    .findAny()
                    .orElseThrow();
        }

        String read =
                "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); print(s.recv(999))";
        assertThat(home.gateway.run(setpriv(USER + 1, "CAP_DAC_OVERRIDE") + " /usr/bin/python3 -c", read, socket))
                .contains("answers only its owner");
    }

    /** The variable of a journal that is not this process's output must not take the times off its log. */
    private Child run() throws IOException {
        return home.gateway.start(
                setpriv(USER, Installation.setting("AmbientCapabilities")) + " env -C / JOURNAL_STREAM=0:0",
                "JAVA_HOME=" + System.getProperty("java.home"),
                "NOTIFY_SOCKET=" + notify,
                launcher,
                "run",
                "--max-connections=4096",
                "--port=lan=packet:lan0",
                "--port=wan=xdp:wan0",
                "--policy=" + home.policy,
                "--state=" + state,
                "--control=" + home.millrace.control());
    }

    private static String setpriv(int user, String capabilities) {
        String only = "-all,"
                + capabilities.toLowerCase(Locale.ROOT).replace("cap_", "+").replace(' ', ',');
        return "setpriv --reuid=%1$d --regid=%1$d --clear-groups --no-new-privs".formatted(user)
                + " --inh-caps=%1$s --ambient-caps=%1$s --bounding-set=%1$s".formatted(only);
    }
}
