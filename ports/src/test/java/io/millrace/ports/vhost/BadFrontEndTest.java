package io.millrace.ports.vhost;

import static io.millrace.ports.PortCounter.FRONT_END_FAULTS;
import static io.millrace.ports.vhost.DriverRing.INDIRECT;
import static io.millrace.ports.vhost.DriverRing.SIZE;
import static io.millrace.ports.vhost.DriverRing.WRITE;
import static io.millrace.ports.vhost.FrontEnd.FIRST_BUFFER;
import static io.millrace.ports.vhost.FrontEnd.GET_FEATURES;
import static io.millrace.ports.vhost.FrontEnd.GUEST_BASE;
import static io.millrace.ports.vhost.FrontEnd.MEMORY_BYTES;
import static io.millrace.ports.vhost.FrontEnd.MERGEABLE;
import static io.millrace.ports.vhost.FrontEnd.MODERN;
import static io.millrace.ports.vhost.FrontEnd.NET_SET_MTU;
import static io.millrace.ports.vhost.FrontEnd.PROCESS_BASE;
import static io.millrace.ports.vhost.FrontEnd.SET_FEATURES;
import static io.millrace.ports.vhost.FrontEnd.SET_MEM_TABLE;
import static io.millrace.ports.vhost.FrontEnd.SET_VRING_ADDR;
import static io.millrace.ports.vhost.FrontEnd.SET_VRING_CALL;
import static io.millrace.ports.vhost.FrontEnd.SET_VRING_ERR;
import static io.millrace.ports.vhost.FrontEnd.SET_VRING_KICK;
import static io.millrace.ports.vhost.FrontEnd.SET_VRING_NUM;
import static io.millrace.ports.vhost.FrontEnd.state;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.ports.LivePort;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Struct;
import io.millrace.ports.live.TestPort;
import io.millrace.ports.vhost.DriverRing.Buffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

@EnabledOnOs(OS.LINUX)
class BadFrontEndTest extends VhostTestbed {
    private static final long END = GUEST_BASE + MEMORY_BYTES;
    private static final long FIONBIO = 0x5421;

    interface Misstep {
        void take(FrontEnd guest) throws Exception;
    }

    static Stream<Arguments> badChains() {
        return Stream.of(0, WRITE).flatMap(way -> {
            var good = new Buffer(GUEST_BASE + FIRST_BUFFER, 16, way);
            return Stream.of(
                    chain(way, "points outside", ring -> ring.offer(new Buffer(GUEST_BASE - 1, 100, way))),
                    chain(way, "points outside", ring -> ring.offer(new Buffer(END - 50, 100, way))),
                    chain(way, "points outside", ring -> ring.offer(new Buffer(-20, 100, way))),
                    chain(way, "points outside", ring -> ring.offer(new Buffer(END - 16, 32, INDIRECT))),
                    chain(way, "index is outside", ring -> ring.offerHead(SIZE)),
                    chain(way, "index is outside", ring -> link(ring, good, SIZE)),
                    chain(way, "a chain loops", ring -> link(ring, new Buffer(GUEST_BASE, 0, way), 0)),
                    chain(way, "more buffers are available", ring -> ring.publish(SIZE + 1)),
                    chain(way, "is nested", ring -> ring.offer(ring.table(ring.table(good)))),
                    chain(way, "is nested", ring -> ring.offer(ring.table(good), good)),
                    chain(way, "is nested", ring -> ring.offer(new Buffer(GUEST_BASE, 17, INDIRECT))),
                    chain(way, "WRITE flag", ring -> ring.offer(new Buffer(GUEST_BASE, 100, way ^ WRITE))),
                    chain(way, "shorter than the", ring -> ring.offer(new Buffer(good.address(), 11, way))));
        });
    }

    private static Arguments chain(int way, String cause, Consumer<DriverRing> spoil) {
        return Arguments.of(way == WRITE ? "receiveq1" : "transmitq1", cause, spoil);
    }

    private static void link(DriverRing ring, Buffer buffer, int next) {
        ring.describe(ring.descriptors, 0, buffer, next);
        ring.offerHead(0);
    }

