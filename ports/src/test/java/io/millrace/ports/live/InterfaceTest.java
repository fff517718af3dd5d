package io.millrace.ports.live;

import static io.millrace.ports.PortCounter.LINK_LOSSES;
import static io.millrace.ports.PortCounter.RX_ABANDONED;
import static io.millrace.ports.PortCounter.RX_FILL_EMPTY;
import static io.millrace.ports.PortCounter.RX_KERNEL_DROPS;
import static io.millrace.ports.PortCounter.RX_PACKETS;
import static io.millrace.ports.PortCounter.TX_FULL;
import static io.millrace.ports.PortCounter.TX_LINK_DOWN;
import static io.millrace.ports.PortCounter.TX_PACKETS;
import static io.millrace.ports.PortCounter.TX_TOO_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.ports.LivePort;
import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Patience;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** What happens to a real interface under a port. */
@Live
@Tag("slow")
@Timeout(120)
@ParameterizedClass
@ValueSource(strings = {"packet", "xdp"})
class InterfaceTest {
    private static final Frame UDP = Frame.udp("10.0.0.5:1", "10.0.0.6:2");
    private static final byte[] PACKET = UDP.payload(100).bytes();

    private final Testbed testbed = new Testbed().cable("eth0");
    private final String spec;

    InterfaceTest(String kind) {
        spec = kind + ":eth0";
    }

    @AfterEach
    void dismantle() {
        testbed.close();
    }

    @Test
    void tagsArriveAsTheyWereSent() throws Exception {
        TestPort near = testbed.open(testbed.near, spec, 1);
        byte[][] frames = {
            UDP.vlans(0xa007).bytes(),
            UDP.vlans(0).bytes(),
            UDP.vlans(7, 8).tpid(0x88a8).bytes(),
            UDP.payload(1472).vlans(7).bytes()
        };
        testbed.farEnd("eth0").send(frames);
        assertThat(near.receive(frames.length)).containsExactly(frames);
    }

    @Test
    void whatTheHostSendsIsNotReceived() throws Exception {
        testbed.cable("eth1", 2);
        TestPort near = testbed.open(testbed.near, spec.replace("eth0", "eth1"), 2);
        TestPort far = testbed.farEnd("eth1");
        testbed.open(testbed.near, "packet:eth1", 1).send(UDP.bytes());
        far.receive(1);
        far.send(PACKET);
        assertThat(near.receive(1)).containsExactly(PACKET);
    }

    @Test
    void moreWorkersThanReceiveQueuesCanAllSend() throws Exception {
        TestPort near = testbed.open(testbed.near, spec, 3);
        TestPort far = testbed.farEnd("eth0");
        for (int queue = 0; queue < 3; queue++) {
            near.send(queue, List.of(PACKET));
        }
        assertThat(far.receive(3)).containsExactly(PACKET, PACKET, PACKET);
    }

    @Test
    void followsTheMtu() throws Exception {
        TestPort near = testbed.open(testbed.near, spec, 1);
        TestPort far = testbed.farEnd("eth0");
        byte[] jumbo = UDP.payload(2972).bytes();
        near.send(UDP.payload(1473).bytes(), UDP.payload(1472).bytes());
        assertThat(far.receive(1))
                .singleElement()
                .extracting(frame -> frame.length)
                .isEqualTo(1514);
        assertThat(near.count(TX_TOO_LONG)).isEqualTo(1);

        testbed.far.ip("link set eth0 mtu 3000");
        testbed.near.ip("link set eth0 mtu 3000");
        near.await(port -> port.mtu() == 3000 && port.isUp());
        far.await(port -> port.mtu() == 3000);
        near.send(PACKET, jumbo, PACKET);
        assertThat(far.receive(3)).containsExactly(PACKET, jumbo, PACKET);
        far.send(PACKET, jumbo, PACKET);
        assertThat(near.receive(3)).containsExactly(PACKET, jumbo, PACKET);
    }

