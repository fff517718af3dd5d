package io.millrace.ports.live;

import static io.millrace.ports.PortCounter.FAILOVERS;
import static io.millrace.ports.PortCounter.LINK_LOSSES;
import static io.millrace.ports.PortCounter.RECOVERIES;
import static io.millrace.ports.PortCounter.RX_ECHOES;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.ports.LivePort;
import io.millrace.ports.PortQueue;
import io.millrace.ports.QueueWaiter;
import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Patience;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Live
@Tag("slow")
@Timeout(120)
class FailSafeTest {
    private static final String SPEC = "failsafe:xdp:fast,packet:plain";
    private static final Frame UDP = Frame.udp("10.0.0.5:1", "10.0.0.6:2").payload(100);
    private static final byte[] OUT =
            UDP.macs("02:00:00:00:00:05", "02:00:00:00:00:06").bytes();
    private static final byte[] IN =
            UDP.macs("02:00:00:00:00:06", "02:00:00:00:00:05").bytes();

    private final Testbed testbed = new Testbed().cable("plain");

    @AfterEach
    void dismantle() {
        testbed.close();
    }

    @Test
    void fallsBackWhenTheFastHalfIsRevokedAndReturnsByItself() throws Exception {
        TestPort port = testbed.cable("fast").open(testbed.near, SPEC, 1);
        assertExchangeOn("fast", port);

        testbed.near.ip("link delete fast");
        port.await(LivePort::isFallenBack);
        assertExchangeOn("plain", port);

        testbed.cable("fast");
        port.await(each -> !each.isFallenBack());
        assertExchangeOn("fast", port);

        assertThat(port.port().counters())
                .containsEntry(FAILOVERS, 1L)
                .containsEntry(RECOVERIES, 1L)
                .containsEntry(LINK_LOSSES, 0L);
        assertThat(testbed.events).first().asString().startsWith(SPEC + ": fallen back to packet:plain: ");
        assertThat(testbed.events).last().isEqualTo(SPEC + ": using xdp:fast");
    }

    @Test
    void startsWithoutItsFastHalfAndASleeperNoticesItCome() throws Exception {
        TestPort port = testbed.open(testbed.near, SPEC, 1);
        assertThat(port.port().isFallenBack()).isTrue();
        assertThat(testbed.events).singleElement().asString().contains("there is no interface fast");

        try (QueueWaiter waiter = QueueWaiter.of(List.of(port.port().queue(0)))) {
            var received = CompletableFuture.supplyAsync(() -> {
                List<byte[]> packets = List.of();
                for (; packets.isEmpty(); packets = port.drain()) {
                    waiter.await(Long.MAX_VALUE);
                }
                return packets;
            });
            testbed.cable("fast");
            port.await(each -> !each.isFallenBack());
            testbed.farEnd("fast").send(IN);
            assertThat(received.get()).containsExactly(IN);
        }
    }

    @Test
    void receivesOnBothHalvesButNotWhatItSent() throws Exception {
        testbed.cable("fast").far.ip("link add br0 type bridge mcast_snooping 0\nlink set br0 up");
        TestPort port = testbed.open(testbed.near, SPEC, 1);
        testbed.farEnd("plain").send(IN);
        assertThat(port.receive(1)).containsExactly(IN);

        testbed.far.ip("link set fast master br0\nlink set plain master br0");
        Patience.until(
                () -> {
                    port.send(OUT);
                    assertThat(port.drain()).isEmpty();
                    return port.count(RX_ECHOES) > 0;
                },
                () -> "the switch to flood a frame back");
    }

    @Test
    void packetsInABurstOutliveTheFastHalf() throws Exception {
        TestPort port = testbed.cable("fast").open(testbed.near, SPEC, 1);
        PortQueue queue = port.port().queue(0);
        var burst = new Burst();
        testbed.farEnd("fast").send(IN);
        Patience.until(() -> queue.receive(burst) > 0, () -> "a packet");

        testbed.near.ip("link delete fast");
        port.await(LivePort::isFallenBack);
        testbed.cable("fast");
        port.await(each -> !each.isFallenBack());

        assertThat(burst.toArray(0)).isEqualTo(IN);
        queue.release();
        assertExchangeOn("fast", port);
    }

    @Test
    void attachesAgainWhenItsXdpProgramIsDetached() throws Exception {
        TestPort port = testbed.cable("fast").open(testbed.near, SPEC, 1);
        XdpLinks.detachTheOnlyOne();
        port.await(each -> port.count(RECOVERIES) == 1 && !each.isFallenBack());
        assertThat(port.count(FAILOVERS)).isEqualTo(1);
        assertExchangeOn("fast", port);
    }

    @Test
    void bothHalvesCanBeOneInterface() throws Exception {
        TestPort holder = testbed.open(testbed.near, "xdp:plain", 1);
        TestPort port = testbed.open(testbed.near, "failsafe:xdp:plain,packet:plain", 1);
        assertThat(port.port().isFallenBack()).isTrue();
        holder.close();
        port.await(each -> !each.isFallenBack());
        assertExchangeOn("plain", port);
    }

    private void assertExchangeOn(String name, TestPort port) throws Exception {
        try (TestPort far = testbed.farEnd(name)) {
            port.send(OUT);
            assertThat(far.receive(1)).containsExactly(OUT);
            far.send(IN);
            assertThat(port.receive(1)).containsExactly(IN);
        }
    }
}