    @ParameterizedTest(name = "{0}: {1}")
    @MethodSource("badChains")
    void aBadRingStopsTheDeviceUntilItIsReset(String name, String cause, Consumer<DriverRing> spoil) throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN | MERGEABLE, 1);
        DriverRing ring = name.equals("receiveq1") ? guest.receiveq(0) : guest.transmitq(0);

        spoil.accept(ring);
        deliver(port, 0, List.of(packet(1, 100)));
        assertThat(port.drain()).isEmpty();

        awaitEvent(cause);
        assertThat(events).last().asString().contains("stopped until the device is reset: " + name);
        assertThat(port.port().isUp()).isFalse();
        assertThat(port.count(FRONT_END_FAULTS)).isOne();
        assertThat(ring.take(ring.error)).isTrue();

        guest.stop();
        guest.start(MODERN, 1);
        port.await(LivePort::isUp);
        exchange(port, guest);
    }

    @Test
    void aRingOutsideTheMemoryDoesNotStart() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);

        guest.tell(SET_VRING_ADDR, 1, PROCESS_BASE, PROCESS_BASE + MEMORY_BYTES - 8, PROCESS_BASE, 0);

        awaitEvent("transmitq1: the ring is misaligned, or outside");
        assertThat(port.drain()).isEmpty();
    }

    static Stream<Arguments> badMessages() {
        return Stream.of(
                message("request 99 is not supported", guest -> guest.send(99, 1, List.of())),
                message("version 1", guest -> guest.send(GET_FEATURES, 2, List.of())),
                message("payload of 4294967295", guest -> guest.sendBytes(Struct.ofInts(1, 1, -1), List.of())),
                message("SET_FEATURES: 0 bytes", guest -> guest.send(SET_FEATURES, 1, List.of())),
                message("bit 34 was not offered", guest -> guest.send(SET_FEATURES, 1, List.of(), 1L << 34)),
                message("power of two", guest -> guest.send(SET_VRING_NUM, 1, List.of(), state(0, 100))),
                message("no ring 256", guest -> guest.send(SET_VRING_NUM, 1, List.of(), state(256, 8))),
                message("an MTU is", guest -> guest.send(NET_SET_MTU, 1, List.of(), 1 << 16)),
                message("one eventfd", guest -> guest.send(SET_VRING_KICK, 1, List.of(), 1)),
                message("one eventfd", guest -> guest.send(SET_VRING_CALL, 1, List.of(guest.memoryFd), 0)),
                message("one eventfd", guest -> guest.send(SET_VRING_ERR, 1, List.of(guest.memoryFd), 0)),
                message("1 regions came with 0", guest -> guest.send(SET_MEM_TABLE, 1, List.of(), 1, 0, 1, 0, 0)),
                message("not in RAM", guest -> region(guest, guest.event(), 4096, 0)),
                message("past the end", guest -> region(guest, guest.memoryFd, MEMORY_BYTES, 1)),
                message("past the end", guest -> region(guest, guest.memoryFd, 4096, -4096)),
                message("past 4 TiB", guest -> region(guest, guest.memoryFd, 1L << 46, 0)));
    }

    private static Arguments message(String cause, Misstep misstep) {
        return Arguments.of(cause, misstep);
    }

    private static void region(FrontEnd guest, Fd file, long bytes, long offset) throws Exception {
        guest.send(SET_MEM_TABLE, 1, List.of(file), 1, GUEST_BASE, bytes, PROCESS_BASE, offset);
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("badMessages")
    void aBadMessageEndsTheConnectionAndTheNextIsServed(String cause, Misstep misstep) throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);

        misstep.take(guest);

        awaitEvent(cause);
        assertThat(guest.isHungUpOn()).isTrue();
        assertThat(port.count(FRONT_END_FAULTS)).isOne();
        exchange(port, start(port, MODERN, 1));
    }

    @Test
    @Tag("slow")
    void aMessageThatIsNeverFinishedEndsItToo() throws Exception {
        aBadMessageEndsTheConnectionAndTheNextIsServed(
                "left unfinished", guest -> guest.sendBytes(Struct.ofInts(SET_FEATURES, 1, 8), List.of()));
    }

    /** The same thread closes the port and hands it over, and an upgrade of all the ports waits for that. */
    @Test
    void messagesThatTrickleInDoNotKeepThePortsThread() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);
        int sent = 0;

        // Each write ends one message and begins the next, so the socket is never empty between two.
        guest.sendBytes(Struct.ofInts(NET_SET_MTU, 1, 8), List.of());
        for (; port.port().mtu() == 1500; sent++) {
            Thread.sleep(20);
            guest.sendBytes(Struct.ofInts(4000, 0, NET_SET_MTU, 1, 8), List.of());
        }
        guest.hangUp();

        assertThat(sent).isLessThan(50);
    }

    @Test
    void anEventfdThatIsFullAndBlockingDoesNotHoldTheWorker() throws Exception {
        TestPort port = open(1);
        FrontEnd guest = start(port, MODERN, 1);
        for (DriverRing ring : guest.rings) {
            ring.take(ring.call);
            ring.add(ring.call, -2);
            ring.call.control(FIONBIO, Struct.ofInts(0));
        }

        assertThat(CompletableFuture.runAsync(() -> exchange(port, guest))).succeedsWithin(60, TimeUnit.SECONDS);
    }
}
