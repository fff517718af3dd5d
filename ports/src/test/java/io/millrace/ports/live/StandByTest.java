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

    private final Bench bench = new Bench();

    @AfterEach
    void dismantle() {
        bench.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"packet", "xdp", "tap"})
    void takesNothingUntilItsTurnAndThenEverything(String kind) throws Exception {
        boolean tap = kind.equals("tap");
        Probe old = (tap ? bench : bench.cable("eth0")).open(bench.near, kind + ":eth0", 2);
        Probe peer = tap ? bench.open(bench.near, "packet:eth0", 1) : bench.farEnd("eth0");

        bench.standBy(kind + ":eth0", 2).close(); // an upgrade that fails
        Probe next = bench.standBy(kind + ":eth0", 2);
        assertArrive(peer, old);

        next.drain();
        old.close();
        assertThat(next.port().isUp()).isTrue();
        assertThat(next.port().isFallenBack()).isFalse();
        if (kind.equals("xdp")) {
            next.await(port -> bench.events.contains("xdp:eth0: up"));
            assertThat(bench.near.run("ip link show eth0")).contains("prog/xdp");
        }
        assertArrive(peer, next);
        next.send(FLOWS.get(0));
        assertThat(peer.receive(1)).containsExactly(FLOWS.get(0));
    }

    @ParameterizedTest
    @ValueSource(strings = {"xdp", "tap"})
    void aPortCanStepAsideAndBack(String kind) throws Exception {
        boolean tap = kind.equals("tap");
        Probe old = (tap ? bench : bench.cable("eth0")).open(bench.near, kind + ":eth0", 2);
        Probe peer = tap ? bench.open(bench.near, "packet:eth0", 1) : bench.farEnd("eth0");
        try (Probe next = bench.standBy(kind + ":eth0", 2)) {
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
        Probe old = bench.cable("eth0", 2).open(bench.near, "packet:eth0", 2);
        Probe peer = bench.farEnd("eth0");
        Probe next = bench.standBy(spec, 2);
        assertArrive(peer, old);

        next.drain();
        assertArrive(peer, next);
        assertThat(old.drain()).isEmpty();
    }

    @Test
    void waitsForADeviceOfOneQueue() throws Exception {
        bench.near.ip("tuntap add t0 mode tap\nlink set t0 up");
        Probe old = bench.open(bench.near, "tap:t0", 1);
        Probe next = bench.standBy("tap:t0", 1);
        assertThat(next.port().isUp()).isFalse();
        old.close();
        next.await(LivePort::isUp);
        bench.near.run("ip link show t0"); // makes the kernel act on the new carrier
        assertArrive(bench.open(bench.near, "packet:t0", 1), next);
    }

    private static void assertArrive(Probe from, Probe at) {
        from.send(0, FLOWS);
        assertThat(at.receive(FLOWS.size())).containsExactlyInAnyOrderElementsOf(FLOWS);
    }
}
