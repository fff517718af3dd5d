package io.millrace.ports.internal.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.ports.PortQueue;
import io.millrace.ports.internal.live.linux.Bpf;
import io.millrace.ports.internal.live.linux.Netlink;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.live.InNamespace;
import io.millrace.ports.live.TestPort;
import io.millrace.ports.live.Testbed;
import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Patience;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * The port is told that its veth is a card, or a bond. A bridge at the far end passes it each VLAN tag beside the frame,
 * as a card that strips them does.
 */
@Live(tools = "ethtool")
@Tag("slow")
@Timeout(120)
class ExclusiveDriverTest {
    private static final String CARD = "";
    private static final Frame UDP = Frame.udp("10.0.0.9:1", "10.0.0.1:2000")
            .macs("02:00:00:00:00:05", "ff:ff:ff:ff:ff:ff")
            .payload(50);

    private final Testbed testbed = new Testbed().cable("eth0");
    private final Resources resources = new Resources();
    private TestPort wire;
    private InterfaceMonitor port;

    @BeforeEach
    void joinTheFarEndToABridge() throws Exception {
        testbed.far.ip("""
                link add br0 up type bridge mcast_snooping 0
                link add wire up type veth peer name inlet
                link set inlet up master br0
                link set eth0 master br0""");
        Patience.until(
                () -> testbed.far.run("bridge link").split("state forwarding", -1).length == 3, () -> "the bridge");
        wire = testbed.farEnd("wire");
    }

    @AfterEach
    void dismantle() {
        resources.close();
        testbed.close();
    }

    @Test
    void onACardThatStripsTagsEveryFrameKeepsItsOwn() throws Exception {
        open("xdp:eth0", CARD);
        assertTagsSurvive();
        assertThat(testbed.events)
                .singleElement()
                .asString()
                .startsWith("xdp:eth0: up, on AF_PACKET: eth0 strips VLAN tags");

        var burst = new Burst();
        byte[] out = UDP.vlans(9).bytes();
        port.queues.get(0).send(burst, burst.add(out, 0, out.length));
        port.queues.get(0).flush();
        assertThat(wire.receive(1)).containsExactly(out);
    }

    @Test
    void theHostSeesNoFrameUntilThePortCloses() throws Exception {
        testbed.near.ip("address add 10.0.0.1/24 dev eth0");
        try (DatagramSocket host = InNamespace.call(testbed.near, () -> new DatagramSocket(2000))) {
            open("xdp:eth0", CARD);
            wire.send(UDP.payload(1).bytes());
            assertThat(receive(1)).hasSize(1);
            resources.close();

            wire.send(UDP.payload(2).bytes());
            var first = new DatagramPacket(new byte[100], 100);
            host.setSoTimeout(60_000);
            host.receive(first);
            assertThat(first.getLength()).isEqualTo(2);
        }
    }

    @Test
    void followsTheCardAsItStopsAndStartsStripping() throws Exception {
        open("xdp:eth0", CARD);
        setStripping("off");
        assertThat(testbed.near.run("ip link show eth0")).contains("prog/xdp");
        assertThat(testbed.events).last().isEqualTo("xdp:eth0: up");

        setStripping("on");
        assertThat(testbed.near.run("ip link show eth0")).doesNotContain("prog/xdp");
        assertTagsSurvive();
    }

    @Test
    void aBondIsReadAboveItsMembers() throws Exception {
        open("xdp:eth0", "bond");
        assertThat(testbed.near.run("ip link show eth0")).doesNotContain("prog/xdp");
        assertThat(testbed.events).singleElement().asString().contains("on AF_PACKET: eth0 is a bond");
        assertTagsSurvive();
    }

    @Test
    void aFailSafePortOnOneInterfaceGetsEachFrameOnce() throws Exception {
        open("failsafe:xdp:eth0,packet:eth0", CARD);
        assertThat(testbed.events).singleElement().asString().contains("fallen back to packet:eth0: eth0 strips");
        assertTagsSurvive();
    }

    @Test
    void aFailSafePortUsesSuchACardAsItsFastHalf() throws Exception {
        testbed.cable("plain");
        open("failsafe:xdp:eth0,packet:plain", CARD);
        assertThat(port.status().fallenBack()).isFalse();
        assertTagsSurvive();
    }

    /** As when a driver takes the program that is offered only to hear its reason for refusing. */
    @Test
    void aProgramAttachedByNetlinkComesOffAgain() throws Exception {
        Netlink netlink = resources.add(InNamespace.call(testbed.near, Netlink::new));
        netlink.attachXdp("eth0", resources.add(BpfPrograms.redirectTo(resources.add(Bpf.socketMap(1)))));
        assertThat(testbed.near.run("ip link show eth0")).contains("prog/xdp");
        netlink.detachXdp("eth0");
        assertThat(testbed.near.run("ip link show eth0")).doesNotContain("prog/xdp");
    }

    private void assertTagsSurvive() {
        byte[][] frames = {
            UDP.vlans(0xa007).bytes(), UDP.bytes(), UDP.vlans(7, 8).tpid(0x88a8).bytes()
        };
        wire.send(frames);
        assertThat(receive(frames.length)).containsExactly(frames);
    }

    private void setStripping(String state) throws Exception {
        testbed.near.run("ethtool -K eth0 rxvlan " + state);
        InNamespace.call(testbed.near, () -> {
            port.refresh();
            return null;
        });
    }

    private void open(String spec, String kind) throws Exception {
        port = InNamespace.call(testbed.near, () -> {
            Netlink netlink = resources.add(new FakeNetlink(kind));
            Counts[] queue = {new Counts()};
            return new InterfaceMonitor(
                    spec, Spec.parse(spec), false, netlink, () -> {}, queue, new Counts(), testbed.events::add);
        });
        resources.add(port::close);
        port.publish();
    }

    private List<byte[]> receive(int count) {
        PortQueue queue = port.queues.get(0);
        var burst = new Burst();
        Patience.until(
                () -> {
                    queue.receive(burst);
                    return burst.size() >= count;
                },
                () -> count + " frames");
        var frames = new ArrayList<byte[]>();
        for (int i = 0; i < burst.size(); i++) {
            frames.add(burst.toArray(i));
        }
        queue.release();
        return frames;
    }

    private static final class FakeNetlink extends Netlink {
        private final String kind;

        FakeNetlink(String kind) throws SystemException {
            this.kind = kind;
        }

        @Override
        public Nic find(String name) throws SystemException {
            Nic nic = super.find(name);
            return new Nic(
                    nic.index(), nic.type(), nic.flags(), nic.mtu(), nic.mac(), kind, nic.xdpProgram(), 0, 0, 0, 0);
        }
    }
}