    @Test
    void aFrameThatThePeerRefusesTakesNoOthersWithIt() throws Exception {
        testbed.far.ip("link set eth0 mtu 1000");
        TestPort near = testbed.open(testbed.near, spec, 1);
        TestPort far = testbed.farEnd("eth0");
        byte[] large = UDP.payload(1400).bytes();
        near.send(PACKET, large, large, PACKET, large);
        near.send(PACKET);
        assertThat(far.receive(3)).containsExactly(PACKET, PACKET, PACKET);
        assertThat(near.port().counters()).containsEntry(TX_PACKETS, 3L).containsEntry(TX_FULL, 3L);
    }

    @Test
    void everyFrameOfAFloodIsReceivedOrCounted() throws Exception {
        TestPort near = testbed.open(testbed.near, spec, 1);
        TestPort far = testbed.farEnd("eth0");
        far.send(0, Collections.nCopies(6000, PACKET));
        near.drain();
        far.send(0, Collections.nCopies(10, PACKET));
        near.close();
        assertThat(near.count(RX_KERNEL_DROPS)).isPositive();
        assertThat(near.count(RX_FILL_EMPTY)).isEqualTo(spec.startsWith("xdp") ? near.count(RX_KERNEL_DROPS) : 0);
        assertThat(near.count(RX_PACKETS) + near.count(RX_KERNEL_DROPS) + near.count(RX_ABANDONED))
                .isEqualTo(far.count(TX_PACKETS));
    }

    @Test
    void outlivesALinkThatGoesDownAndOneThatIsMadeAgain() throws Exception {
        TestPort near = testbed.open(testbed.near, spec, 1);
        interrupt(near, () -> testbed.far.ip("link set eth0 down"), () -> testbed.far.ip("link set eth0 up"));
        interrupt(near, () -> testbed.near.ip("link set eth0 down"), () -> testbed.near.ip("link set eth0 up"));
        interrupt(near, () -> testbed.near.ip("link delete eth0"), () -> testbed.cable("eth0"));

        assertThat(near.port().counters()).containsEntry(LINK_LOSSES, 3L).containsEntry(TX_LINK_DOWN, 3L);
        assertThat(testbed.events)
                .containsSubsequence(
                        spec + ": down: eth0 has no carrier",
                        spec + ": up",
                        spec + ": down: eth0 is down",
                        spec + ": up");
    }

    @Test
    void leavesTheInterfaceAsItWasFound() throws Exception {
        String before = settings();
        TestPort near = testbed.open(testbed.near, spec, 2);
        assertThat(settings()).contains("promiscuity 1");
        assertThat(near.port().mac()).isEqualTo(0x020000000001L);
        near.close();
        assertThat(settings()).isEqualTo(before);
        assertThat(testbed.events).isEmpty();
    }

    @Test
    void aKilledProcessLeavesItSoToo() throws Exception {
        String before = settings();
        try (Child holder = PortProcess.start(testbed.near, "", spec).await("open")) {
            assertThat(settings()).isNotEqualTo(before);
            holder.signal("KILL").exitStatus();
        }
        Patience.until(() -> settings().equals(before), this::settings);
        TestPort near = testbed.open(testbed.near, spec, 1);
        testbed.farEnd("eth0").send(PACKET);
        assertThat(near.receive(1)).containsExactly(PACKET);
    }

    private void interrupt(TestPort near, Runnable cut, Runnable mend) throws Exception {
        cut.run();
        near.await(port -> !port.isUp());
        near.send(UDP.bytes());
        mend.run();
        near.await(LivePort::isUp);
        settings();
        try (TestPort far = testbed.farEnd("eth0")) {
            far.send(PACKET);
            assertThat(near.receive(1)).containsExactly(PACKET);
            near.send(PACKET);
            assertThat(far.receive(1)).containsExactly(PACKET);
        }
    }

    /** Asking also makes the kernel finish bringing the link up. */
    private String settings() {
        testbed.far.run("ip link show eth0");
        return testbed.near.run("ip -details link show eth0");
    }
}
