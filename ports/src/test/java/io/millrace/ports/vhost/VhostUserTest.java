package io.millrace.ports.vhost;

import static io.millrace.ports.PortCounter.FRONT_END_FAULTS;
import static io.millrace.ports.PortCounter.LINK_LOSSES;
import static io.millrace.ports.PortCounter.RX_ABANDONED;
import static io.millrace.ports.PortCounter.RX_BAD_OFFLOAD;
import static io.millrace.ports.PortCounter.RX_BYTES;
import static io.millrace.ports.PortCounter.RX_CHECKSUMMED;
import static io.millrace.ports.PortCounter.RX_SEGMENTED;
import static io.millrace.ports.PortCounter.RX_TOO_LONG;
import static io.millrace.ports.PortCounter.TX_BYTES;
import static io.millrace.ports.PortCounter.TX_COALESCED;
import static io.millrace.ports.PortCounter.TX_FULL;
import static io.millrace.ports.PortCounter.TX_LINK_DOWN;
import static io.millrace.ports.PortCounter.TX_TOO_LONG;
import static io.millrace.ports.vhost.DriverRing.WRITE;
import static io.millrace.ports.vhost.DriverRing.withHeader;
import static io.millrace.ports.vhost.FrontEnd.FIRST_BUFFER;
import static io.millrace.ports.vhost.FrontEnd.GET_VRING_BASE;
import static io.millrace.ports.vhost.FrontEnd.GUEST_BASE;
import static io.millrace.ports.vhost.FrontEnd.LEGACY;
import static io.millrace.ports.vhost.FrontEnd.MERGEABLE;
import static io.millrace.ports.vhost.FrontEnd.MODERN;
import static io.millrace.ports.vhost.FrontEnd.NET_SET_MTU;
import static io.millrace.ports.vhost.FrontEnd.OFFLOADS;
import static io.millrace.ports.vhost.FrontEnd.RESET_DEVICE;
import static io.millrace.ports.vhost.FrontEnd.RESET_OWNER;
import static io.millrace.ports.vhost.FrontEnd.SECOND_REGION;
import static io.millrace.ports.vhost.FrontEnd.SET_VRING_ENABLE;
import static io.millrace.ports.vhost.FrontEnd.SET_VRING_KICK;
import static io.millrace.ports.vhost.FrontEnd.state;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.ports.LivePort;
import io.millrace.ports.PortQueue;
import io.millrace.ports.QueueWaiter;
import io.millrace.ports.internal.live.linux.UnixSockets;
import io.millrace.ports.live.TestPort;
import io.millrace.ports.vhost.DriverRing.Buffer;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@EnabledOnOs(OS.LINUX)
class VhostUserTest extends VhostTestbed {
    private static final Frame TCP =
            Frame.tcp("10.0.0.5:4000", "192.0.2.9:80").flags("A").df();

