package io.millrace.ports.live;

import static io.millrace.ports.PortCounter.RX_SEGMENTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Live;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A TAP device stands in for a card with LRO: it receives a frame of any length, with no mark on it. */
@Live
@Tag("slow")
@Timeout(120)
class LargeReceiveTest {
    private static final Frame TCP = Frame.tcp("10.0.0.5:1", "10.0.0.6:2").flags("A");

    private final Testbed testbed = new Testbed();

    @AfterEach
    void dismantle() {
        testbed.close();
    }

    @Test
    void anUnmarkedFrameIsCutIfItIsOverTheMtuThatTheInterfaceHasNow() throws Exception {
        TestPort wire = testbed.open(testbed.near, "tap:card", 1);
        TestPort port = testbed.open(testbed.near, "packet:card", 1);
        byte[] full = TCP.payload(1460).bytes();
        byte[] merged = TCP.id(1).seq(0).payload(new byte[3000]).bytes();

        wire.send(merged);
        assertThat(port.receive(1))
                .containsExactly(
                        TCP.id(1).seq(0).payload(new byte[1240]).bytes(),
                        TCP.id(2).seq(1240).payload(new byte[1240]).bytes(),
                        TCP.id(3).seq(2480).payload(new byte[520]).bytes());
        wire.send(full);
        assertThat(port.receive(1)).containsExactly(full);

        testbed.near.ip("link set card mtu 9000");
        port.await(each -> each.mtu() == 9000);
        wire.send(merged);
        assertThat(port.receive(1)).containsExactly(merged);
        assertThat(port.count(RX_SEGMENTED)).isEqualTo(1);
    }
}
