package io.millrace.ports.live;

import static io.millrace.ports.PortCounter.RX_BYTES;
import static io.millrace.ports.PortCounter.RX_CHECKSUMMED;
import static io.millrace.ports.PortCounter.RX_PACKETS;
import static io.millrace.ports.PortCounter.TX_BYTES;
import static io.millrace.ports.PortCounter.TX_COALESCED;
import static io.millrace.ports.PortCounter.TX_PACKETS;
import static io.millrace.ports.PortCounter.TX_REFUSED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.assertj.core.api.Assumptions.assumeThat;

import io.millrace.parser.Burst;
import io.millrace.parser.Link;
import io.millrace.ports.LivePort;
import io.millrace.ports.PortQueue;
import io.millrace.ports.QueueWaiter;
import io.millrace.ports.internal.live.linux.Host;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** What every kind of port must do. */
@Live
@Timeout(120)
@ParameterizedClass
@ValueSource(strings = {"packet", "xdp", "tap", "tun"})
class LivePortTest {
    private final Testbed testbed = new Testbed();
    private final String kind;

    LivePortTest(String kind) {
        this.kind = kind;
    }

    @AfterEach
    void dismantle() {
        testbed.close();
    }

    @Test
    void talksWithTheKernelsUdp() throws Exception {
        TestPort near = testbed.connect(kind, 1);
        try (DatagramSocket socket = farSocket()) {
            socket.send(datagram("question".getBytes(UTF_8), 53));
            byte[] question = near.receive(1).get(0);
            assertThat(dissect(question).payload()).asString(UTF_8).isEqualTo("question");
            assertThat(dissect(question).badChecksums()).isEmpty();

            byte[] answer = toFar(socket, "answer".getBytes(UTF_8));
            near.send(answer);
            assertThat(receive(socket)).asString(UTF_8).isEqualTo("answer");

            assertThat(near.drain()).as("our own transmission").isEmpty();
            assertThat(near.port().counters())
                    .containsEntry(RX_PACKETS, 1L)
                    .containsEntry(RX_BYTES, (long) question.length)
                    .containsEntry(RX_CHECKSUMMED, 1L)
                    .containsEntry(TX_PACKETS, 1L)
                    .containsEntry(TX_BYTES, (long) answer.length);
        }
    }

    @Test
    @Tag("slow")
    void keepsEachFlowOnOneQueueAndSendsFromAll() throws Exception {
        TestPort near = testbed.connect(kind, 2);
        testbed.addressFarEnd();
        var queueOfFlow = new HashMap<String, Integer>();
        for (int flow = 0; flow < 40; flow++) {
            try (DatagramSocket socket = InNamespace.call(testbed.far, DatagramSocket::new)) {
                socket.connect(new InetSocketAddress("10.0.0.1", 1000 + flow));
                for (int i = 0; i < 5; i++) {
                    socket.send(datagram(new byte[1], 1000 + flow));
                }
            }
        }
        Patience.until(
                () -> {
                    for (int queue = 0; queue < 2; queue++) {
                        for (byte[] packet : near.drain(queue)) {
                            assertThat(queueOfFlow.put(dissect(packet).destination(), queue))
                                    .isIn(null, queue);
                        }
                    }
                    return near.count(RX_PACKETS) == 200;
                },
                () -> "200 packets: " + near.port().counters());
        assertThat(queueOfFlow).hasSize(40).containsValues(0, 1);

        try (DatagramSocket socket = InNamespace.call(testbed.far, DatagramSocket::new)) {
            for (int queue = 0; queue < 2; queue++) {
                near.send(queue, List.of(toFar(socket, new byte[] {(byte) queue})));
                assertThat(receive(socket)).containsExactly(queue);
            }
        }
    }