    @ParameterizedTest
    @ValueSource(longs = {LEGACY, LEGACY | MERGEABLE, MODERN, MODERN | MERGEABLE | OFFLOADS})
    void packetsCrossInOrderBothWays(long features) throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, features, 1);
        List<byte[]> packets = packets(100);

        packets.forEach(guest.transmitq(0)::transmit);
        guest.receiveq(0).stock(100, 2048);
        deliver(port, 0, packets);

        assertThat(port.receive(100)).containsExactlyElementsOf(packets);
        assertThat(guest.receiveq(0).frames()).containsExactlyElementsOf(packets);
        assertThat(guest.transmitq(0).outstanding()).isZero();
        assertThat(port.count(RX_BYTES)).isEqualTo(port.count(TX_BYTES));
    }

    @Test
    void aFrameMayBeSplitAnywhereAndAcrossRegions() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);
        byte[] packet = packet(1, 300);
        byte[] whole = withHeader(new byte[12], packet);
        DriverRing out = guest.transmitq(0);
        DriverRing in = guest.receiveq(0);
        Buffer[] parts = {
            out.readable(Arrays.copyOfRange(whole, 0, 5)),
            out.readable(new byte[0]),
            out.readable(Arrays.copyOfRange(whole, 5, whole.length))
        };
        guest.memory.put(SECOND_REGION - 100, whole);

        out.offer(parts);
        out.offerIndirect(parts);
        out.offer(parts[0], out.table(parts[1], parts[2]));
        out.offer(new Buffer(GUEST_BASE + SECOND_REGION - 100, whole.length, 0));
        assertThat(port.receive(4)).containsExactly(packet, packet, packet, packet);

        in.offer(in.writable(11), in.writable(40), in.writable(2000));
        in.offerIndirect(in.writable(12), in.writable(2000));
        in.offer(new Buffer(GUEST_BASE + SECOND_REGION - 33, 2000, WRITE));
        deliver(port, 0, List.of(packet, packet, packet));
        assertThat(in.frames()).containsExactly(packet, packet, packet);
    }

    @Test
    void framesOfTheLeastAndGreatestLengthsArriveWhole() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);
        List<byte[]> frames = List.of(new byte[0], new byte[1], new byte[65_605]);

        frames.forEach(guest.transmitq(0)::transmit);

        assertThat(port.receive(3)).containsExactlyElementsOf(frames);
    }

    @Test
    void aPacketIsOursOnceItIsReceived() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);
        var burst = new Burst();
        guest.transmitq(0).transmit(packet(1, 100));

        port.await(live -> live.queue(0).receive(burst) > 0);
        guest.memory.put(FIRST_BUFFER, new byte[200]);
        guest.hangUp();
        awaitEvent("the front end has gone");

        assertThat(burst.toArray(0)).isEqualTo(packet(1, 100));
    }

    @Test
    void aLongFrameTakesSeveralMergeableBuffersOrNone() throws Exception {
        TestPort port = open(spec() + ":mtu=9000", 1);
        FrontEnd guest = start(port, MODERN | MERGEABLE, 1);
        guest.receiveq(0).stock(7, 2048);

        deliver(port, 0, List.of(packet(1, 8000), packet(2, 8000), packet(3, 3000), packet(4, 9000)));

        assertThat(guest.receiveq(0).frames()).containsExactly(packet(1, 8000), packet(3, 3000));
        assertThat(guest.receiveq(0).outstanding()).isOne();
        assertThat(port.port().counters()).containsEntry(TX_FULL, 1L).containsEntry(TX_TOO_LONG, 1L);
    }

    @Test
    void withoutMergingAFrameMustFitOneChain() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);
        guest.receiveq(0).stock(1, 200);

        deliver(port, 0, List.of(packet(1, 500), packet(2, 100), packet(3, 100)));

        assertThat(guest.receiveq(0).frames()).containsExactly(packet(2, 100));
        assertThat(port.port().counters()).containsEntry(TX_FULL, 1L).containsEntry(TX_TOO_LONG, 1L);
    }

    @Test
    void segmentsLeaveAsOneFrameWhichComesBackAsTheSameSegments() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN | MERGEABLE | OFFLOADS, 1);
        List<byte[]> segments = IntStream.range(0, 40)
                .mapToObj(i -> TCP.id(i).seq(1400L * i).payload(1400).bytes())
                .toList();
        guest.receiveq(0).stock(64, 1536);

        deliver(port, 0, segments);
        List<DriverRing.Received> joined = guest.receiveq(0).receive();

        assertThat(joined).hasSize(1);
        byte[] header = Arrays.copyOf(joined.get(0).header().array(), 12);
        // NEEDS_CSUM, TCPV4, 54 bytes of headers, segments of 1400, the checksum at 34 + 16, and 37 buffers.
        assertThat(header).containsExactly(1, 1, 54, 0, 0x78, 5, 34, 0, 16, 0, 37, 0);
        for (int i = 0; i < 3; i++) { // more than a burst holds
            guest.transmitq(0)
                    .offer(guest.transmitq(0)
                            .readable(withHeader(header, joined.get(0).frame())));
        }
        assertThat(port.receive(120))
                .containsExactlyElementsOf(Stream.of(segments, segments, segments)
                        .flatMap(List::stream)
                        .toList());
        assertThat(port.port().counters()).containsEntry(RX_SEGMENTED, 3L).containsEntry(TX_COALESCED, 40L);
    }

    /** What is still in the ring survives an upgrade. */
    @Test
    void offloadedFramesStayInTheRingUntilTheirTurn() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN | OFFLOADS, 1);
        DriverRing out = guest.transmitq(0);
        byte[] inHundreds = {1, 1, 54, 0, 100, 0, 34, 0, 16, 0, 0, 0};
        for (int i = 0; i < 3; i++) {
            out.offer(out.readable(withHeader(inHundreds, TCP.payload(30_000).bytes())));
        }

        assertThat(port.port().queue(0).receive(new Burst())).isPositive();
        port.port().queue(0).release();

        assertThat(guest.stop()).containsExactly(0, 1);
        port.close();
        assertThat(port.count(RX_ABANDONED)).isOne();
    }

    @Test
    void framesThatAreDroppedEndAReceiveToo() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 2);
        var burst = new Burst(4);
        for (int i = 0; i < 8; i++) {
            guest.transmitq(i % 2).offer(new Buffer(GUEST_BASE, -1, 0));
        }

        port.port().queue(0).receive(burst);

        assertThat(port.count(RX_TOO_LONG)).isEqualTo(4);
    }

    @Test
    void anUnfinishedChecksumIsFinishedAndABadFrameIsOnlyCounted() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN | OFFLOADS, 1);
        DriverRing out = guest.transmitq(0);
        byte[] packet = TCP.payload(100).bytes();
        int pseudoHeader = 0x0a00 + 0x0005 + 0xc000 + 0x0209 + 6 + 120;
        byte[] unfinished =
                ByteBuffer.wrap(packet.clone()).putChar(50, (char) pseudoHeader).array();

        out.offer(out.readable(withHeader(new byte[] {1, 0, 0, 0, 0, 0, -1, -1, 16, 0, 0, 0}, unfinished)));
        out.offer(new Buffer(GUEST_BASE, -1, 0));
        out.offer(out.readable(withHeader(new byte[] {1, 0, 0, 0, 0, 0, 34, 0, 16, 0, 0, 0}, unfinished)));

        assertThat(port.receive(1)).containsExactly(packet);
        assertThat(port.port().counters())
                .containsEntry(RX_CHECKSUMMED, 1L)
                .containsEntry(RX_BAD_OFFLOAD, 1L)
                .containsEntry(RX_TOO_LONG, 1L)
                .containsEntry(FRONT_END_FAULTS, 0L);
    }

    @Test
    void queuesAreDealtOutToWorkers() throws Exception {
        TestPort port = open(2);
        FrontEnd guest = start(port, MODERN, 3);

        for (int pair = 0; pair < 3; pair++) {
            guest.transmitq(pair).transmit(packet(pair, 50));
            guest.receiveq(pair).stock(4, 2048);
        }
        assertThat(port.drain(0)).containsExactlyInAnyOrder(packet(0, 50), packet(2, 50));
        assertThat(port.drain(1)).containsExactly(packet(1, 50));
        deliver(port, 1, List.of(packet(7, 50)));
        assertThat(guest.receiveq(1).frames()).containsExactly(packet(7, 50));

        for (int ring = 2; ring < 6; ring++) {
            guest.tell(SET_VRING_ENABLE, state(ring, 0));
        }
        guest.transmitq(1).transmit(packet(8, 50));
        deliver(port, 1, List.of(packet(9, 50)));
        assertThat(guest.receiveq(0).frames()).containsExactly(packet(9, 50));
        assertThat(port.drain()).isEmpty();
        assertThat(guest.transmitq(1).outstanding()).isZero();
        assertThat(port.count(RX_ABANDONED)).isOne();
    }

    @Test
    void workersThatShareARingLoseNothingAndKeepTheirOrder() throws Exception {
        TestPort port = open(2);
        FrontEnd guest = start(port, MODERN, 1);
        for (int round = 0; round < 20; round++) {
            guest.receiveq(0).stock(200, 256);
            var other = CompletableFuture.runAsync(() ->
                    IntStream.range(0, 100).forEach(id -> port.send(1, List.of(packet(id, 1)))));
            IntStream.range(0, 100).forEach(id -> port.send(0, List.of(packet(id, 2))));
            other.join();
            port.await(unused -> port.drain().isEmpty() && guest.receiveq(0).outstanding() == 0);

            List<Dissection> got =
                    guest.receiveq(0).frames().stream().map(Dissection::of).toList();
            for (int size : new int[] {1, 2}) {
                assertThat(got.stream()
                                .filter(each -> each.payload().length == size)
                                .map(Dissection::id))
                        .containsExactlyElementsOf(
                                IntStream.range(0, 100).boxed().toList());
            }
        }
    }

    @Test
    void kicksAreAskedForOnlyWhileTheWorkerSleeps() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);
        DriverRing out = guest.transmitq(0);
        QueueWaiter waiter = closing(QueueWaiter.of(List.of(port.port().queue(0))));
        for (int round = 0; round < 3; round++) {
            port.drain();
            assertThat(out.wantsKicks()).isFalse();
            assertThat(guest.receiveq(0).wantsKicks()).isFalse();

            var worker = CompletableFuture.runAsync(() -> {
                while (port.drain().isEmpty()) {
                    waiter.await(Long.MAX_VALUE);
                }
            });
            Patience.until(out::wantsKicks, () -> "the worker to sleep");
            out.transmit(packet(round, 50));
            worker.get(60, TimeUnit.SECONDS);
        }
    }

    @Test
    void aRingThatStartsWithNoKickWakesItsWorkerAndIsPolled() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);
        guest.ask(GET_VRING_BASE, List.of(), 1);
        QueueWaiter waiter = closing(QueueWaiter.of(List.of(port.port().queue(0))));
        var worker = CompletableFuture.supplyAsync(() -> {
            List<byte[]> packets = List.of();
            for (; packets.isEmpty(); packets = port.drain()) {
                waiter.await(Long.MAX_VALUE);
            }
            return packets;
        });
        Thread.sleep(50); // with no ring to read, nothing shows when it has gone to sleep

        guest.tell(SET_VRING_KICK, 0x100 | 1);
        guest.transmitq(0).transmit(packet(1, 50));

        assertThat(worker.get(20, TimeUnit.SECONDS)).containsExactly(packet(1, 50));
    }

    @Test
    void interruptsAreSentUnlessTheGuestPolls() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);
        guest.rings.forEach(ring -> ring.take(ring.call));

        exchange(port, guest);
        assertThat(guest.rings).allMatch(ring -> ring.take(ring.call));

        guest.rings.forEach(DriverRing::suppressInterrupts);
        exchange(port, guest);
        assertThat(guest.rings).noneMatch(ring -> ring.take(ring.call));
    }

    @Test
    void aBurstOfJoinedFramesIsOneInterrupt() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN | MERGEABLE | OFFLOADS, 1);
        DriverRing in = guest.receiveq(0);
        in.stock(16, 2048);
        in.take(in.call);
        List<byte[]> runsOfTwo = IntStream.range(0, 16)
                .mapToObj(i -> TCP.id(i).seq(500L * (i + i / 2)).payload(500).bytes())
                .toList();

        deliver(port, 0, runsOfTwo);

        assertThat(in.frames()).hasSize(8);
        assertThat(in.signals(in.call)).isOne();
    }

    @Test
    @Tag("slow")
    void theIndexesWrapAndNothingIsAllocated() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN | MERGEABLE, 1);
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        PortQueue queue = port.port().queue(0);
        var burst = new Burst(64);
        List<byte[]> packets = packets(64);
        int roundsThatAllocated = 0;
        for (int round = 0; round < 1100; round++) {
            packets.forEach(guest.transmitq(0)::transmit);
            guest.receiveq(0).stock(64, 256);
            long before = threads.getCurrentThreadAllocatedBytes();
            queue.receive(burst.clear());
            for (int i = 0; i < burst.size(); i++) {
                queue.send(burst, i);
            }
            queue.flush();
            while (guest.receiveq(0).outstanding() > 0) {
                queue.receive(burst);
            }
            queue.release();
            roundsThatAllocated += threads.getCurrentThreadAllocatedBytes() == before ? 0 : 1;
            assertThat(Arrays.deepEquals(guest.receiveq(0).frames().toArray(), packets.toArray()))
                    .isTrue();
        }
        assertThat(guest.stop()).containsOnly(1100 * 64 - 65536);
        assertThat(roundsThatAllocated).isLessThan(50); // the JVM allocates now and then as it loads and compiles
    }

    @Test
    void aFrontEndMayResetLeaveAndReturn() throws Exception {
        TestPort port = open(1);
        port.send(packet(1, 50));
        assertThat(port.count(TX_LINK_DOWN)).isOne();
        FrontEnd guest = start(port, MODERN, 1);
        exchange(port, guest);

        assertThat(guest.stop()).containsExactly(1, 1);
        awaitEvent("down: the front end has not started the device");
        port.await(live -> !live.isUp());
        guest.start(LEGACY, 1);
        port.await(LivePort::isUp);
        exchange(port, guest);

        guest.hangUp();
        port.await(live -> !live.isUp());
        guest.transmitq(0).transmit(packet(5, 50));
        guest.reconnect(UnixSockets.connect(socket().toString()));
        port.await(LivePort::isUp);
        assertThat(port.receive(1)).containsExactly(packet(5, 50));
        exchange(port, guest);

        guest.tell(RESET_OWNER);
        port.await(live -> !live.isUp());
        guest.close();
        exchange(port, start(port, MODERN, 2));
        assertThat(port.count(LINK_LOSSES)).isEqualTo(3);
    }

    @Test
    void aResetDisablesTheRings() throws Exception {
        TestPort port = open(2);
        FrontEnd guest = start(port, MODERN, 2);

        guest.tell(RESET_DEVICE);
        port.await(live -> !live.isUp());
        for (DriverRing ring : guest.rings) {
            guest.ask(SET_VRING_KICK, List.of(ring.kick), ring.index);
        }
        guest.tell(SET_VRING_ENABLE, state(0, 1)); // the next driver uses only the first pair
        port.await(LivePort::isUp);

        guest.receiveq(0).stock(1, 2048);
        deliver(port, 1, List.of(packet(1, 50)));
        assertThat(guest.receiveq(0).frames()).containsExactly(packet(1, 50));
    }

    @Test
    void theFrontEndMaySetTheMtu() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);
        assertThat(port.port().mtu()).isEqualTo(1500);

        guest.tell(NET_SET_MTU, 4000);

        port.await(live -> live.mtu() == 4000);
    }

    @Test
    @Tag("slow")
    void memoryIsReplacedAndFrontEndsLeaveUnderTraffic() throws Exception {
        TestPort port = open(1);
        var running = new AtomicBoolean(true);
        var worker = CompletableFuture.runAsync(() -> {
            while (running.get()) {
                port.send(0, port.drain());
                LockSupport.parkNanos(1);
            }
        });
        long descriptors = 0;
        try {
            for (int visit = 0; visit < 8; visit++) {
                FrontEnd guest = start(port, MODERN, 1);
                for (int round = 0; round < 10; round++) {
                    guest.receiveq(0).stock(20, 2048);
                    packets(20).forEach(guest.transmitq(0)::transmit);
                    guest.sendMemory();
                }
                port.await(unused -> worker.isDone() || guest.receiveq(0).outstanding() == 0);
                assertThat(guest.receiveq(0).frames()).hasSize(200);
                guest.close();
                port.await(live -> !live.isUp());
                descriptors = visit == 0 ? openDescriptors() : descriptors;
            }
        } finally {
            running.set(false);
        }
        worker.join();
        assertThat(openDescriptors()).isLessThanOrEqualTo(descriptors);
        // Only the back end maps the second region by itself.
        assertThat(Files.readAllLines(Path.of("/proc/self/maps")))
                .noneMatch(line -> line.contains(".guest") && line.contains(" %08x ".formatted(SECOND_REGION)));
    }

    private static long openDescriptors() throws IOException {
        try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
            return open.count();
        }
    }
}
