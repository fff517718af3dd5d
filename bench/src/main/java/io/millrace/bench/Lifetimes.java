package io.millrace.bench;

import io.millrace.engine.Engine;
import io.millrace.policy.Acl;
import java.util.concurrent.locks.LockSupport;

/**
 * TCP connections at a steady pace, beside others that stay open. Their SYN, handshake and close are far enough apart to be
 * a record each for a standby, as across the Internet.
 */
final class Lifetimes implements Workload {
    private static final int STAGE_MILLIS = 50;
    private static final int LINGERING = 1 << 17;
    private static final int CLIENTS = 1 << 22;

    final Gateway gateway;
    long opened;

    private final Template syn = Template.of(Shape.IPV4, true, "S", 0, 0);
    private final Template synAck = Template.of(Shape.IPV4, false, "SA", 0, 1);
    private final Template fin = Template.of(Shape.IPV4, true, "FA", 1, 1);
    private final Template finAck = Template.of(Shape.IPV4, false, "FA", 1, 2);
    private final Template lastAck = Template.of(Shape.IPV4, true, "A", 2, 2);
    private final int others;
    private final int rate;
    private final int stage;
    private final boolean whole;
    private long unpaced;
    private long pacedSince;

    // The outside endpoints of the connections that are under way, as a ring.
    private final int[] addresses;
    private final int[] ports;

    /** Unless they are {@code whole}, they get no further than their SYNs. */
    Lifetimes(int others, int rate, int room, boolean whole) {
        this.whole = whole;
        this.others = others;
        this.rate = rate;
        stage = Math.max(1, (int) ((long) rate * STAGE_MILLIS / 1000 / BURST)) * BURST;
        addresses = new int[3 * stage];
        ports = new int[3 * stage];
        gateway = new Gateway(policy(others + room + 2 * stage).build(), Shape.IPV4);
        gateway.establish(others);
    }

    /** The table is at its limit, so each new connection also ends a closed one. */
    static Lifetimes whole(int others, int rate) {
        var traffic = new Lifetimes(others, rate, LINGERING, true);
        Timing.warmUp(traffic);
        return traffic;
    }

    static Engine.Builder policy(int connections) {
        return Gateway.engine(connections, Acl.denyIn(), Gateway.SNAT);
    }

    void startPace() {
        unpaced = opened;
        pacedSince = System.nanoTime();
    }

    void keepPace() {
        long due = unpaced + (long) ((System.nanoTime() - pacedSince) / 1e9 * rate);
        while (opened < due) {
            burst();
        }
        LockSupport.parkNanos(1_000_000);
    }

    @Override
    public void burst() {
        gateway.sendOut(syn, flow(0), BURST);
        gateway.noteOutside(BURST);
        System.arraycopy(gateway.outsideAddresses, 0, addresses, place(0), BURST);
        System.arraycopy(gateway.outsidePorts, 0, ports, place(0), BURST);
        if (whole && opened >= stage) {
            sendBack(synAck, 1);
            gateway.acknowledge(flow(1), BURST);
        }
        if (whole && opened >= 2L * stage) {
            gateway.sendOut(fin, flow(2), BURST);
            sendBack(finAck, 2);
            gateway.sendOut(lastAck, flow(2), BURST);
        }
        gateway.engine.exceptions().poll(packet -> {}, Integer.MAX_VALUE);
        opened += BURST;
    }

    @Override
    public void verify() {
        Workload.require(gateway.engine.counters().connectionsCreated() == others + opened, "connections were shared");
    }

    @Override
    public void close() {
        gateway.close();
    }

    private void sendBack(Template template, int stagesAgo) {
        System.arraycopy(addresses, place(stagesAgo), gateway.outsideAddresses, 0, BURST);
        System.arraycopy(ports, place(stagesAgo), gateway.outsidePorts, 0, BURST);
        gateway.sendBack(template, BURST);
    }

    private int place(int stagesAgo) {
        return (int) ((opened - (long) stagesAgo * stage) % ports.length);
    }

    private int flow(int stagesAgo) {
        return others + (int) ((opened - (long) stagesAgo * stage) % CLIENTS);
    }
}
