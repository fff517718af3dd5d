package io.millrace.ports.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.ports.LivePort;
import io.millrace.ports.PortCounter;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Live;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Live
@Tag("slow")
@Timeout(120)
class TunDeviceTest {
    private final Testbed testbed = new Testbed();

    @AfterEach
    void dismantle() {
        testbed.close();
    }

    @Test
    void aDeviceThatWeMadeIsUpAndGoesWithThePort() throws Exception {
        try (TestPort tun = testbed.open(testbed.near, "tun:t0", 2)) {
            assertThat(tun.port().isUp()).isTrue();
            assertThat(tun.port().mac()).isZero();
            assertTheHostAnswers(tun);
        }
        assertThat(testbed.near.run("ip link")).doesNotContain("t0:");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "vnet_hdr", "multi_queue", "multi_queue vnet_hdr"})
    void aDeviceThatExistsKeepsItsFlags(String flags) throws Exception {
        testbed.near.ip("tuntap add t0 mode tun " + flags);
        String before = testbed.near.run("ip tuntap list");
        try (TestPort tun = testbed.open(testbed.near, "tun:t0", 1)) {
            assertThat(testbed.events).containsExactly("tun:t0: down: t0 is down");
            testbed.near.ip("link set t0 up");
            assertTheHostAnswers(tun);
        }
        assertThat(testbed.near.run("ip tuntap list")).isEqualTo(before);
    }

    @Test
    void aDeletedDeviceIsAwaited() throws Exception {
        TestPort tun = testbed.open(testbed.near, "tun:t0", 1);
        testbed.near.ip("link delete t0");
        tun.await(
                port -> testbed.events.stream().anyMatch(line -> line.contains("was deleted; run: ip tuntap add t0")));
        assertThat(tun.port().isUp()).isFalse();
        testbed.near.ip("tuntap add t0 mode tun multi_queue vnet_hdr\nlink set t0 up");
        assertTheHostAnswers(tun);
    }

    @ParameterizedTest
    @ValueSource(strings = {"tun", "tap"})
    void whatAFullDeviceDropsIsCountedFromTheOpening(String kind) throws Exception {
        testbed.near.ip("""
                tuntap add t0 mode %s
                link set t0 txqueuelen 10 up
                address add 10.0.0.9/24 dev t0
                neighbour add 10.0.0.1 lladdr 02:00:00:00:00:01 dev t0""".formatted(kind));
        testbed.near.run("tc qdisc replace dev t0 root noqueue");
        for (int opening = 0; opening < 2; opening++) {
            TestPort device = testbed.open(testbed.near, kind + ":t0", 1);
            device.await(port -> testbed.near.run("ip link show t0").contains("state UP"));
            try (DatagramSocket socket = InNamespace.call(testbed.near, DatagramSocket::new)) {
                for (int i = 0; i < 100; i++) {
                    socket.send(new DatagramPacket(new byte[1], 1, new InetSocketAddress("10.0.0.1", 53)));
                }
            }
            int received = device.drain().size();
            device.close();

            assertThat(device.count(PortCounter.RX_KERNEL_DROPS)).isPositive().isEqualTo(100 - received);
        }
    }

    private void assertTheHostAnswers(TestPort tun) {
        testbed.near.ip("address add 10.0.0.9/24 dev t0");
        tun.await(LivePort::isUp);
        tun.send(Frame.ping("10.0.0.1:7", "10.0.0.9").payload("echo").ipBytes());
        Dissection reply = Dissection.ofIp(tun.receive(1).get(0));
        assertThat(reply.icmpType()).isZero();
        assertThat(reply.payload()).asString().isEqualTo("echo");
    }
}
