package io.millrace.bench;

import io.millrace.engine.Timeouts;
import io.millrace.policy.Acl;
import java.time.Duration;

/** Established traffic in which one packet of each burst is a SYN that nobody answers, and one such expires each poll. */
final class Churn implements Workload {
    /** The clock runs fast enough that about this many wait to expire. */
    private static final int WAITING = 1 << 19;

    /** None is shorter, or on that clock the established flows would seem idle, and each be checked for expiry. */
    private static final Duration TIMEOUT = Timeouts.DEFAULT.tcpOpening();

    private static final int CLIENTS = 1 << 21;

    private final Forwarding established;
    private final Gateway gateway;
    private final Template syn = Template.of(Shape.IPV4, true, "S", 0, 0);
    private final int flows;
    private long opened;

    Churn(int flows) {
        this.flows = flows;
        gateway = new Gateway(
                Gateway.engine(flows + 2 * WAITING, Acl.denyIn(), Gateway.SNAT, Gateway.HOP)
                        .timeouts(Timeouts.DEFAULT.udp(TIMEOUT).icmp(TIMEOUT))
                        .build(),
                Shape.IPV4);
        established = new Forwarding(gateway, flows);
        while (opened <= WAITING) {
            burst();
        }
    }

    @Override
    public void burst() {
        established.fill(BURST - 1);
        int flow = flows + (int) (opened++ % CLIENTS);
        gateway.add(syn, BURST - 1, Draws.address(flow), Draws.port(flow));
        gateway.now += TIMEOUT.toNanos() / WAITING;
        gateway.process();
        gateway.poll();
        gateway.engine.exceptions().poll(packet -> {}, BURST);
    }

    @Override
    public void verify() {
        Workload.require(gateway.engine.counters().connectionsOpen() <= flows + WAITING + BURST, "expiry fell behind");
    }

    @Override
    public void close() {
        gateway.close();
    }
}
