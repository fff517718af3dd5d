package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class ServiceCommandTest extends ManagementRig {
    @Test
    void theFastPathGoesOffAndOn() throws IOException {
        ManagedGateway gateway = gateway();
        gateway.send("lan", REQUEST);

        assertThat(gateway.ask("service", "fast-path", "off").out()).contains("is off");
        assertThat(gateway.send("lan", REQUEST).source()).isEqualTo(OUTSIDE);
        assertThat(gateway.engine.counters().fastPath()).isZero();

        gateway.ask("service", "fast-path", "on");
        gateway.send("lan", REQUEST);
        assertThat(gateway.engine.counters().fastPath()).isOne();
    }

    @Test
    void theTableGrowsAndNeverShrinks() throws IOException {
        ManagedGateway gateway = gateway();
        gateway.send("lan", REQUEST);

        assertThat(lines(gateway.ask("service", "grow", "5000")))
                .containsExactly("the table has room for 5,000 connections, and had for 2,048");
        assertThat(gateway.send("wan", ANSWER).destination()).isEqualTo(HOST);
        assertThat(lines(gateway.ask("connections"))).hasSize(2);
        assertRefused(gateway.ask("service", "grow", "4999"), 2, "must be 5000 to");
        assertRefused(gateway.ask("service", "shrink"), 2, "give one of");
    }

    @Test
    void theDumpComesOnRequest() throws IOException {
        ManagedGateway gateway = gateway();

        assertThat(gateway.ask("service", "dump").out())
                .contains("lan")
                .isEqualToIgnoringWhitespace(gateway.engine.dump());
    }

    @Test
    void onlyTheFirstInternalErrorsAreSavedWithADump() throws IOException {
        ManagedGateway gateway = gateway();
        IntStream.range(0, 100).forEach(n -> gateway.management.reportError(new IllegalStateException("number " + n)));

        String first = gateway.log.get(0);
        assertThat(Path.of(first.substring(first.indexOf(control().toString()))))
                .content()
                .contains("number 0", "at io.millrace.cli.ServiceCommandTest", gateway.engine.dump());
        assertThat(control().toFile().list((folder, name) -> name.contains("error")))
                .hasSize(4);
        assertThat(gateway.log).hasSize(8);
    }

    @Test
    void aPortsConnectionsMoveToAnotherProcess() throws IOException {
        ManagedGateway from = gateway();
        ManagedGateway to = kept(ManagedGateway.forwarding(folder.resolve("other"), POLICY.replace("lan", "vm7")));
        from.send("lan", REQUEST);
        String moved = from.send("lan", Frame.udp("10.0.0.6:40000", SERVER)).source();
        to.pass(1000);
        String file = folder.resolve("lan.connections").toString();

        assertThat(from.ask("export", "lan", file)).isEqualTo(new Run(0, "", "millrace: exported 2 connections\n"));
        assertThat(lines(to.ask("import", "vm7", file))).containsExactly("restored 2 connections");

        assertThat(to.send("wan", Frame.udp(SERVER, moved)).destination()).isEqualTo("10.0.0.6:40000");
        assertThat(Files.getPosixFilePermissions(Path.of(file)))
                .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }

    @Test
    void aCutOrForeignImportChangesNothing() throws IOException {
        ManagedGateway from = gateway();
        ManagedGateway to = kept(ManagedGateway.forwarding(folder.resolve("other"), POLICY));
        from.send("lan", REQUEST);
        var exported = new ByteArrayOutputStream();
        Run.withStreams(new byte[0], exported, from.withControl("export", "lan", "-"));
        byte[] cut = Arrays.copyOf(exported.toByteArray(), exported.size() - 1);

        assertRefused(Run.withInput(cut, to.withControl("import", "lan", "-")), 1, "cut");
        assertRefused(Run.withInput(new byte[4 << 20], to.withControl("import", "lan", "-")), 1, "standard input");
        assertThat(to.engine.counters().connectionsOpen()).isZero();
    }

    @Test
    void anImportThatLeavesAnyOutFailsAndKeepsTheRest() throws IOException {
        ManagedGateway from = gateway();
        ManagedGateway to = kept(
                ManagedGateway.forwarding(folder.resolve("other"), POLICY.replace("dst_port: 25", "dst_port: 443")));
        String file = folder.resolve("lan.connections").toString();
        from.ask("export", "lan", file);
        assertThat(lines(to.ask("import", "lan", file))).containsExactly("restored 0 connections");
        from.send("lan", REQUEST);
        from.send("lan", SYN);
        from.ask("export", "lan", file);

        assertRefused(to.ask("import", "lan", file), 1, "restored 1 connection; left out 1 denied by the policy");
        assertThat(to.engine.counters().connectionsOpen()).isOne();
        assertRefused(to.ask("import", "lan", file), 1, "restored 0 connections");
    }

    @Test
    @Tag("slow")
    void stalledImportsHoldUpNoOtherCommand() throws Exception {
        ManagedGateway gateway = gateway();
        gateway.send("lan", REQUEST);
        var silence = new CompletableFuture<Integer>();
        var reading = new CountDownLatch(2);
        var stalled = new InputStream() {
            @Override
            public int read() {
                reading.countDown();
                return silence.join();
            }

            @Override
            public int read(byte[] bytes, int offset, int length) {
                return read();
            }
        };
        Supplier<Integer> importing = () -> Main.run(
                new Console(stalled, OutputStream.nullOutputStream(), OutputStream.nullOutputStream(), false),
                gateway.withControl("import", "lan", "-"));
        var imports = Stream.generate(() -> CompletableFuture.supplyAsync(importing, job -> new Thread(job).start()))
                .limit(2)
                .toList();
        try {
            reading.await();
            ManagedGateway.await(
                    "both to have their places",
                    () -> Thread.getAllStackTraces().values().stream()
                                    .filter(stack -> Arrays.toString(stack).contains("importPort"))
                                    .count()
                            == 2);

            assertThat(lines(gateway.ask("connections"))).hasSize(2);
            assertThat(gateway.ask("service", "grow", "5000").status()).isZero();
            assertThat(gateway.ask("export", "lan", "-").err()).contains("exported 1 connection");
        } finally {
            silence.complete(-1);
        }
        assertThat(imports).map(CompletableFuture::join).containsExactly(1, 1);
    }

    @Test
    void aRefusedExportLeavesItsFileAlone() throws IOException {
        String file = file("earlier", "precious");

        assertRefused(gateway().ask("export", "wan", file), 2, "is the uplink");
        assertThat(Path.of(file)).hasContent("precious");
    }
}
