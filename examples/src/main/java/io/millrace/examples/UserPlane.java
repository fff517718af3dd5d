package io.millrace.examples;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Prefix;
import io.millrace.engine.Step;
import io.millrace.engine.Worker;
import io.millrace.parser.TunnelType;
import io.millrace.parser.Verdict;
import io.millrace.policy.Meter;
import io.millrace.policy.Usage;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * A 5G user plane as one layer. Its port faces the base stations in GTP-U (N3), and the uplink is the internet (N6). It leaves
 * out PFCP, GTP-U echoes and the MTU.
 */
public final class UserPlane implements Layer {
    static final String N3 = "192.0.2.1";
    private static final Prefix BASE_STATIONS = Prefix.of("192.0.2.128/25");
    private static final Prefix SUBSCRIBERS = Prefix.of("10.64.0.0/14");

    /** One step serves every session. Its operands are the base station's address, the downlink TEID and the QFI. */
    private static final Step FROM_RADIO =
            Step.of("""
            unwrap gtpu
            set eth.src 02:00:00:00:06:01
            set eth.dst 02:00:00:00:06:fe
            """, """
            wrap gtpu id $4 downlink_qfi $8 src %s dst $0 src_mac 02:00:00:00:03:01 dst_mac 02:00:00:00:03:fe
            """.formatted(N3)).at(List.of(Address.of(N3))).hearing(BASE_STATIONS::contains);

    private static final Step TO_RADIO = FROM_RADIO.inverse();
    private static final Meter UPLINK_RATE = Meter.out(1_000_000, 3_000);
    private static final Meter DOWNLINK_RATE = Meter.in(10_000_000, 30_000);

    /** The id, from 1, is also the uplink TEID and the host part of the address. The base station chooses the downlink TEID. */
    record Session(int id, Address baseStation, int downlinkTeid, int qfi) {}

    private final AtomicReferenceArray<Session> sessions = new AtomicReferenceArray<>(1 << (32 - SUBSCRIBERS.length()));
    final Usage usage = new Usage();

    UserPlane() {}

    void establish(Session session) {
        usage.open(session.id());
        sessions.set(session.id(), session);
    }

    /** Only this subscriber's connections meet the layer again, each at its next packet. */
    void handOver(Engine engine, Session moved) {
        sessions.set(moved.id(), moved);
        engine.revalidate(moved.id());
    }

    @Override
    public void decide(Decision decision) {
        Session session = sessionOf(decision);
        if (session == null) {
            decision.drop("no-session");
            return;
        }
        int id = session.id();
        decision.setUserData(id);
        decision.dependOn(id);
        if (!decision.isOutbound()) {
            police(decision, DOWNLINK_RATE, UPLINK_RATE, id);
            tunnel(decision, TO_RADIO, session);
            decision.expectRepliesInTunnel(id);
        } else if (hostPart(decision.inner().ipVersion(), decision.inner().srcLow()) == id) {
            tunnel(decision, FROM_RADIO, session);
            police(decision, UPLINK_RATE, DOWNLINK_RATE, id);
        } else {
            decision.drop("wrong-source");
        }
    }

    private @Nullable Session sessionOf(Decision decision) {
        long id;
        if (decision.isRevalidation()) {
            id = decision.userData(); // the stored outer headers may be from before a handover
        } else if (decision.isOutbound()) {
            id = decision.tunnelType() == TunnelType.GTPU && decision.hasInner() ? decision.tunnelId() : 0;
        } else {
            id = hostPart(decision.ipVersion(), decision.dstLow());
        }
        return id < sessions.length() ? sessions.get((int) id) : null;
    }

    /** 0 for an address that is no subscriber's. */
    private static long hostPart(int ipVersion, long address) {
        return SUBSCRIBERS.contains(ipVersion, 0, address)
                ? address - SUBSCRIBERS.address().low()
                : 0;
    }

    private static void tunnel(Decision decision, Step step, Session session) {
        decision.operands()
                .putAddress(session.baseStation())
                .putInt(session.downlinkTeid())
                .putByte(session.qfi())
                .run(step);
    }

    /** Replies meet the steps in reverse, so both directions are metered before they are counted. */
    private void police(Decision decision, Meter requests, Meter replies, int id) {
        requests.apply(decision, id);
        usage.count(decision, id);
        replies.apply(decision, id);
    }

    public static void main(String[] args) {
        var plane = new UserPlane();
        var builder = Engine.builder().maxConnections(10_000).uplink("n6").port("n3", plane);
        try (Engine engine = builder.build();
                Worker worker = engine.newWorker()) {
            plane.establish(new Session(1, Address.of("192.0.2.130"), 7001, 9));
            plane.establish(new Session(2, Address.of("192.0.2.130"), 7002, 5));
            Frame query = Frame.udp("10.64.0.1:40000", "198.51.100.7:53");
            Frame answer = Frame.udp("198.51.100.7:53", "10.64.0.1:40000");
            Frame call = Frame.udp("198.51.100.9:5060", "10.64.0.2:5060");
            Frame pickUp = Frame.udp("10.64.0.2:5060", "198.51.100.9:5060");

            send(engine, worker, "1 asks", "n3", query.inGtpu("192.0.2.130", N3, 1));
            send(engine, worker, "1 is answered", "n6", answer);
            send(engine, worker, "2 is called", "n6", call);
            send(engine, worker, "2 picks up", "n3", pickUp.inGtpu("192.0.2.130", N3, 2));

            plane.handOver(engine, new Session(1, Address.of("192.0.2.131"), 8001, 9));
            send(engine, worker, "1 has moved", "n6", answer);
            send(engine, worker, "1 asks from there", "n3", query.inGtpu("192.0.2.131", N3, 1));

            send(engine, worker, "1 exceeds its rate", "n3", query.payload(3000).inGtpu("192.0.2.131", N3, 1));
            send(engine, worker, "2 poses as 1", "n3", query.inGtpu("192.0.2.130", N3, 2));
            send(engine, worker, "no base station", "n3", query.inGtpu("203.0.113.66", N3, 1));

            System.out.println("wrong-source drops: " + engine.counters().drops("wrong-source"));
            System.out.println("1 used " + plane.usage.read(1));
            System.out.println("2 used " + plane.usage.read(2));
        }
    }

    private static void send(Engine engine, Worker worker, String event, String port, Frame frame) {
        ByteBuffer packet = frame.buffer();
        System.out.printf("%-20s", event + ":");
        if (worker.process(engine.port(port), packet, 0) != Verdict.FORWARD) {
            System.out.println("dropped, " + worker.lastDropReason().label());
            return;
        }
        Dissection sent = Dissection.ofBuffer(packet);
        String tunnel = port.equals("n6") ? ", TEID " + sent.tunnelId() + ", QFI " + sent.qfi() : "";
        System.out.println(worker.lastEgress().name() + " to " + sent.destination() + tunnel);
    }
}
