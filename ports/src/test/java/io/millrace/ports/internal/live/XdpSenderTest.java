package io.millrace.ports.internal.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Scratch;
import io.millrace.ports.PortCounter;
import io.millrace.ports.internal.live.linux.Netlink;
import io.millrace.ports.internal.live.linux.Resources;
import io.millrace.ports.internal.live.linux.Xsk;
import io.millrace.ports.live.InNamespace;
import io.millrace.ports.live.TestPort;
import io.millrace.ports.live.Testbed;
import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Live;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A port uses this sender only in zero-copy mode, which no veth has. The rings work alike in copy mode. */
@Live
@Tag("slow")
@Timeout(120)
class XdpSenderTest {
    private static final int FRAME_BYTES = 2048;

    private final Testbed testbed = new Testbed().cable("eth0");
    private final Resources resources = new Resources();
    private final Counts counts = new Counts();
    private final Scratch memory = new Scratch(FRAME_BYTES);
    private XdpSender sender;
    private TestPort far;

    @BeforeEach
    void open() throws Exception {
        far = testbed.farEnd("eth0");
        sender = InNamespace.call(testbed.near, () -> {
            var socket = new Xsk(FRAME_BYTES, resources, resources);
            socket.bind(resources.add(new Netlink()).find("eth0").index(), 0);
            return new XdpSender(socket, counts);
        });
    }

    @AfterEach
    void dismantle() {
        resources.close();
        testbed.close();
    }

    @Test
    void keepsOrderOverSeveralLapsOfTheRing() {
        for (int round = 0; round < 30; round++) {
            List<byte[]> frames = frames(100 * round, 100);
            frames.forEach(this::send);
            flushAsAWorkerWould();
            assertThat(far.receive(frames.size())).containsExactlyElementsOf(frames);
        }
        assertThat(counts.get(PortCounter.TX_PACKETS)).isEqualTo(3000);
    }

    @Test
    void aRingThatFilledWhileTheLinkWasDownEmptiesWhenItIsBack() {
        List<byte[]> frames = frames(0, Xsk.TRANSMIT_FRAMES);
        byte[] another = frames(5000, 1).get(0);
        testbed.near.ip("link set eth0 down");
        frames.forEach(this::send);
        assertThat(send(another)).isFalse();
        flushAsAWorkerWould();

        testbed.near.ip("link set eth0 up");
        testbed.far.run("ip link show eth0"); // makes the kernel act on the new carrier
        flushAsAWorkerWould();

        assertThat(send(another)).isTrue();
        flushAsAWorkerWould();
        assertThat(sender.hasBacklog()).isFalse();
        assertThat(far.receive(frames.size() + 1))
                .startsWith(frames.toArray(byte[][]::new))
                .endsWith(another);
        assertThat(counts.get(PortCounter.TX_FULL)).isEqualTo(1);
    }

    private void flushAsAWorkerWould() {
        sender.flush();
        for (int rounds = 0; rounds < 100 && sender.hasBacklog(); rounds++) {
            sender.flush();
        }
    }

    private boolean send(byte[] frame) {
        memory.buffer().put(0, frame);
        return sender.send(memory.address, frame.length);
    }

    private static List<byte[]> frames(int firstId, int count) {
        return IntStream.range(firstId, firstId + count)
                .mapToObj(id ->
                        Frame.udp("10.0.0.5:1", "10.0.0.6:2").id(id).payload(50).bytes())
                .toList();
    }
}
