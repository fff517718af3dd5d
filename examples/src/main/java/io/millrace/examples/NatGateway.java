package io.millrace.examples;

import io.millrace.engine.Address;
import io.millrace.engine.Connection;
import io.millrace.engine.Decision;
import io.millrace.engine.EndReason;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Port;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.policy.Acl;
import io.millrace.policy.Snat;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Set;

/** A NAT gateway that works in bursts, as it would behind a NIC, with a layer of its own. */
public final class NatGateway {
    private static final int SLOT_BYTES = 2048;
    private static final int HEADROOM = 128;

    /** Only subscribers get out. It is asked about a connection's first packet, and never about the rest. */
    record Subscribers(Set<Address> paidUp) implements Layer {
        @Override
        public void decide(Decision decision) {
            boolean leaving = decision.isOutbound() && decision.hasIp();
            if (leaving && !paidUp.contains(decision.source().address())) {
                decision.reject();
            }
        }
    }

    private final Engine engine;
    private final Worker worker;
    private final Burst burst = new Burst().headroom(HEADROOM);
    /** Stands for a NIC's receive ring. It is off the heap, so packets are edited where they lie. */
    private final ByteBuffer ring = ByteBuffer.allocateDirect(Burst.MAX_CAPACITY * SLOT_BYTES);

    private NatGateway(Engine engine, Worker worker) {
        this.engine = engine;
        this.worker = worker;
    }

    public static void main(String[] args) {
        var subscribers = new Subscribers(Set.of(Address.of("10.0.0.5"), Address.of("10.0.0.6")));
        try (Engine engine = Engine.builder()
                        .maxConnections(10_000)
                        .uplink("wan")
                        .port("lan", subscribers, Acl.denyIn(), Snat.to("203.0.113.1"))
                        .onConnectionEnd(NatGateway::log)
                        .build();
                Worker worker = engine.newWorker()) {
            var gateway = new NatGateway(engine, worker);
            gateway.receive(
                    engine.port("lan"),
                    0,
                    Frame.udp("10.0.0.5:40000", "198.51.100.7:53"),
                    Frame.tcp("10.0.0.6:50000", "198.51.100.8:443").flags("S"),
                    Frame.tcp("10.0.0.66:50000", "198.51.100.8:443").flags("S"));
            gateway.receive(
                    engine.port("wan"),
                    Duration.ofMillis(20).toNanos(),
                    Frame.udp("198.51.100.7:53", "203.0.113.1:40000"),
                    Frame.udp("192.0.2.99:53", "203.0.113.1:40000"));
            gateway.poll(Duration.ofMinutes(3).toNanos()); // time is ours to give: the UDP connection is now too old
            System.out.println(engine.counters().connectionsOpen() + " connection still open");
        }
    }

    private void receive(Port port, long now, Frame... frames) {
        burst.clear().from(port);
        for (Frame frame : frames) {
            byte[] bytes = frame.bytes();
            int offset = burst.size() * SLOT_BYTES + HEADROOM;
            burst.add(ring.put(offset, bytes), offset, bytes.length);
        }
        worker.process(burst, now);
        transmit();
        poll(now);
    }

    /** Expires connections, and sends what the engine made itself, such as the RST for a rejected SYN. */
    private void poll(long now) {
        while (worker.poll(burst.clear(), now) > 0) {
            transmit();
        }
    }

    private void transmit() {
        for (int i = 0; i < burst.size(); i++) {
            Dissection packet = Dissection.of(burst.toArray(i));
            switch (burst.verdict(i)) {
                case FORWARD -> System.out.println(engine.port(burst.egress(i)).name() + " gets " + packet);
                case DROP ->
                    System.out.println(
                            "dropped " + packet + ": " + burst.dropReason(i).label());
                default -> {} // the engine took a copy
            }
        }
    }

    private static void log(Connection connection, EndReason why) {
        System.out.printf(
                "%s: %s as %s, packets out %d, in %d%n",
                why.label(),
                connection.client(),
                connection.translatedClient(),
                connection.clientPackets(),
                connection.serverPackets());
    }
}
