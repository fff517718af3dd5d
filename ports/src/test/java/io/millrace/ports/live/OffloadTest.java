package io.millrace.ports.live;

import static io.millrace.ports.PortCounter.RX_BAD_OFFLOAD;
import static io.millrace.ports.PortCounter.RX_CHECKSUMMED;
import static io.millrace.ports.PortCounter.RX_SEGMENTED;
import static io.millrace.ports.PortCounter.TX_COALESCED;
import static io.millrace.ports.PortCounter.TX_TOO_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.ports.LivePort;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Namespace;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The kernel's TCP, with its offloads on, between two hosts that only a pair of ports joins. */
@Live(tools = "ethtool")
@Tag("slow")
@Timeout(120)
class OffloadTest {
    private static final int PATIENCE_MILLIS = 60_000;

    private final Testbed testbed = new Testbed();
    private final Namespace sender = testbed.lab.namespace("sender");
    private final Namespace receiver = testbed.lab.namespace("receiver");

    @AfterEach
    void dismantle() {
        testbed.close();
    }

    @ParameterizedTest
    @CsvSource({"packet, 10.0.0.9", "packet, fd00::9", "tap, 10.0.0.9", "tun, fd00::9", "xdp, 10.0.0.9"})
    void aTransferIsCutAndJoinedAgainWithoutAllocating(String kind, String address) throws Exception {
        TestPort in = attach(kind, sender, 5);
        TestPort out = attach(kind, receiver, 9);
        try (var repeater = new Repeater(in.port(), out.port())) {
            transfer(address);
            long before = repeater.allocatedBytes();
            transfer(address);
            assertThat(repeater.allocatedBytes() - before)
                    .as("for 5,000 packets")
                    .isLessThan(4096);
        }
        // With XDP on one end of a veth, the kernel stops segmentation offload on the other.
        assertThat(in.count(kind.equals("xdp") ? RX_CHECKSUMMED : RX_SEGMENTED)).isPositive();
        assertThat(out.count(TX_COALESCED)).isPositive();
        assertThat(in.count(RX_BAD_OFFLOAD) + out.count(TX_TOO_LONG)).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"10.0.0.9", "fd00::9"})
    void theKernelCanCutWhatWeHaveJoined(String address) throws Exception {
        TestPort in = attach("packet", sender, 5);
        TestPort out = attach("packet", receiver, 9);
        testbed.near.run("ethtool -K eth9 tx off"); // so the receiver verifies every checksum
        repeatATransfer(in, out, address);
        assertThat(out.count(TX_COALESCED)).isPositive();
    }

    @ParameterizedTest
    @CsvSource({"packet, 4789 udpcsum", "packet, 4789 noudpcsum", "packet, 8472 udpcsum", "xdp, 4789 udpcsum"})
    void offloadsInsideTheKernelsVxlanAreFinished(String kind, String settings) throws Exception {
        TestPort in = attach(kind, sender, 5);
        TestPort out = attach(kind, receiver, 9);
        String tunnel = """
                link add overlay up type vxlan id 1 dev eth%1$d remote 10.0.0.%2$d dstport %3$s
                address add 10.1.0.%1$d/24 dev overlay
                """;
        sender.ip(tunnel.formatted(5, 9, settings));
        receiver.ip(tunnel.formatted(9, 5, settings));
        repeatATransfer(in, out, "10.1.0.9");
        assertThat(in.count(kind.equals("xdp") ? RX_CHECKSUMMED : RX_SEGMENTED)).isPositive();
        assertThat(in.count(RX_BAD_OFFLOAD) + out.count(TX_TOO_LONG)).isZero();
    }

    private TestPort attach(String kind, Namespace host, int number) throws Exception {
        String name = "eth" + number;
        boolean veth = kind.equals("packet") || kind.equals("xdp");
        if (veth) {
            testbed.near.cable(name, host, name);
        }
        TestPort tested = testbed.open(testbed.near, kind + ":" + name, 1);
        if (!veth) {
            testbed.near.ip("link set " + name + " netns " + host.name());
        }
        host.ip("""
                link set eth%1$d up
                address add 10.0.0.%1$d/24 dev eth%1$d
                address add fd00::%1$d/64 dev eth%1$d nodad
                """.formatted(number));
        tested.await(LivePort::isUp);
        return tested;
    }

    @SuppressWarnings("try")
    private void repeatATransfer(TestPort in, TestPort out, String address) throws Exception {
        try (var repeater = new Repeater(in.port(), out.port())) {
            transfer(address);
        }
    }

    private void transfer(String address) throws Exception {
        byte[] data = new byte[8 << 20];
        new Random(4).nextBytes(data);
        try (ServerSocket server = InNamespace.call(receiver, () -> new ServerSocket(0));
                Socket client = InNamespace.call(sender, () -> connect(address, server.getLocalPort()));
                Socket accepted = server.accept()) {
            accepted.setSoTimeout(PATIENCE_MILLIS);
            var written = CompletableFuture.runAsync(() -> write(client, data));
            assertThat(Arrays.mismatch(accepted.getInputStream().readNBytes(data.length), data))
                    .isEqualTo(-1);
            written.get();
        }
        assertThat(receiver.run("nstat -asz TcpInCsumErrors UdpInCsumErrors")).doesNotContainPattern("Errors +[1-9]");
    }

    private static Socket connect(String address, int port) throws IOException {
        var socket = new Socket();
        socket.connect(new InetSocketAddress(address, port), PATIENCE_MILLIS);
        return socket;
    }

    private static void write(Socket socket, byte[] data) {
        try {
            socket.getOutputStream().write(data);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
