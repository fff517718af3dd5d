package io.millrace.bench;

import io.millrace.engine.Counters;
import io.millrace.parser.Burst;

/**
 * The engine's cheapest work, against which a feature's cost shows: each packet is the same outbound ACK of an
 * established flow, drawn at random. A miss voids the run.
 */
final class Forwarding implements Workload {
    /** In skewed traffic, 15 packets in 16 belong to this many flows. */
    private static final int ELEPHANTS = 512;

    final Gateway gateway;

    private final Template ack;
    private final int firstFlow;
    private final int flows;
    private final boolean skewed;
    private final long missesBefore;
    private long state = 1;

    /** The flows are established already. */
    Forwarding(Gateway gateway, Shape shape, int firstFlow, int flows, boolean skewed) {
        this.gateway = gateway;
        this.firstFlow = firstFlow;
        this.flows = flows;
        this.skewed = skewed;
        ack = Template.of(shape, true, "A", 1, 1);
        gateway.slots.burst.from(gateway.lan);
        missesBefore = gateway.engine.counters().slowPath();
    }

    static Forwarding of(Gateway gateway, Shape shape, int flows, boolean skewed) {
        gateway.establish(flows);
        return new Forwarding(gateway, shape, 0, flows, skewed);
    }

    @Override
    public void burst() {
        fill(BURST);
        gateway.process();
    }

    /** Starts a burst with this many packets. */
    void fill(int count) {
        Slots slots = gateway.slots;
        Burst burst = slots.burst.clear();
        long random = state;
        for (int i = 0; i < count; i++) {
            random = Draws.next(random);
            int flow = firstFlow + (skewed ? drawSkewed(random) : Draws.uniform(random, flows));
            long frame = slots.address(i);
            ack.write(frame, Draws.address(flow), Draws.port(flow));
            burst.addNative(frame, ack.length);
        }
        state = random;
    }

    private int drawSkewed(long random) {
        // Branch-free, or the generator's own mispredictions would be most of what is measured.
        int isElephant = -((int) (random >>> 28) & 15) >> 31;
        int elephant = Draws.uniform(random, ELEPHANTS) * (flows / ELEPHANTS);
        return elephant & isElephant | Draws.uniform(random, flows) & ~isElephant;
    }

    @Override
    public void verify() {
        Counters counters = gateway.engine.counters();
        Workload.require(counters.slowPath() == missesBefore, "packets missed their flows");
    }

    @Override
    public void close() {
        gateway.close();
    }
}
