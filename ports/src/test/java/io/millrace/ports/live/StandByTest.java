package io.millrace.ports.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.ports.LivePort;
import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Live;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Live
@Tag("slow")
@Timeout(120)
class StandByTest {
    private static final List<byte[]> FLOWS = IntStream.range(1, 41)
            .mapToObj(port ->
                    Frame.udp("10.0.0.5:" + port, "10.0.0.6:2").payload(50).bytes())
            .toList();

    private final Testbed testbed = new Testbed();

    @AfterEach
    void dismantle() {
        testbed.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"packet", "xdp", "tap"})
    void takesNothingUntilItsTurnAndThenEverything(String kind) throws Exception {
        boolean tap = kind.equals("tap");
        TestPort old = (tap ? testbed : testbed.cable("eth0")).open(testbed.near, kind + ":eth0", 2);
        TestPort peer = tap ? testbed.open(testbed.near, "packet:eth0", 1) : testbed.farEnd("eth0");

        testbed.standBy(kind + ":eth0", 2).close(); // an upgrade that fails
        TestPort next = testbed.standBy(kind + ":eth0", 2);
        assertArrive(peer, old);

        next.drain();
        old.close();
        assertThat(next.port().isUp()).isTrue();
        assertThat(next.port().isFallenBack()).isFalse();
        if (kind.equals("xdp")) {
            next.await(port -> testbed.events.contains("xdp:eth0: up"));
            assertThat(testbed.near.run("ip link show eth0")).contains("prog/xdp");
        }
        assertArrive(peer, next);
        next.send(FLOWS.get(0));
        assertThat(peer.receive(1)).containsExactly(FLOWS.get(0));
    }

    @ParameterizedTest
    @ValueSource(strings = {"xdp", "tap"})
    void aPortCanStepAsideAndBack(String kind) throws Exception {
        boolean tap = kind.equals("tap");
        TestPort old = (tap ? testbed : testbed.cable("eth0")).open(testbed.near, kind + ":eth0", 2);
        TestPort peer = tap ? testbed.open(testbed.near, "packet:eth0", 1) : testbed.farEnd("eth0");
        try (TestPort next = testbed.standBy(kind + ":eth0", 2)) {
            next.drain();
            old.port().stepAside();
            assertArrive(peer, next);
            assertThat(old.drain()).isEmpty();
        }
        old.port().stepIn();
        assertArrive(peer, old);
    }

    @ParameterizedTest
    @ValueSource(strings = {"xdp:eth0", "failsafe:xdp:eth0,packet:eth0"})
    void aChangeToXdpTakesNothingUntilItsTurn(String spec) throws Exception {
        TestPort old = testbed.cable("eth0", 2).open(testbed.near, "packet:eth0", 2);
        TestPort peer = testbed.farEnd("eth0");
        TestPort next = testbed.standBy(spec, 2);
        assertArrive(peer, old);

        next.drain();
        assertArrive(peer, next);
        assertThat(old.drain()).isEmpty();
    }

    @Test
    void waitsForADeviceOfOneQueue() throws Exception {
        testbed.near.ip("tuntap add t0 mode tap\nlink set t0 up");
        TestPort old = testbed.open(testbed.near, "tap:t0", 1);
        TestPort next = testbed.standBy("tap:t0", 1);
        assertThat(next.port().isUp()).isFalse();
        old.close();
        next.await(LivePort::isUp);
        testbed.near.run("ip link show t0"); // makes the kernel act on the new carrier
        assertArrive(testbed.open(testbed.near, "packet:t0", 1), next);
    }

    private static void assertArrive(TestPort from, TestPort at) {
        from.send(0, FLOWS);
        assertThat(at.receive(FLOWS.size())).containsExactlyInAnyOrderElementsOf(FLOWS);
    }
}
