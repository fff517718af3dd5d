package io.millrace.bench;

import io.millrace.engine.Layer;
import io.millrace.engine.Port;

/** ACKs in one direction of connections that are picked at random. Each has its own far host, counted from {@link #FIRST_HOST}. */
final class OneDirection implements Workload {
    static final int FIRST_HOST = 10 << 24;

    private final Gateway gateway;
    private final Port ingress;
    private final Template ack;
    private final int flows;
    private final long missesAtFirst;
    private long state;

    private OneDirection(int flows, Layer layer, boolean inbound) {
        this.flows = flows;
        gateway = new Gateway(Gateway.engine(flows, layer).build(), Shape.IPV4);
        ingress = inbound ? gateway.wan : gateway.lan;
        gateway.lan.replace(gateway.lan.policy().oneWayTcp(true));
        ack = Template.of(Shape.IPV4, inbound, "A", 1, 1);
        sendToAll(Template.of(Shape.IPV4, inbound, "S", 0, 0));
        sendToAll(ack);
        missesAtFirst = gateway.engine.counters().slowPath();
    }

    static OneDirection inbound(int flows, Layer layer) {
        return new OneDirection(flows, layer, true);
    }

    static OneDirection outbound(int flows, Layer layer) {
        return new OneDirection(flows, layer, false);
    }

    /** How many packets have found their connection stale. */
    long revalidations() {
        return gateway.engine.counters().slowPath() - missesAtFirst;
    }

    @Override
    public void burst() {
        gateway.slots.burst.clear().from(ingress);
        for (int i = 0; i < BURST; i++) {
            state = Draws.next(state);
            gateway.add(ack, i, FIRST_HOST + Draws.uniform(state, flows), 20_000);
        }
        gateway.process();
    }

    @Override
    public void verify() {
        Workload.require(gateway.engine.counters().connectionsCreated() == flows, "connections were lost");
    }

    @Override
    public void close() {
        gateway.close();
    }

    private void sendToAll(Template segment) {
        for (int flow = 0; flow < flows; ) {
            gateway.slots.burst.clear().from(ingress);
            for (int i = 0; i < BURST && flow < flows; i++) {
                gateway.add(segment, i, FIRST_HOST + flow++, 20_000);
            }
            gateway.process();
        }
    }
}
