package io.millrace.bench;

/** One connection that sends 1,500-byte packets, each written whole into its buffer, and acknowledges every burst. */
final class Transfer implements Workload {
    static final int IP_BYTES = 1500;
    private static final int PAYLOAD = IP_BYTES - 40;

    private final Gateway gateway;
    private final Template data =
            new Template(Shape.IPV4, true, Shape.IPV4.segment(true).payload(PAYLOAD));
    private final Template ack = Template.of(Shape.IPV4, false, "A", 1, 1);
    private int seq = 1;

    Transfer() {
        gateway = new Gateway(Gateway.engine(1, Gateway.SNAT, Gateway.HOP).build(), Shape.IPV4);
        gateway.lan.replace(gateway.lan.policy().strictTcp(true));
        gateway.establish(1);
    }

    @Override
    public void burst() {
        gateway.slots.burst.clear().from(gateway.lan);
        for (int i = 0; i < BURST; i++, seq += PAYLOAD) {
            data.setNumbers(seq, 1);
            gateway.add(data, i, Draws.address(0), Draws.port(0));
        }
        gateway.process();
        gateway.slots.burst.clear().from(gateway.wan);
        ack.setNumbers(1, seq);
        gateway.add(ack, 0, gateway.outsideAddresses[0], gateway.outsidePorts[0]);
        gateway.process();
    }

    @Override
    public void close() {
        gateway.close();
    }
}
