package io.millrace.ports.vhost;

import static io.millrace.ports.PortCounter.TX_PACKETS;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.ports.LivePort;
import io.millrace.ports.PortException;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Poller;
import io.millrace.ports.internal.live.linux.SystemException;
import io.millrace.ports.internal.live.linux.UnixSockets;
import io.millrace.ports.live.TestPort;
import io.millrace.testkit.Frame;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** What the vhost-user tests share: a folder for sockets, and the ports and front ends to close afterwards. */
abstract class VhostTestbed {
    @TempDir
    Path folder;

    final List<String> events = new CopyOnWriteArrayList<>();

    private final Deque<AutoCloseable> opened = new ArrayDeque<>();

    @AfterEach
    void closeAll() throws Exception {
        while (!opened.isEmpty()) {
            opened.pop().close();
        }
    }

    <T extends AutoCloseable> T closing(T resource) {
        opened.push(resource);
        return resource;
    }

    Path socket() {
        return folder.resolve("vm.sock");
    }

    String spec() {
        return "vhost-user:" + socket();
    }

    TestPort open(int queues) throws PortException {
        return open(spec(), queues);
    }

    TestPort open(String spec, int queues) throws PortException {
        return closing(new TestPort(LivePort.open(spec, queues, events::add)));
    }

    FrontEnd connect(Path path) throws IOException, SystemException {
        return closing(new FrontEnd(UnixSockets.connect(path.toString())));
    }

    FrontEnd accept(Fd listener) throws IOException, SystemException {
        try (var poller = new Poller(1)) {
            poller.watch(listener.number);
            poller.sleep(TimeUnit.MINUTES.toNanos(1));
        }
        return closing(new FrontEnd(Objects.requireNonNull(UnixSockets.accept(listener), "nothing has connected")));
    }

    FrontEnd start(TestPort port, long features, int pairs) throws IOException, SystemException {
        FrontEnd guest = connect(socket()).start(features, pairs);
        port.await(LivePort::isUp);
        return guest;
    }

    void awaitEvent(String text) {
        Patience.until(() -> events.stream().anyMatch(line -> line.contains(text)), () -> text + " in " + events);
    }

    static byte[] packet(int id, int payloadBytes) {
        return Frame.udp("10.0.0.5:4000", "192.0.2.9:53")
                .id(id)
                .payload(payloadBytes)
                .bytes();
    }

    static List<byte[]> packets(int count) {
        return IntStream.range(0, count).mapToObj(id -> packet(id, 20 + id)).toList();
    }

    /** Checks that a packet crosses each way. */
    static void exchange(TestPort port, FrontEnd guest) {
        byte[] up = packet(1, 100);
        byte[] down = packet(2, 200);
        guest.receiveq(0).stock(1, 2048);
        guest.transmitq(0).transmit(up);
        assertThat(port.receive(1)).containsExactly(up);
        deliver(port, 0, List.of(down));
        assertThat(guest.receiveq(0).frames()).containsExactly(down);
    }

    /** Sends, and waits until each packet is counted: the port's thread may have the ring for a moment. */
    static void deliver(TestPort port, int queue, List<byte[]> packets) {
        long goal = accounted(port) + packets.size();
        var full = new Burst(1);
        full.add(new byte[1], 0, 1);
        port.send(queue, packets);
        port.await(unused -> {
            port.port().queue(queue).receive(full); // retries the flush, and takes nothing
            return accounted(port) == goal;
        });
    }

    private static long accounted(TestPort port) {
        return port.port().counters().entrySet().stream()
                .filter(each -> each.getKey() == TX_PACKETS
                        || (each.getKey().isLoss() && each.getKey().label().startsWith("tx")))
                .mapToLong(Map.Entry::getValue)
                .sum();
    }
}
