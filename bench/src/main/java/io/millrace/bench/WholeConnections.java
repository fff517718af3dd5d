package io.millrace.bench;

import io.millrace.policy.Acl;

/**
 * Opens and closes TCP connections, six packets each, through a filter and a NAT, while others stay open. The table is
 * at its limit, so each new connection also ends a closed one, and the copies of its SYNs and FINs are read.
 */
final class WholeConnections implements Workload {
    private static final int LINGERING = 65_536;
    /** More clients than linger, so that each has ended before it comes again. */
    private static final int CLIENTS = 1 << 21;

    final Gateway gateway;

    private final Template fin = Template.of(Shape.IPV4, true, "FA", 1, 1);
    private final Template finAck = Template.of(Shape.IPV4, false, "FA", 1, 2);
    private final Template lastAck = Template.of(Shape.IPV4, true, "A", 2, 2);
    private final int others;
    private long opened;

    WholeConnections(int others) {
        this.others = others;
        gateway = new Gateway(
                Gateway.engine(others + LINGERING, Acl.denyIn(), Gateway.SNAT).build(), Shape.IPV4);
        gateway.establish(others);
    }

    @Override
    public void burst() {
        int first = others + (int) (opened % CLIENTS);
        gateway.handshake(first, BURST);
        gateway.sendOut(fin, first, BURST);
        gateway.sendBack(finAck, BURST);
        gateway.sendOut(lastAck, first, BURST);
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
}
