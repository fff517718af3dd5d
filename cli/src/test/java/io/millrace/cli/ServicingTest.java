package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ServicingTest extends OperatorRig {
    @Test
    void theFastPathGoesOffAndOn() throws IOException {
        Served gateway = gateway();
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
        Served gateway = gateway();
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
        Served gateway = gateway();

        assertThat(gateway.ask("service", "dump").out())
                .contains("lan")
                .isEqualToIgnoringWhitespace(gateway.engine.dump());
    }

    @Test
    void onlyTheFirstInternalErrorsAreSavedWithADump() throws IOException {
        Served gateway = gateway();
        IntStream.range(0, 100).forEach(n -> gateway.operator.reportError(new IllegalStateException("number " + n)));

        String first = gateway.log.get(0);
        assertThat(Path.of(first.substring(first.indexOf(control().toString()))))
                .content()
                .contains("number 0", "at io.millrace.cli.ServicingTest", gateway.engine.dump());
        assertThat(control().toFile().list((folder, name) -> name.contains("error")))
                .hasSize(4);
        assertThat(gateway.log).hasSize(8);
    }

    @Test
    void aPortsConnectionsMoveToAnotherProcess() throws IOException {
        Served from = gateway();
        Served to = kept(Served.forwarding(folder.resolve("other"), POLICY.replace("lan", "vm7")));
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
        Served from = gateway();
        Served to = kept(Served.forwarding(folder.resolve("other"), POLICY));
        from.send("lan", REQUEST);
        var exported = new ByteArrayOutputStream();
        Run.withStreams(new byte[0], exported, from.withControl("export", "lan", "-"));
        byte[] cut = Arrays.copyOf(exported.toByteArray(), exported.size() - 1);

        assertRefused(Run.withInput(cut, to.withControl("import", "lan", "-")), 1, "cut");
        assertRefused(Run.withInput(new byte[4 << 20], to.withControl("import", "lan", "-")), 1, "standard input");
        assertThat(to.engine.counters().connectionsOpen()).isZero();
    }

    @Test
    void aRefusedExportLeavesItsFileAlone() throws IOException {
        String file = file("earlier", "precious");

        assertRefused(gateway().ask("export", "wan", file), 2, "is the uplink");
        assertThat(Path.of(file)).hasContent("precious");
    }
}
