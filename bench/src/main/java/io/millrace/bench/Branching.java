package io.millrace.bench;

import io.millrace.engine.Address;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.Prefix;
import io.millrace.engine.Timeouts;
import io.millrace.policy.Acl;
import io.millrace.policy.Branch;
import io.millrace.policy.Nat;
import java.util.List;
import java.util.stream.IntStream;

/**
 * New connections through a {@link Branch}, each a SYN from a random host of a random prefix. The prefixes are /24s
 * scattered over 32.0.0.0/3, and each has a filter and a one-to-one NAT. Few connections wait to expire, so that the
 * table stays in the cache and hides little of the lookup's cost.
 */
final class Branching extends InboundOpens {
    private static final int WAITING = 1 << 10;
    private static final int NETWORKS = 1 << 21;

    private final int prefixes;

    /** The prefixes share so many different lists of layers. */
    Branching(int prefixes, int stacks) {
        super(branch(prefixes, stacks));
        this.prefixes = prefixes;
    }

    private static Layer branch(int prefixes, int stacks) {
        List<List<Layer>> layers =
                IntStream.range(0, stacks).mapToObj(Branching::stack).toList();
        Branch.Builder branch = Branch.builder();
        for (int prefix = 0; prefix < prefixes; prefix++) {
            branch.on(Prefix.of(Address.ipv4(network(prefix)) + "/24"), layers.get(prefix % stacks));
        }
        return branch.build();
    }

    /** Its ratio is what a connection costs with so many prefixes, over what it costs with ten. */
    static String againstTen(int prefixes, boolean shared, double seconds) {
        return Comparisons.of(new Branching(FEW, FEW), new Branching(prefixes, shared ? FEW : prefixes), seconds);
    }

    @Override
    void add(int slot, long draw, int host, int port) {
        gateway.add(syn, slot, network(Draws.uniform(draw, prefixes)) | host & 0xff, port);
    }

    @Override
    void process() {
        gateway.now += Timeouts.DEFAULT.tcpOpening().toNanos() / WAITING * BURST;
        gateway.process();
        gateway.poll();
    }

    /** An odd multiplier permutes the networks, so no table need be read to find one. */
    private static int network(int prefix) {
        return 32 << 24 | (prefix * 0x9e3779b1 & NETWORKS - 1) << 8;
    }

    private static List<Layer> stack(int number) {
        return List.of(
                Acl.builder()
                        .in(Acl.Action.DENY, Match.any().dstPort(1024 + number % 1000))
                        .build(),
                Nat.builder()
                        .map(
                                Address.ipv4(0x0a000000 + number).toString(),
                                Address.ipv4(Draws.SERVER).toString())
                        .build());
    }
}