    @Test
    @Tag("slow")
    void keepsOrderOverManyLapsOfTheRingsAndAllocatesNothing() throws Exception {
        TestPort near = testbed.connect(kind, 1);
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        PortQueue queue = near.port().queue(0);
        try (DatagramSocket socket = farSocket();
                QueueWaiter waiter = QueueWaiter.of(List.of(queue))) {
            var in = new Burst();
            var out = new Burst().link(near.port().link());
            byte[] reply = toFar(socket, new byte[300]);
            out.add(reply, 0, reply.length);
            var allocated = new ArrayList<Long>();
            for (int round = 0; round < 300; round++) {
                for (int i = 0; i < 32; i++) {
                    socket.send(datagram(new byte[] {(byte) round, (byte) i}, 53));
                }
                long before = threads.getCurrentThreadAllocatedBytes();
                for (in.clear(); !in.isFull(); queue.receive(in)) {
                    waiter.await(1_000_000);
                }
                for (int i = 0; i < 32; i++) {
                    queue.send(out, 0);
                }
                queue.flush();
                long bytes = threads.getCurrentThreadAllocatedBytes() - before;
                for (int i = 0; i < 32; i++) {
                    assertThat(dissect(in.toArray(i)).payload()).containsExactly((byte) round, (byte) i);
                    assertThat(receive(socket)).hasSize(300);
                }
                before = threads.getCurrentThreadAllocatedBytes();
                queue.release();
                allocated.add(bytes + threads.getCurrentThreadAllocatedBytes() - before);
            }
            // The JVM allocates now and then as it loads and compiles.
            assertThat(allocated).filteredOn(bytes -> bytes == 0).hasSizeGreaterThan(280);
        }
    }

    @Test
    @Tag("slow")
    void datagramsThatLeaveAsOneFrameArriveOneByOne() throws Exception {
        assumeThat(Host.segmentsUdp()).isTrue();
        TestPort near = testbed.connect(kind, 1);
        try (DatagramSocket socket = farSocket()) {
            near.send(
                    0,
                    IntStream.range(0, 70)
                            .mapToObj(id -> bytesOf(frameToFar(socket).id(id).payload("number " + (100 + id))))
                            .toList());
            for (int id = 0; id < 70; id++) {
                assertThat(receive(socket)).asString(UTF_8).isEqualTo("number " + (100 + id));
            }
            assertThat(near.count(TX_COALESCED)).isEqualTo(70);
        }
    }

    @Test
    @Tag("slow")
    void aWaiterWakesForAPacketAndWhenAsked() throws Exception {
        TestPort near = testbed.connect(kind, 1);
        try (DatagramSocket socket = farSocket();
                QueueWaiter waiter = QueueWaiter.of(List.of(near.port().queue(0)))) {
            var asleep = CompletableFuture.runAsync(() -> waiter.await(Long.MAX_VALUE));
            assertThat(asleep.copy().completeOnTimeout(null, 50, TimeUnit.MILLISECONDS))
                    .succeedsWithin(1, TimeUnit.MINUTES);
            assertThat(asleep).isNotDone();
            waiter.wake();
            asleep.get();

            asleep = CompletableFuture.runAsync(() -> waiter.await(Long.MAX_VALUE));
            socket.send(datagram(new byte[1], 53));
            asleep.get();
            assertThat(near.drain()).hasSize(1);
        }
    }

    @Test
    @Tag("slow")
    void refusesWhatDoesNotSuitTheLink() throws Exception {
        TestPort near = testbed.connect(kind, 1);
        Link link = near.port().link();
        var burst = new Burst();
        int stub = burst.link(link).add(new byte[13], 0, 13);
        int otherLink = burst.link(link == Link.IP ? Link.ETHERNET : Link.IP).add(new byte[60], 0, 60);
        assertThat(near.port().queue(0).send(burst, stub)).isFalse();
        assertThat(near.port().queue(0).send(burst, otherLink)).isFalse();
        assertThat(near.port().counters()).containsEntry(TX_REFUSED, 2L).containsEntry(TX_PACKETS, 0L);
    }

    @Test
    @Tag("slow")
    void packetsInABurstOutliveThePort() throws Exception {
        TestPort near = testbed.connect(kind, 1);
        PortQueue queue = near.port().queue(0);
        var burst = new Burst();
        try (DatagramSocket socket = farSocket()) {
            socket.send(datagram("kept".getBytes(UTF_8), 53));
        }
        Patience.until(() -> queue.receive(burst) > 0, () -> "a packet");
        near.close();

        assertThat(dissect(burst.toArray(0)).payload()).asString(UTF_8).isEqualTo("kept");
        assertThatIllegalStateException().isThrownBy(() -> queue.receive(burst)).withMessageContaining("closed");
        assertThatIllegalStateException().isThrownBy(() -> queue.send(burst, 0));
        assertThatIllegalStateException().isThrownBy(queue::flush);
        queue.release();
        System.gc();
        assertThat(burst.toArray(0)).containsOnly(0);
    }

