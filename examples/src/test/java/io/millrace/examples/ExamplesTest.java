package io.millrace.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Dissection;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class ExamplesTest {
    @Test
    void quickstartTranslatesItsPacket() throws Exception {
        List<String> lines = outputOf(Quickstart::main).lines().toList();

        assertThat(lines).hasSize(2).first().isEqualTo("FORWARD to wan");
        Dissection packet = Dissection.of(HexFormat.of().parseHex(lines.get(1)));
        assertThat(packet.source()).isEqualTo("203.0.113.1:40000");
        assertThat(packet.destination()).isEqualTo("198.51.100.7:53");
        assertThat(packet.badChecksums()).isEmpty();
    }

    @Test
    void theGatewayServesOnlySubscribersAndTheirReplies() throws Exception {
        assertThat(outputOf(NatGateway::main)).isEqualToNormalizingNewlines("""
                wan gets protocol 17 203.0.113.1:40000 > 198.51.100.7:53
                wan gets protocol 6 203.0.113.1:50000 > 198.51.100.8:443
                dropped protocol 6 10.0.0.66:50000 > 198.51.100.8:443: rejected
                lan gets protocol 6 198.51.100.8:443 > 10.0.0.66:50000
                lan gets protocol 17 198.51.100.7:53 > 10.0.0.5:40000
                dropped protocol 17 192.0.2.99:53 > 203.0.113.1:40000: no-connection
                expired: 10.0.0.5:40000 as 203.0.113.1:40000, packets out 1, in 1
                1 connection still open
                shutdown: 10.0.0.6:50000 as 203.0.113.1:50000, packets out 1, in 0
                """);
    }

    @Test
    void theBalancerMovesOnlyTheClientsOfABackendThatLeaves() throws Exception {
        assertThat(outputOf(LoadBalancer::main)).isEqualToNormalizingNewlines("""
                1 and 2 serve:  1 2 1 2 2 1
                3 joins:        1 2 1 2 2 1 1 2 2 2 1 3
                1 leaves:       3 2 3 2 2 2 2 2 2 2 2 3
                """);
    }

    @Test
    void theControllerSeesOnlyFirstPackets() throws Exception {
        assertThat(outputOf(Controller::main)).isEqualToNormalizingNewlines("""
                dataplane: PUNT protocol 17 10.0.0.5:40000 > 192.0.2.53:53
                dataplane: PUNT protocol 17 10.0.0.5:40000 > 192.0.2.99:53
                controller: installed; wan gets protocol 17 10.0.0.5:40000 > 198.51.100.7:5353
                controller: no such service as 192.0.2.99:53
                dataplane: FORWARD protocol 17 192.0.2.53:53 > 10.0.0.5:40000
                dataplane: FORWARD protocol 17 10.0.0.5:40000 > 198.51.100.7:5353
                """);
    }

    /** The connections and their packets are those of {@code tshark -z conv,tcp}. */
    @Test
    void theMonitorListsTheSampleCapturesConnections() throws Exception {
        assertThat(outputOf(FlowMonitor::main, "../samples/office.pcap").lines())
                .hasSize(1 + 15)
                .containsSubsequence(
                        "packets IP bytes  state        connection",
                        "     36    14840  closed       10.0.0.5:40778 > 198.51.100.10:80",
                        "     22     8934  closed       [fd00::5]:58062 > [2001:db8:7::10]:80",
                        "      2      100  reset        10.0.0.5:57732 > 198.51.100.30:8080",
                        "     27    14248  closed       192.168.42.5:38792 > 192.168.42.10:80");
    }

    @Test
    void nettysTimerSendsResetsAndExpiresConnections() throws Exception {
        assertThat(outputOf(NettyFirewall::main)).isEqualToNormalizingNewlines("""
                wan gets protocol 17 203.0.113.1:40000 > 198.51.100.7:53
                lan gets protocol 17 198.51.100.7:53 > 10.0.0.5:40000
                lan gets protocol 6 198.51.100.25:25 > 10.0.0.5:50000
                expired: 10.0.0.5:40000
                """);
    }

    @Test
    void aConnectionOutlivesAnUpgradeAndAMigration() throws Exception {
        assertThat(outputOf(Upgrade::main)).isEqualToNormalizingNewlines("""
                old forwards 203.0.113.1:40000 > 198.51.100.7:53
                old stops forwarding
                upgraded restored 1 connection
                upgraded forwards 198.51.100.7:53 > 10.0.0.5:40000
                elsewhere drops: no-connection
                elsewhere restored 1 connection
                elsewhere forwards 198.51.100.7:53 > 10.0.0.5:40000
                """);
    }

    @Test
    void anApplicationsRegistryFollowsTheEngine() throws Exception {
        assertThat(outputOf(OwnRegistry::main).lines()).containsExactly("1 open, 0 denied", "1 open, 1 denied");
    }

    @Test
    void theUserPlaneFollowsAHandoverAndRefusesImpostors() throws Exception {
        assertThat(outputOf(UserPlane::main)).isEqualToNormalizingNewlines("""
                1 asks:             n6 to 198.51.100.7:53
                1 is answered:      n3 to 192.0.2.130:2152, TEID 7001, QFI 9
                2 is called:        n3 to 192.0.2.130:2152, TEID 7002, QFI 5
                2 picks up:         n6 to 198.51.100.9:5060
                1 has moved:        n3 to 192.0.2.131:2152, TEID 8001, QFI 9
                1 asks from there:  n6 to 198.51.100.7:53
                1 exceeds its rate: dropped, metered
                2 poses as 1:       dropped, denied
                no base station:    dropped, unknown-peer
                wrong-source drops: 1
                1 used Totals[packetsOut=2, bytesOut=56, packetsIn=2, bytesIn=56]
                2 used Totals[packetsOut=1, bytesOut=28, packetsIn=1, bytesIn=28]
                """);
    }

    private interface Program {
        void run(String[] args) throws Exception;
    }

    private static String outputOf(Program program, String... args) throws Exception {
        PrintStream console = System.out;
        var output = new ByteArrayOutputStream();
        System.setOut(new PrintStream(output, true, UTF_8));
        try {
            program.run(args);
        } finally {
            System.setOut(console);
        }
        return output.toString(UTF_8);
    }
}
