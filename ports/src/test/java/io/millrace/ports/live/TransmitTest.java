package io.millrace.ports.live;

import static io.millrace.ports.PortCounter.TX_COALESCED;
import static io.millrace.ports.PortCounter.TX_PACKETS;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Live;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** How packets get from a port, through the interface's queues, to the wire. */
@Live(tools = "tc")
@Tag("slow")
@Timeout(120)
@ParameterizedClass
@ValueSource(strings = {"packet:eth0", "xdp:eth0"})
class TransmitTest {
    private static final Frame TCP = Frame.tcp("10.0.0.5:1", "10.0.0.6:2").flags("A");

    private final Testbed testbed = new Testbed();
    private final String spec;

    TransmitTest(String spec) {
        this.spec = spec;
    }

    @AfterEach
    void dismantle() {
        testbed.close();
    }

    @Test
    void aFlowKeepsItsOrderBehindAShaper() throws Exception {
        testbed.cable("eth0").near.run("tc qdisc add dev eth0 root tbf rate 8mbit burst 10k limit 1m");
        TestPort near = testbed.open(testbed.near, spec, 1);
        TestPort far = testbed.farEnd("eth0");
        List<byte[]> flow = IntStream.range(0, 210)
                .mapToObj(i -> TCP.id(i).seq(1000L * i).payload(1000).bytes())
                .toList();
        for (int i = 0; i < flow.size(); i += 7) {
            near.send(0, flow.subList(i, i + 6)); // these are joined
            near.send(flow.get(i + 6));
        }
        assertThat(far.receive(flow.size())).containsExactlyElementsOf(flow);
        assertThat(near.count(TX_COALESCED)).isEqualTo(180);
    }

    @Test
    void everyWorkerCanSendWhenThereAreFewerTransmitQueuesThanReceiveQueues() throws Exception {
        testbed.near.ip("link add eth0 numrxqueues 2 numtxqueues 1 up type veth"
                + " peer name eth0 numrxqueues 2 numtxqueues 2 netns " + testbed.far.name());
        testbed.far.ip("link set eth0 up");
        TestPort near = testbed.open(testbed.near, spec, 2);
        TestPort far = testbed.farEnd("eth0");
        byte[] first = TCP.seq(1).bytes();
        byte[] second = TCP.seq(2).bytes();
        near.send(1, List.of(second));
        near.send(0, List.of(first));
        assertThat(far.receive(2)).containsExactlyInAnyOrder(first, second);
        assertThat(near.count(TX_PACKETS)).isEqualTo(2);
    }
}
