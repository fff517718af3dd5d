package io.millrace.cli.live;

import static io.millrace.cli.live.Applications.CURL_REFUSED;
import static io.millrace.cli.live.WebServer.DENIED_PORT;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The unit in deploy/, unchanged, under a real systemd. */
@Live(tools = {"curl", "systemctl", "systemd-analyze", "nsenter", "setpriv"})
@Tag("slow")
class SystemdTest {
    private static final String POLICY = "/etc/millrace/policy.yaml";
    private static final String PORTS = "--max-connections 4096 --port lan=xdp:lan0 --port wan=packet:wan0";

    @Test
    void aTransferOutlivesReloadsUpgradesAndACrashOfTheService() throws IOException {
        try (var home = new Home();
                var systemd = new Systemd(home.lab, home.gateway)) {
            systemd.write(POLICY, Files.readString(home.policy));
            systemd.setFlags(PORTS);
            systemd.run("systemctl start millrace");
            home.server.await("listening");
            var transfer = new Transfer(home.client, home.server);
            transfer.advance();
            assertThat(home.gateway.run("ip link show lan0")).contains("prog/xdp");
            assertThat(systemd.run("/opt/millrace/millrace connections")).contains(":" + Transfer.CLIENT_PORT);

            reloadsInPlace(home, systemd);
            transfer.advance();
            upgrades(systemd);
            transfer.advance();
            restartsAfterACrash(systemd);
            transfer.advance();
            transfer.finishWithTheRightDigest();

            systemd.run("systemctl stop millrace");
            assertThat(systemd.show("Result")).isEqualTo("success");
            assertThat(systemd.journal())
                    .containsOnlyOnce("stopped: saved")
                    .containsOnlyOnce("reloaded " + POLICY)
                    .doesNotContainPattern("Z millrace: ");
        }
    }

    @Test
    void theUnitIsSoundAndItsSandboxAllowsATapDeviceMetricsLogsAndAPair() throws IOException {
        try (var home = new Home();
                var systemd = new Systemd(home.lab, home.gateway)) {
            assertThat(systemd.run("systemd-analyze verify /etc/systemd/system/millrace.service 2>&1"))
                    .isEmpty();
            systemd.run("systemd-analyze security --offline=true --threshold=30 /etc/systemd/system/millrace.service");

            systemd.write(POLICY, Files.readString(home.policy));
            systemd.setFlags(PORTS.replace("xdp:lan0", "tap:tap0")
                    + " --metrics 9464 --connections /var/log/millrace/c --standby"
                    + " --sync-listen 127.0.0.1:7400 --sync-peer 127.0.0.1:7401 --sync-key /etc/millrace/sync.key");
            systemd.write("/etc/millrace/sync.key", "0123456789abcdef".repeat(2));
            systemd.run("chgrp millrace /etc/millrace/sync.key && chmod 640 /etc/millrace/sync.key");
            systemd.run("systemctl start millrace");
            assertThat(systemd.run("/opt/millrace/millrace promote")).isEqualTo("active");
            // The sandbox refuses nothing that the sync needs, so its one complaint is of the absent peer.
            assertThat(systemd.journal().lines())
                    .filteredOn(line -> line.contains("sync: "))
                    .singleElement()
                    .asString()
                    .contains("the peer has not answered");

            assertThat(home.gateway.run("ip link")).contains("tap0");
            assertThat(home.gateway.run("curl --silent --noproxy * http://127.0.0.1:9464/metrics"))
                    .contains("millrace_policy_last_reload_successful 1.0");
        }
    }

    private static void reloadsInPlace(Home home, Systemd systemd) throws IOException {
        String pid = systemd.show("MainPID");
        systemd.write(POLICY, "uplink: wan\nports: {lan: {layers: [alc: {}]}}\n");
        assertThat(systemd.start("systemctl reload millrace").exitStatus()).isEqualTo(1);
        assertThat(systemd.show("StatusText")).contains("policy.yaml:2: unknown layer");

        systemd.write(POLICY, Files.readString(home.rejectPort(DENIED_PORT)));
        systemd.run("systemctl reload millrace");
        assertThat(home.fetchFrom(DENIED_PORT)).isEqualTo(CURL_REFUSED);
        assertThat(systemd.show("MainPID")).isEqualTo(pid);
    }

    private static void upgrades(Systemd systemd) throws IOException {
        String first = systemd.show("MainPID");
        systemd.setFlags(PORTS.replace("lan0", "absent0"));
        Child refused = systemd.start("systemctl reload millrace");
        assertThat(refused.exitStatus()).isEqualTo(1);
        assertThat(systemd.show("MainPID")).isEqualTo(first);

        systemd.setFlags(PORTS + " --workers 2");
        systemd.run("systemctl reload millrace");
        String second = systemd.show("MainPID");
        assertThat(second).isNotEqualTo(first);

        systemd.run("cp -a /opt/millrace-1 /opt/millrace-2 && ln -sfn millrace-2 /opt/millrace");
        systemd.run("systemctl reload millrace");
        String third = systemd.show("MainPID");
        assertThat(systemd.run("cat /proc/" + third + "/cmdline")).contains("/opt/millrace-2/lib");
        assertThat(systemd.run("/opt/millrace/millrace stat")).startsWith("Process " + third + ",");
        assertThat(systemd.show("SubState")).isEqualTo("running");
        assertThat(systemd.show("NRestarts")).isEqualTo("0");
        assertThat(systemd.journal().lines())
                .filteredOn(line -> line.startsWith("took over"))
                .hasSize(2);
    }

    private static void restartsAfterACrash(Systemd systemd) {
        systemd.run("kill -9 " + systemd.show("MainPID"));
        Patience.until(
                () -> systemd.show("NRestarts").equals("1")
                        && systemd.show("SubState").equals("running"),
                () -> "a restart: " + systemd.journal());
    }
}