    @Test
    @Tag("slow")
    void misuseIsAnExceptionAndThePortGoesOn() throws Exception {
        TestPort near = testbed.connect(kind, 1);
        LivePort port = near.port();
        PortQueue queue = port.queue(0);
        for (int index : new int[] {-1, 1, Integer.MAX_VALUE}) {
            assertThatIndexOutOfBoundsException().isThrownBy(() -> port.queue(index));
            assertThatIndexOutOfBoundsException().isThrownBy(() -> queue.send(new Burst(), index));
        }
        assertThatNullPointerException().isThrownBy(() -> queue.receive(null));
        assertThatNullPointerException().isThrownBy(() -> queue.send(null, 0));
        assertThatNullPointerException().isThrownBy(() -> QueueWaiter.of(Arrays.asList(queue, null)));
        var huge = new Burst().link(port.link());
        assertThat(queue.send(huge, huge.add(new byte[70_000], 0, 70_000))).isFalse();
        queue.release();
        port.stepIn();
        try (DatagramSocket socket = farSocket()) {
            socket.send(datagram(new byte[1], 53));
        }
        assertThat(near.receive(1)).hasSize(1);

        QueueWaiter waiter = QueueWaiter.of(List.of(queue));
        port.close();
        port.close();
        port.stepAside();
        port.stepIn();
        queue.release();
        waiter.close();
        waiter.close();
        waiter.wake();
        waiter.await(Long.MAX_VALUE);
        assertThat(port.isUp()).isFalse();
        assertThat(near.count(RX_PACKETS)).isEqualTo(1);
    }

    @Test
    @Tag("slow")
    void closeUnderTraffic() throws Exception {
        TestPort near = testbed.connect(kind, 2);
        try (DatagramSocket socket = farSocket()) {
            var workers = IntStream.range(0, 2)
                    .mapToObj(index -> CompletableFuture.runAsync(
                            () -> reflect(near.port().queue(index)), work -> new Thread(work).start()))
                    .toList();
            CompletableFuture<Void> closed = null;
            for (int i = 0; i < 2_000_000 && (closed == null || !closed.isDone()); i++) {
                try {
                    socket.send(datagram(new byte[700], 1000 + i % 50));
                } catch (IOException theDeviceHasGone) {
                    break;
                }
                if (closed == null && i % 1000 == 0 && near.count(TX_PACKETS) > 5000) {
                    closed = CompletableFuture.runAsync(near::close);
                }
            }
            for (var worker : workers) {
                assertThat(worker)
                        .failsWithin(1, TimeUnit.MINUTES)
                        .withThrowableThat()
                        .withMessageEndingWith("is closed");
            }
        }
    }

    private static void reflect(PortQueue queue) {
        var burst = new Burst();
        while (true) {
            queue.receive(burst.clear());
            for (int i = 0; i < burst.size(); i++) {
                queue.send(burst, i);
            }
            queue.release();
            queue.flush();
        }
    }

    private DatagramSocket farSocket() throws Exception {
        testbed.addressFarEnd();
        return InNamespace.call(testbed.far, DatagramSocket::new);
    }

    private static DatagramPacket datagram(byte[] payload, int port) {
        return new DatagramPacket(payload, payload.length, new InetSocketAddress("10.0.0.1", port));
    }

    private static byte[] receive(DatagramSocket socket) throws Exception {
        var datagram = new DatagramPacket(new byte[2000], 2000);
        socket.setSoTimeout(60_000);
        socket.receive(datagram);
        return Arrays.copyOf(datagram.getData(), datagram.getLength());
    }

    private byte[] toFar(DatagramSocket socket, byte[] payload) {
        return bytesOf(frameToFar(socket).payload(payload));
    }

    private static Frame frameToFar(DatagramSocket socket) {
        return Frame.udp("10.0.0.1:53", "10.0.0.9:" + socket.getLocalPort()).macs(Testbed.NEAR_MAC, Testbed.FAR_MAC);
    }

    private byte[] bytesOf(Frame frame) {
        return kind.equals("tun") ? frame.ipBytes() : frame.bytes();
    }

    private Dissection dissect(byte[] packet) {
        return kind.equals("tun") ? Dissection.ofIp(packet) : Dissection.of(packet);
    }
}
