package io.millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.millrace.cli.counters.CounterFile;
import io.millrace.cli.socket.ControlServer;
import io.millrace.cli.socket.Users;
import io.millrace.engine.Metric;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URI;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ManagementPlaneTest extends ManagementRig {
    @Test
    void itsFilesAreItsOwnersAloneAndGoWithIt() throws IOException {
        ManagedGateway gateway = gateway();

        assertThat(permissions(control())).isEqualTo("rwx------");
        assertThat(files())
                .hasSize(2)
                .allSatisfy(file -> assertThat(permissions(file)).isEqualTo("rw-------"));

        gateway.close();
        assertThat(files()).isEmpty();
        assertRefused(gateway.ask("connections"), 1, "no 'millrace run' is running in " + control());
    }

    @Test
    void aDirectoryThatOthersCanEnterIsRefused() throws IOException {
        ManagedGateway gateway = gateway();
        Files.setPosixFilePermissions(control(), PosixFilePermissions.fromString("rwxr-x---"));

        assertThatThrownBy(this::gateway).hasMessageContaining("chmod 700");
        assertRefused(gateway.ask("connections"), 1, "open to other users");
    }

    @Test
    void whatADeadProcessLeftIsIgnoredAndThenRemoved() throws IOException {
        ManagedGateway first = gateway();
        first.close();
        Path left = control().resolve("1-000000.counters");
        CounterFile.create(left, 1).close();
        assertRefused(first.ask("connections"), 1, "is running");

        assertThat(gateway().ask("connections").status()).isZero();
        assertThat(left).doesNotExist();
    }

    @Test
    void commandsAndScrapesFollowAnUpgrade() throws Exception {
        int port = freePort();
        ManagedGateway old = gateway("--metrics=" + port);
        ManagedGateway successor =
                kept(new ManagedGateway(control(), POLICY.replace("lan", "new"), "--metrics=" + port));
        assertThat(old.ask("connections", "--port=lan").status()).isZero();
        assertThat(scrape(port)).contains("port=\"lan\"");

        successor.management.forwarding();
        old.close();

        assertThat(old.ask("connections", "--port=new").status()).isZero();
        ManagedGateway.await("the successor's metrics", () -> scrape(port).contains("port=\"new\""));
        assertThat(successor.log).isEmpty();
    }

    @Test
    void prometheusGetsCountersAndGaugesOnLoopbackOnly() throws IOException {
        int port = freePort();
        ManagedGateway gateway = gateway("--metrics=" + port);
        gateway.moreMetrics.add(new Metric("odd", Metric.Kind.GAUGE, "Odd", Map.of("port", "a\"} 1\n"), 7));
        gateway.send("lan", MAIL);

        assertThat(scrape(port).lines())
                .contains(
                        "# TYPE millrace_drops_total counter",
                        "millrace_drops_total{reason=\"denied\"} 1.0",
                        "millrace_connections_limit 2048.0",
                        "millrace_odd{port=\"a\\\"} 1\\n\"} 7.0");
        new ServerSocket(port, 1, InetAddress.getByName("127.0.0.2")).close(); // which a wildcard would have taken
    }

    @Test
    void aFailedStartSaysWhyAndLeavesNothing() throws IOException {
        try (var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            assertThatThrownBy(() -> gateway("--metrics=" + taken.getLocalPort()))
                    .hasMessageContaining("already in use");
        }
        assertThatThrownBy(() -> gateway("--metrics=web:80")).hasMessageContaining("--metrics must be like");
        assertThatThrownBy(() -> gateway("--connections=" + folder.resolve("no/such")))
                .hasMessageContaining("no such file");
        assertThatThrownBy(() -> gateway("--connections-every=1s")).hasMessageContaining("needs --connections");
        assertThat(files()).isEmpty();
    }

    @Test
    void theSocketAnswersNoOtherUserWhateverItsPermissions() throws IOException {
        assumeFalse(Users.isRoot(Users.current()), "root is answered; UnprivilegedTest asks as a third user");
        Path socket = folder.resolve("another's.sock");
        var another = folder.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName("54321");
        var asked = new AtomicBoolean();
        var server = new ControlServer(socket, another, (request, reply) -> asked.set(true), Throwable::toString);
        try (server;
                var client = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
            assertThat(new String(Channels.newInputStream(client).readAllBytes(), UTF_8))
                    .contains("only its owner");
        }
        assertThat(asked).isFalse();
    }

    @Test
    void theExportHasOnlyWhatChangedAndSurvivesRotation() throws Exception {
        Path file = folder.resolve("changes.jsonl");
        ManagedGateway gateway =
                kept(new ManagedGateway(control(), POLICY, "--connections=" + file, "--connections-every=100ms"));
        gateway.send("lan", REQUEST);
        gateway.send("lan", SYN);
        gateway.pass(1);
        gateway.management.keepingState();
        gateway.management.forwarding();
        ManagedGateway.await("the first round", () -> Files.readAllLines(file).size() == 2);
        Files.move(file, folder.resolve("rotated"));

        gateway.send("wan", ANSWER);
        gateway.close();

        assertThat(Files.readAllLines(file))
                .isNotEmpty()
                .allSatisfy(line -> assertThat(fields(line))
                        .containsEntry("/proto", "17")
                        .containsEntry("/server_packets", "1")
                        .containsKey("/time"));
    }

    @Test
    void anExportThatCannotBeWrittenIsReportedOnceAndCatchesUp() throws Exception {
        Path directory = Files.createDirectory(folder.resolve("logs"));
        Path file = directory.resolve("changes.jsonl");
        ManagedGateway gateway =
                kept(new ManagedGateway(control(), POLICY, "--connections=" + file, "--connections-every=100ms"));
        Files.move(directory, folder.resolve("gone"));
        gateway.send("lan", REQUEST);
        gateway.pass(1);
        gateway.management.forwarding();
        ManagedGateway.await("the complaint", () -> !gateway.log.isEmpty());

        Files.createDirectory(directory);
        gateway.close();

        assertThat(gateway.log).singleElement().asString().contains("forwarding goes on");
        assertThat(file).content().contains(HOST);
    }

    @Test
    void aClientThatTalksNonsenseIsToldSo() throws IOException {
        ManagedGateway gateway = gateway();
        try (SocketChannel client = connect()) {
            client.write(ByteBuffer.wrap("help".getBytes(UTF_8)));

            assertThat(new String(Channels.newInputStream(client).readAllBytes(), UTF_8))
                    .contains("does not understand");
        }
        assertThat(gateway.ask("connections").status()).isZero();
    }

    @Test
    void silentClientsDoNotLockTheOperatorOut() throws Exception {
        ManagedGateway gateway = gateway();
        List<SocketChannel> silent = new ArrayList<>();
        while (silent.size() < 20) {
            silent.add(connect());
        }

        ManagedGateway.await("a place", () -> gateway.ask("connections").status() == 0);
        for (SocketChannel client : silent) {
            client.close();
        }
    }

    private SocketChannel connect() throws IOException {
        Path socket = files().stream()
                .filter(file -> file.toString().endsWith(".sock"))
                .findFirst()
                .orElseThrow();
        return SocketChannel.open(UnixDomainSocketAddress.of(socket));
    }

    private List<Path> files() throws IOException {
        try (Stream<Path> files = Files.list(control())) {
            return files.toList();
        }
    }

    private static String permissions(Path file) throws IOException {
        return PosixFilePermissions.toString(Files.getPosixFilePermissions(file));
    }

    private static int freePort() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    /** The failure, if there is one. */
    private static String scrape(int port) {
        try (InputStream in = URI.create("http://127.0.0.1:" + port + "/metrics")
                .toURL()
                .openConnection(Proxy.NO_PROXY)
                .getInputStream()) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            return e.toString();
        }
    }
}
