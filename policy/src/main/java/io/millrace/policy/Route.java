package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.plan.Step;
import io.millrace.parser.Addresses;
import io.millrace.parser.DropReason;
import java.util.Arrays;
import java.util.List;

/**
 * One hop of a router: new MACs and one less TTL, both ways. It drops a packet that expires, and a frame that is not IP.
 * Immutable; its methods throw {@link IllegalArgumentException} for a bad address.
 */
public final class Route implements Layer {
    private final Step outward;
    private final Step inward;

    private Route(Step outward) {
        this.outward = outward;
        inward = outward.inverse();
    }

    /** Sends from {@code mac}: to {@code gatewayMac} outward, and to {@code portMac} inward. */
    public static Route of(String mac, String gatewayMac, String portMac) {
        return new Route(Step.of(hop(mac, gatewayMac), hop(mac, portMac)));
    }

    /** A copy that answers an expiring packet with "time exceeded", from the address of that packet's family. */
    public Route address(String... addresses) {
        List<Address> own = Arrays.stream(addresses).map(Address::of).toList();
        if (own.stream().map(Address::version).distinct().count() != own.size()) {
            throw new IllegalArgumentException("a route has at most one address of each family, not " + own);
        }
        return new Route(outward.at(own));
    }

    @Override
    public void decide(Decision decision) {
        Judgement judgement = Judgement.of(decision);
        if (decision.ipVersion() == 0) {
            judgement.drop(DropReason.MISSING_HEADER);
        } else {
            judgement.add(decision.isOutbound() ? outward : inward);
        }
    }

    private static String hop(String from, String to) {
        return "dec_ttl\nset eth.src %s\nset eth.dst %s".formatted(canonical(from), canonical(to));
    }

    private static String canonical(String mac) {
        return Addresses.formatMac(Addresses.parseMac(mac));
    }
}
