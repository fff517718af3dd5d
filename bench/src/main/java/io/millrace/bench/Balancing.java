package io.millrace.bench;

import io.millrace.engine.Address;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.policy.Balancer;
import io.millrace.policy.Dnat;

/**
 * New connections through a {@link Balancer}, each a SYN from a new client to a random service. A service has its own address
 * and four weighted backends. The table is small and full, so each SYN evicts an earlier one.
 */
final class Balancing extends InboundOpens {
    private static final int BACKENDS = 4;
    private static final int FIRST_VIP = 100 << 24;

    private final int services;

    Balancing(int services) {
        super(balancer(services));
        this.services = services;
    }

    private static Layer balancer(int services) {
        Balancer.Builder balancer = Balancer.builder();
        for (int service = 0; service < services; service++) {
            balancer.tcp(Address.ipv4(FIRST_VIP + service) + ":443");
            for (int backend = 0; backend < BACKENDS; backend++) {
                balancer.backend(Address.ipv4((172 << 24) + BACKENDS * service + backend) + ":8443", 1 + backend % 2);
            }
        }
        return balancer.build();
    }

    /** Its ratio is what a connection costs with so many services, over what it costs with ten. */
    static String againstTen(int services, double seconds) {
        return Comparisons.of(new Balancing(FEW), new Balancing(services), seconds);
    }

    /** Forwarding through a balancer, which counts each packet, against a forward that makes the same rewrite. */
    static String counting(int flows, double seconds) {
        String backend = "172.16.0.1:8443";
        Layer balancer = Balancer.tcp(Shape.IPV4.server, backend);
        Layer forward = Dnat.of(Match.any().proto(6).dstPort(443), backend);
        return Comparisons.of(OneDirection.inbound(flows, balancer), OneDirection.inbound(flows, forward), seconds);
    }

    @Override
    void add(int slot, long draw, int host, int port) {
        gateway.add(syn, slot, (10 << 24) + host, port);
        redirect(gateway.slots.address(slot), FIRST_VIP + Draws.uniform(draw, services));
    }

    private static void redirect(long frame, int destination) {
        long change = Checksum.word(~Draws.SERVER) + Checksum.word(destination);
        long tcp = frame + Shape.IPV4.tcpOffset();
        Slots.put32(frame + Shape.IPV4.addressOffset(false), destination);
        Slots.put16(tcp + Template.IPV4_CHECKSUM, Checksum.of(Checksum.sumOf(tcp + Template.IPV4_CHECKSUM) + change));
        Slots.put16(tcp + Template.TCP_CHECKSUM, Checksum.of(Checksum.sumOf(tcp + Template.TCP_CHECKSUM) + change));
    }
}
