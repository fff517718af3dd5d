package io.millrace.cli.live;

import static io.millrace.cli.live.Applications.CURL_REFUSED;
import static io.millrace.cli.live.WebServer.DENIED_PORT;
import static io.millrace.cli.live.WebServer.REJECTED_PORT;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One TCP transfer through the NAT outlives each thing that is done to the gateway, and has the right digest. */
@Live(tools = "curl")
@Tag("slow")
class ContinuityTest {
    private final Home home = new Home();
    private final Path state = home.lab.path("state");

    @AfterEach
    void removeTheNetwork() {
        home.close();
    }

    @Test
    void aTransferOutlivesAReloadAndARefusedOne() throws IOException {
        Child process = home.open("--workers 2 --port lan=xdp:lan0 --port wan=packet:wan0");
        Transfer transfer = startTransfer();
        assertThat(home.fetchFrom(REJECTED_PORT)).isEqualTo(CURL_REFUSED);
        assertThat(home.fetchFrom(DENIED_PORT)).isZero();

        home.rejectPort(DENIED_PORT);
        process.signal("HUP").await("reloaded");
        transfer.advance();
        assertThat(home.fetchFrom(REJECTED_PORT)).isZero();
        assertThat(home.fetchFrom(DENIED_PORT)).isEqualTo(CURL_REFUSED);

        home.lab.write("policy.yaml", "uplink: wan\nports: {lan: {layers: [alc: {}]}}\n");
        process.signal("HUP").await("policy.yaml:2");
        transfer.advance();
        assertThat(home.fetchFrom(DENIED_PORT)).isEqualTo(CURL_REFUSED);

        transfer.finishWithTheRightDigest();
    }

    @Test
    void aTransferOutlivesTheFastPortsRemovalAndReturn() throws IOException {
        home.internet.plug(home.gateway, "fast0");
        home.open("--workers 2 --port lan=packet:lan0 --port wan=failsafe:xdp:fast0,packet:wan0");
        Transfer transfer = startTransfer();

        for (int round = 0; round < 2; round++) {
            awaitOn("fast0", transfer);
            assertThat(home.gateway.run("ip link show fast0")).contains("prog/xdp");
            long plain = home.internet.bytesSentTo("wan0");
            transfer.advance();
            assertThat(home.internet.bytesSentTo("wan0") - plain).isLessThan(Transfer.STRIDE_BYTES / 8);

            home.gateway.ip("link delete fast0");
            awaitOn("wan0", transfer);
            home.internet.plug(home.gateway, "fast0");
        }
        awaitOn("fast0", transfer);

        transfer.finishWithTheRightDigest();
    }

    @ParameterizedTest
    @ValueSource(strings = {"lan=xdp:lan0 --port wan=xdp:wan0", "lan=tap:tap0 --port wan=packet:wan0"})
    void aTransferOutlivesAnUpgrade(String ports) throws IOException {
        String options = "--workers 2 --port " + ports + " --state";
        Child old = home.open(options, state);
        if (ports.contains("tap")) { // a successor finds the device by name, so it stays here, bridged to the client
            home.gateway.ip("link add br0 up type bridge\nlink set lan0 master br0\nlink set tap0 up master br0");
        }
        Transfer transfer = startTransfer();

        home.rejectPort(DENIED_PORT);
        Child successor = home.open(options, state);
        old.succeed();
        transfer.advance();

        assertThat(home.fetchFrom(REJECTED_PORT)).as("under the new policy").isZero();
        if (ports.contains("xdp")) {
            Patience.until(
                    () -> home.gateway.run("ip link show wan0").contains("prog/xdp"),
                    () -> "the XDP program of " + successor);
            transfer.advance();
        }
        assertThat(home.millrace.start("connections").succeed()).contains(Home.CLIENT + ":" + Transfer.CLIENT_PORT);
        transfer.finishWithTheRightDigest();
    }

    @Test
    void aTransferOutlivesAFailedUpgradeAndThenAStopAndAStart() throws IOException {
        String options = "--port lan=packet:lan0 --port wan=xdp:wan0 --state";
        Child first = home.open(options, state);
        Transfer transfer = startTransfer();

        Child failed = home.start(options.replace("lan0", "absent0"), state);
        assertThat(failed.exitStatus()).isEqualTo(1);
        assertThat(failed.err()).contains("absent0").hasLineCount(1);
        transfer.advance();

        first.signal("TERM").succeed();
        home.open(options, state);
        transfer.advance();

        transfer.finishWithTheRightDigest();
    }

    @Test
    void aTransferOutlivesEachLinkGoingDownAndUp() throws IOException {
        home.open("--port lan=xdp:lan0 --port wan=packet:wan0");
        Transfer transfer = startTransfer();

        for (String device : new String[] {"lan0", "wan0"}) {
            home.gateway.ip("link set " + device + " down");
            assertThat(home.client.knock(Internet.SERVER_V4, WebServer.PORT)).isNotZero();
            home.gateway.ip("link set " + device + " up");
            transfer.advance();
        }

        transfer.finishWithTheRightDigest();
    }

    private Transfer startTransfer() {
        var transfer = new Transfer(home.client, home.server);
        transfer.advance();
        assertThat(transfer.asTheServerSeesIt().client()).isEqualTo(Addresses.of(Home.POOL));
        return transfer;
    }

    /** Waits until the switch has sent a stride of the transfer to this interface of the gateway. */
    private void awaitOn(String device, Transfer transfer) {
        long goal = home.internet.bytesSentTo(device) + Transfer.STRIDE_BYTES;
        Patience.until(
                () -> {
                    transfer.advance();
                    return home.internet.bytesSentTo(device) >= goal;
                },
                () -> "the transfer to move to " + device);
    }
}
