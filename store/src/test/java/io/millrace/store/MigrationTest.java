package io.millrace.store;

import static io.millrace.store.Gateway.POOL;
import static io.millrace.store.Gateway.SERVER;
import static io.millrace.store.Gateway.client;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.Engine;
import io.millrace.policy.Snat;
import io.millrace.store.Restoration.Reason;
import io.millrace.testkit.Frame;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MigrationTest {
    @Test
    void onePortsConnectionsMoveToAnEngineWithAnotherKeyAndClock() throws IOException {
        try (var source = SampleConnections.populated(SampleConnections.engine().seed(1));
                var target = new Gateway(SampleConnections.engine().seed(2))) {
            target.now = -42;

            assertThat(importLan(target, exportLan(source)))
                    .isEqualTo(new Restoration(SampleConnections.ON_LAN, Map.of()));
            assertThat(target.connections())
                    .isEqualTo(source.connections().stream()
                            .filter(line -> line.startsWith("lan "))
                            .toList());
            SampleConnections.assertLanAnswers(target);
            SampleConnections.assertAllAnswer(source);
        }
    }

    @Test
    void thePortAndTheUplinkMayHaveEachOthersNames() throws IOException {
        try (var source = new Gateway(
                        Engine.builder().maxConnections(8).uplink("wan").port("lan"));
                var target = new Gateway(
                        Engine.builder().maxConnections(8).uplink("lan").port("wan"))) {
            source.call(client(1));
            source.answer(client(2));
            var in = new ByteArrayInputStream(exportLan(source));
            Migration.importPort(target.engine, target.engine.port("wan"), in, target.now);
            target.send("lan", Frame.udp(SERVER, client(1)));
            target.send("wan", Frame.udp(client(2), SERVER));

            assertThat(target.connections()).hasSize(2).allMatch(line -> line.contains("packets 1+1"));
        }
    }

    @Test
    void idleTimeRunsOnFromTheExport() throws IOException {
        try (var source = Gateway.nat();
                var target = Gateway.nat().after(ofSeconds(9999))) {
            String early = source.call(client(1));
            String late = source.after(ofSeconds(100)).call(client(2));
            importLan(target, exportLan(source));

            assertThat(target.after(ofSeconds(21)).answer(early)).isEqualTo("NO_CONNECTION");
            assertThat(target.answer(late)).isEqualTo(client(2));
        }
    }

    @Test
    void windowsAreEnforcedOnlyIfThePortWasPaused() throws IOException {
        try (var source = Gateway.nat();
                var afterTraffic = Gateway.nat();
                var afterPause = Gateway.nat()) {
            String outside = source.handshake(client(1));
            var paused = new ByteArrayOutputStream();
            assertThat(Migration.exportPausedPort(source.engine, source.engine.port("lan"), paused, source.now))
                    .isOne();
            importLan(afterPause, paused.toByteArray());
            importLan(afterTraffic, exportLan(source));

            assertThat(afterPause.answer(outside, 1_000_000)).isEqualTo("OUT_OF_WINDOW");
            assertThat(afterTraffic.answer(outside, 1_000_000)).isEqualTo(client(1));
        }
    }

    @Test
    void theTargetsOwnConnectionsKeepTheirPorts() throws IOException {
        try (var source = Gateway.nat();
                var target = Gateway.nat()) {
            source.call(client(1));
            String outside = target.call(client(2));

            assertThat(importLan(target, exportLan(source)).refused()).isEqualTo(Map.of(Reason.NAT_PORT_TAKEN, 1L));
            assertThat(target.answer(outside)).isEqualTo(client(2));
        }
    }

    @Test
    void everyCutAndEveryChangedByteIsRefused() throws IOException {
        try (var source = Gateway.nat();
                var target = Gateway.nat()) {
            source.handshake(client(1));
            byte[] stream = exportLan(source);
            for (int at = 0; at < stream.length; at++) {
                assertRefused(target, Arrays.copyOf(stream, at), at == 0 ? "is empty" : "is cut short");
                byte[] changed = stream.clone();
                changed[at] ^= 0x10;
                assertRefused(
                        target, changed, at < 8 ? "is not in Millrace's format" : at < 12 ? "has format" : "is c");
            }
        }
    }

    @Test
    void aLongStreamThatIsCutImportsNothingAndAWholeOneIsNotOverread() throws IOException {
        try (var source = new Gateway(Gateway.nat(Snat.to(POOL), 1000));
                var target = Gateway.nat()) {
            IntStream.range(0, 1000).forEach(i -> source.call(client(i)));
            byte[] stream = exportLan(source);
            assertRefused(target, Arrays.copyOf(stream, stream.length - 1), "is cut short");

            var in = new ByteArrayInputStream(Arrays.copyOf(stream, stream.length + 5));
            Migration.importPort(target.engine, target.engine.port("lan"), in, target.now);
            assertThat(target.connections()).isEqualTo(source.connections());
            assertThat(in.available()).isEqualTo(5);
        }
    }

    @Test
    void theUplinkAndAnotherEnginesPortAreRefused() {
        try (var one = Gateway.nat();
                var other = Gateway.nat()) {
            var out = OutputStream.nullOutputStream();
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> Migration.exportPort(one.engine, one.engine.port("wan"), out, 0))
                    .withMessageContaining("uplink");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> Migration.exportPort(one.engine, other.engine.port("lan"), out, 0))
                    .withMessageContaining("not one of this engine's");
        }
    }

    static byte[] exportLan(Gateway source) throws IOException {
        var out = new ByteArrayOutputStream();
        Migration.exportPort(source.engine, source.engine.port("lan"), out, source.now);
        return out.toByteArray();
    }

    static Restoration importLan(Gateway target, byte[] stream) throws IOException {
        var in = new ByteArrayInputStream(stream);
        return Migration.importPort(target.engine, target.engine.port("lan"), in, target.now);
    }

    private static void assertRefused(Gateway target, byte[] stream, String cause) {
        assertThatThrownBy(() -> importLan(target, stream))
                .isInstanceOf(StateException.class)
                .hasMessageStartingWith("the migration stream " + cause);
        assertThat(target.open()).isZero();
    }
}
