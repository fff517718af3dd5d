package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Headers;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.NatPool;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.PrefixTable;
import io.millrace.policy.internal.Routing;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Forwards the inbound connections that match to one host, which sees the client's own address.
 *
 * <pre>{@code
 * Dnat.of(Match.any().dst("203.0.113.1").proto("udp").dstPort("10000-20000"), "10.0.0.10")
 * }</pre>
 *
 * <p>A host on the port reaches the forward too. Its packets hairpin, and come in from a NAT's address or else from the
 * forward's, so that the replies come back this way. A NAT on the same address leases none of the ports that the match
 * names. Immutable.
 */
public final class Dnat implements Layer {
    private static final Match WITH_PORTS = Match.any().proto("tcp", "udp", "sctp");

    private final Match match;
    private final Address host;
    private final int port;
    /** By the address called. */
    private final PrefixTable<NatPool> hairpinPools;

    /** Where the host is called, if a NAT leaves the forward's ports alone there. */
    private final @Nullable Address outside;
    /** The calls as they reach the host. */
    private final Match forwarded;

    private final Traits traits;

    private Dnat(Match match, Address host, int port) {
        List<Prefix> called = match.destinations();
        if (called.stream().anyMatch(prefix -> prefix.address().version() != host.version())) {
            throw new IllegalArgumentException(
                    "%s is IPv%d, so the match's dst must be too; use a layer for each family"
                            .formatted(host, host.version()));
        }
        if (port != Headers.ABSENT && !WITH_PORTS.covers(match)) {
            throw new IllegalArgumentException(
                    "only tcp, udp and sctp have a port to change; give the match a proto or a dst_port, or leave the port out");
        }
        this.match = match;
        this.host = host;
        this.port = port;
        hairpinPools = new PrefixTable<>(called.stream()
                .collect(Collectors.toMap(
                        prefix -> prefix, prefix -> NatPool.of(List.of(Routing.alone(prefix.address()))))));
        outside = called.isEmpty() || !match.tests("dst_port")
                ? null
                : called.get(0).address();
        forwarded = match.dst(host.toString());
        traits = Traits.UNKNOWN.owning(called).forwarding(List.of(match));
    }

    /**
     * Forwards what fits a match, as it comes in.
     *
     * @param to an address, which keeps the port that was called; or {@code 10.0.0.11:22} or {@code [fd00::11]:22}
     * @throws IllegalArgumentException if the match has a {@code dst} of the other family, or {@code to} has a port and
     *     the match fits packets that have none
     */
    public static Dnat of(Match match, String to) {
        boolean hasPort = to.startsWith("[") || (to.contains(":") && to.indexOf(':') == to.lastIndexOf(':'));
        if (!hasPort) {
            return new Dnat(match, Address.of(to), Headers.ABSENT);
        }
        if (to.indexOf('-', to.lastIndexOf(':')) >= 0) {
            throw new IllegalArgumentException("a range keeps its ports; give only the address");
        }
        Endpoint endpoint = Endpoint.of(to);
        if (endpoint.port() == 0) {
            throw new IllegalArgumentException("nothing listens on port 0; to keep the port, give only the address");
        }
        return new Dnat(match, endpoint.address(), endpoint.port());
    }

    /** The address that it forwards to. */
    public Address host() {
        return host;
    }

    @Override
    public Traits traits() {
        return traits;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(traits);
        if (decision.ipVersion() != host.version() || decision.isNeighbourDiscovery()) {
            return;
        }
        if (outside != null && isFromForwardedPort(decision)) {
            decision.preferSource(outside);
        }
        if (!decision.matches(match)) {
            return;
        }
        if (!decision.isOutbound()) {
            decision.allow();
            decision.setDestination(host.high(), host.low(), port);
            return;
        }
        NatPool pool = hairpinPools.find(host.version(), decision.dstHigh(), decision.dstLow());
        if (pool != null) {
            Routing.hairpin(decision, pool);
        }
    }

    /** UDP peers may both begin, as in RTP. With a leased port, the two flows would be one to the host. */
    private boolean isFromForwardedPort(Decision packet) {
        return packet.isOutbound()
                && packet.protocol() == Wire.UDP
                && packet.srcLow() == host.low()
                && (port == Headers.ABSENT || port == packet.srcPort())
                && packet.replyMatches(forwarded);
    }
}
