package io.millrace.cli;

import static io.millrace.testkit.Ipfix.END_REASON;
import static io.millrace.testkit.Ipfix.NAT_EVENT;
import static io.millrace.testkit.Ipfix.PACKETS;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import io.millrace.testkit.Ipfix;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** {@code run} with all of its exports at once. Their rounds are an hour apart. */
class ExportsTest extends ManagementRig {
    private static final Frame NEIGHBOUR = Frame.udp("10.0.0.6:40000", SERVER);

    private ManagedGateway gateway;

    @BeforeEach
    void standBy() throws IOException {
        gateway = kept(new ManagedGateway(
                control(),
                lan("snat: {pool: 203.0.113.1, block: 64}"),
                "--connections=" + folder.resolve("connections"),
                "--connections-every=1h",
                "--blocks=" + folder.resolve("blocks"),
                "--ipfix=" + folder.resolve("ipfix"),
                "--ipfix-every=1h"));
    }

    @Test
    void allOfThemReportAConnectionThatExpiresAndOneThatTheStopEnds() throws IOException {
        gateway.management.forwarding();
        gateway.send("lan", REQUEST);
        gateway.pass(1000);
        gateway.expire();
        gateway.send("lan", NEIGHBOUR);
        assertThat(gateway.ask("stat", "--all").out())
                .contains("ipfix_records_sent", "block_events_lost", "connection_ends_lost");
        gateway.close();

        assertThat(logged("connections", "/ended")).containsExactly("expired", "shutdown");
        assertThat(logged("blocks", "/event")).containsExactly("taken", "freed", "taken");
        assertThat(exported(NAT_EVENT)).containsExactlyInAnyOrder(16L, 4L, 5L, 17L, 16L, 4L, 5L);
        assertThat(exported(END_REASON)).containsExactly(1L, 4L);
        assertThat(gateway.log).isEmpty();
    }

    @Test
    void aHandoverExportsTheLastCountsAndEndsNothing() throws IOException {
        gateway.management.keepingState();
        gateway.management.forwarding();
        gateway.send("lan", REQUEST);
        gateway.management.handedOver();
        gateway.pass(1000);
        gateway.close();

        assertThat(exported(NAT_EVENT)).containsExactlyInAnyOrder(16L, 4L);
        assertThat(exported(END_REASON)).containsExactly(2L);
        assertThat(logged("blocks", "/event")).containsExactly("taken");
    }

    @Test
    void aProcessThatIsNeverActiveReportsNothing() throws IOException {
        gateway.management.setActive(false);
        gateway.management.forwarding();
        gateway.send("lan", REQUEST);
        gateway.pass(1000);
        gateway.expire();
        gateway.send("lan", NEIGHBOUR);
        gateway.close();

        assertThat(List.of("connections", "blocks", "ipfix"))
                .allSatisfy(name -> assertThat(folder.resolve(name)).isEmptyFile());
    }

    @Test
    void eachActiveSpellReportsOnlyItsOwnPacketsAndHasDoneSoWhenItEnds() throws IOException {
        gateway.management.setActive(false);
        gateway.management.forwarding();
        gateway.send("lan", NEIGHBOUR);
        for (int spell = 1; spell <= 3; spell++) {
            gateway.send("lan", REQUEST);
            gateway.pass(1);
            gateway.management.setActive(true);
            gateway.management.setActive(true);
            gateway.send("lan", REQUEST);
            gateway.send("lan", REQUEST);
            gateway.management.setActive(false);

            assertThat(exported(PACKETS)).hasSize(spell).containsOnly(2L);
            assertThat(logged("connections", "/client")).hasSize(spell).containsOnly(HOST);
        }
        gateway.close();

        assertThat(exported(NAT_EVENT))
                .as("the blocks that it took on, once each")
                .containsExactly(16L, 16L);
        assertThat(logged("connections", "/client")).hasSize(3);
        assertThat(logged("blocks", "/event")).containsExactly("taken", "taken");
    }

    @Test
    void whatEndsAfterAPromotionIsReportedThoughItBeganBefore() throws IOException {
        gateway.management.setActive(false);
        gateway.send("lan", REQUEST);
        gateway.management.setActive(true);
        gateway.management.forwarding();
        gateway.pass(1000);
        gateway.expire();
        gateway.close();

        assertThat(logged("connections", "/ended")).containsExactly("expired");
        assertThat(logged("blocks", "/event")).containsExactly("taken", "freed");
        assertThat(exported(NAT_EVENT)).containsExactlyInAnyOrder(16L, 5L, 17L);
        assertThat(exported(PACKETS)).containsExactly(0L);
    }

    private List<String> logged(String name, String key) throws IOException {
        return Files.readAllLines(folder.resolve(name)).stream()
                .map(line -> fields(line).get(key))
                .toList();
    }

    private List<Long> exported(int element) throws IOException {
        return Ipfix.records(Files.readAllBytes(folder.resolve("ipfix"))).stream()
                .filter(record -> record.has(element))
                .map(record -> record.number(element))
                .toList();
    }
}
