package io.millrace.cli.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Namespace;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One DPDK application is the hosts on both sides of a NAT, so that it can answer its own packets. */
@Live(tools = {"dpdk-testpmd", "gcc", "pkg-config", "stdbuf"})
@Tag("slow")
class DpdkTest {
    private static final String EAL = "--no-huge -m 512 --single-file-segments --no-pci --no-shconf --no-telemetry";
    private static final String POLICY = """
            uplink: wan
            ports:
              lan:
                layers:
                  - acl: {in: [{deny: {}}]}
                  - snat: {pool: 203.0.113.1, ports: 20000-29999}
            """;
    private static final Pattern SETTLED = Pattern.compile("on (fast|fallback): lost (\\d+), NAT ports changed (\\d+)");

    private final Lab lab = new Lab();
    private final Namespace host = Millrace.silenced(lab.namespace("host"));
    private final Millrace millrace = new Millrace(lab, host);
    private final Path lan = lab.path("lan.sock");
    private final Path wan = lab.path("wan.sock");

    @AfterEach
    void removeTheNetwork() {
        lab.close();
    }

    @ParameterizedTest
    @CsvSource({"vhost-user, 1", "vhost-user, 2", "vhost-user-client, 2"})
    void testpmdExchangesPacketsThroughAPolicyAndAcrossAnUpgrade(String kind, int queues) {
        String options = "--workers %d --port lan=%s:%s --port wan=%2$s:%s --state %s"
                .formatted(queues, kind, lan, wan, lab.path("state"));
        Child old = run(options);
        String device =
                "--vdev net_virtio_user%d,path=%s,queues=" + queues + (kind.endsWith("client") ? ",server=1" : "");
        // Each port sends a burst on each queue, and then answers whatever it receives.
        Child testpmd = startDpdk(
                "stdbuf -oL dpdk-testpmd",
                "%s %s -- --total-num-mbufs 8192 --rxq %d --txq %3$d --forward-mode 5tswap --port-topology loop"
                                .formatted(device.formatted(0, lan), device.formatted(1, wan), queues)
                        + " --tx-first --stats-period 60");
        awaitPackets(testpmd);
        assertThat(millrace.start("stat").succeed()).containsPattern("denied +\\w+ +" + 32 * queues + " ");

        run(options);
        old.succeed();
        awaitPackets(testpmd); // nothing replaces a packet that the upgrade loses

        assertThat(millrace.start("connections").succeed()).contains("198.18.0.1:9", "203.0.113.1:2");
        String report = testpmd.signal("INT").succeed();
        for (int queue = 0; queues > 1 && queue < queues; queue++) {
            assertThat(report)
                    .containsPattern("RX Port= 0/Queue= " + queue + ".*\\s+RX-packets: [1-9]\\d{2}")
                    .containsPattern("RX Port= 1/Queue= " + queue + ".*\\s+RX-packets: [1-9]\\d{2}");
        }
    }

    /** AccelNet's servicing: the host takes the fast device away and gives it back, and the application carries on. */
    @Test
    void anApplicationOnTheFailSafeDriverKeepsItsNatPortsWhileItsFastDeviceIsRevoked() throws IOException {
        Path application = compile("servicing.c");
        host.cable("lan0", host, "guest0");
        Child gateway =
                run("--port lan=failsafe:vhost-user:%s,packet:lan0 --port wan=vhost-user:%s".formatted(lan, wan));
        // DPDK 22.11's driver is safe against a removal only if one of its devices was missing when it started. And a
        // removal stops port 0 as well, so net_null takes that number.
        Files.setPosixFilePermissions(lan, PosixFilePermissions.fromString("---------"));
        gateway.await("revoked");
        Child guest = startDpdk(
                application.toString(),
                ("--vdev net_null --vdev net_virtio_user_far,path=%s,queue_size=4096 --vdev net_failsafe,hotplug_poll=200,"
                                + "dev(net_virtio_user_fast,path=%s,mac=02:00:00:00:00:05,queue_size=4096),"
                                + "dev(net_af_packet,iface=guest0,framecnt=4096)")
                        .formatted(wan, lan));
        awaitSettled(guest, 1);

        for (int change = 1; change <= 7; change++) {
            boolean returned = change % 2 == 1;
            Files.setPosixFilePermissions(lan, PosixFilePermissions.fromString(returned ? "rw-------" : "---------"));
            MatchResult settled = awaitSettled(guest, change + 1);
            System.out.printf("fast device %s: %s packets lost%n", returned ? "returned" : "revoked", settled.group(2));
            assertThat(settled.group(1)).isEqualTo(returned ? "fast" : "fallback");
            assertThat(settled.group(3)).as("NAT ports that changed").isEqualTo("0");
        }
        assertThat(LinkMetrics.read(millrace).of("link_failovers", "lan")).isEqualTo(3);
    }

    private Child run(String options) {
        return millrace.run(options, "--policy", lab.write("policy.yaml", POLICY))
                .await("ready");
    }

    private Child startDpdk(String program, String arguments) {
        return host.start("env RUNTIME_DIRECTORY=%s %s --lcores (0,1)@(0-%d) %s %s"
                .formatted(lab.path(""), program, Runtime.getRuntime().availableProcessors() - 1, EAL, arguments));
    }

    /** Far more than were put in, so they must be going round. */
    private void awaitPackets(Child testpmd) {
        Patience.until(
                () -> LinkMetrics.read(millrace).of("link_tx_packets", "lan") > 10_000 || !testpmd.isAlive(),
                () -> "replies for " + testpmd);
        assertThat(testpmd.isAlive()).as("still running: %s", testpmd).isTrue();
    }

    private static MatchResult awaitSettled(Child guest, int times) {
        Patience.until(
                () -> settlings(guest).size() >= times || !guest.isAlive(), () -> "a change of device by " + guest);
        assertThat(settlings(guest)).as("%s", guest).hasSize(times);
        return settlings(guest).get(times - 1);
    }

    private static List<MatchResult> settlings(Child guest) {
        return SETTLED.matcher(guest.out()).results().toList();
    }

    private Path compile(String resource) throws IOException {
        Path program = lab.path("application");
        try (InputStream source = getClass().getResourceAsStream(resource)) {
            Files.copy(source, lab.path(resource));
        }
        host.run(
                "sh -c",
                "gcc -O2 -rdynamic $(pkg-config --cflags libdpdk) %s -o %s $(pkg-config --libs libdpdk)"
                        .formatted(lab.path(resource), program));
        return program;
    }
}
