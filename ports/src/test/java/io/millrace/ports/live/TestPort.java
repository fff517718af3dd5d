package io.millrace.ports.live;

import io.millrace.parser.Burst;
import io.millrace.ports.LivePort;
import io.millrace.ports.PortCounter;
import io.millrace.ports.PortQueue;
import io.millrace.testkit.live.Patience;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** A port, used with arrays. */
public record TestPort(LivePort port) implements AutoCloseable {
    public void send(byte[]... packets) {
        send(0, List.of(packets));
    }

    public void send(int queue, List<byte[]> packets) {
        Burst burst = new Burst().link(port.link());
        PortQueue out = port.queue(queue);
        for (byte[] packet : packets) {
            out.send(burst, burst.clear().add(packet, 0, packet.length));
        }
        out.flush();
    }

    /** What is waiting on one queue. */
    public List<byte[]> drain(int queue) {
        var packets = new ArrayList<byte[]>();
        Burst burst = new Burst();
        while (port.queue(queue).receive(burst.clear()) > 0) {
            for (int i = 0; i < burst.size(); i++) {
                packets.add(burst.toArray(i));
            }
            port.queue(queue).release();
        }
        return packets;
    }

    public List<byte[]> drain() {
        var packets = new ArrayList<byte[]>();
        for (int queue = 0; queue < port.queueCount(); queue++) {
            packets.addAll(drain(queue));
        }
        return packets;
    }

    /** Waits for at least so many packets. */
    public List<byte[]> receive(int count) {
        var packets = new ArrayList<byte[]>();
        Patience.until(
                () -> {
                    packets.addAll(drain());
                    return packets.size() >= count;
                },
                () -> count + " packets; there are " + packets.size() + " and " + port.counters());
        return packets;
    }

    public long count(PortCounter counter) {
        return port.counters().get(counter);
    }

    public void await(Predicate<LivePort> condition) {
        Patience.until(() -> condition.test(port), () -> "a change of " + port + ": " + port.counters());
    }

    @Override
    public void close() {
        port.close();
    }
}
