package io.millrace.bench;

import io.millrace.engine.Layer;

/** New connections from the uplink through one layer, into a small table. A subclass says where each SYN comes from and goes. */
abstract class InboundOpens implements Workload {
    /** How many services or prefixes a large layer is compared with. */
    static final int FEW = 10;

    private static final int CONNECTIONS = 1 << 14;

    final Gateway gateway;
    final Template syn = Template.of(Shape.IPV4, true, "S", 0, 0);
    private long state;
    private long opened;

    InboundOpens(Layer layer) {
        gateway = new Gateway(Gateway.engine(CONNECTIONS, layer).build(), Shape.IPV4);
    }

    /** Adds a SYN to the burst. {@code draw} is random, and no two SYNs have the same {@code host} and {@code port}. */
    abstract void add(int slot, long draw, int host, int port);

    void process() {
        gateway.process();
    }

    @Override
    public final void burst() {
        gateway.slots.burst.clear().from(gateway.wan);
        for (int i = 0; i < BURST; i++) {
            state = Draws.next(state);
            add(i, state, (int) (opened >>> 16), (int) opened++ & 0xffff);
        }
        process();
        gateway.engine.exceptions().poll(packet -> {}, BURST);
    }

    @Override
    public final void verify() {
        Workload.require(gateway.engine.counters().connectionsCreated() == opened, "connections were shared");
    }

    @Override
    public final void close() {
        gateway.close();
    }
}
