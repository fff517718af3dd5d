package io.millrace.policy;

import io.millrace.engine.Decision;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Headers;
import io.millrace.engine.Layer;
import io.millrace.engine.NatPool;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.Routing;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Spreads the inbound connections to a virtual address over backends, which see the client's own address.
 *
 * <p>The choice is by rendezvous hashing (Thaler and Ravishankar, 1998): it depends only on the client and the backends,
 * so every engine chooses alike, and removing a backend moves only its own clients. A TCP connection stays with its backend
 * until it closes, and any other while the backend is listed.
 *
 * <p>A host on the port reaches the virtual address too. Its packets hairpin, and come in from a NAT's address or else from
 * the virtual one, so that the replies come back this way. Immutable.
 */
public final class Balancer implements Layer {
    /** A new connection costs one multiplication or two for each. */
    private static final int MAX_BACKENDS = 4096;

    private final int proto;
    private final Endpoint vip;
    private final Endpoint[] backends;
    private final long[] backendHashes;
    private final long[] sortedHashes;
    private final NatPool hairpinPool;
    private final Traits traits;

    private Balancer(int proto, Endpoint vip, List<Endpoint> backends) {
        this.proto = proto;
        this.vip = vip;
        this.backends = backends.toArray(Endpoint[]::new);
        backendHashes = backends.stream()
                .mapToLong(backend ->
                        hash(backend.address().high(), backend.address().low(), backend.port()))
                .toArray();
        sortedHashes = Arrays.stream(backendHashes).sorted().toArray();
        List<Prefix> own = List.of(Routing.alone(vip.address()));
        hairpinPool = NatPool.of(own);
        traits = Traits.UNKNOWN.owning(own).serving(List.of(new Traits.Service(proto, vip, backends)));
    }

    public static Balancer tcp(String vip, String... backends) {
        return of(Wire.TCP, vip, backends);
    }

    public static Balancer udp(String vip, String... backends) {
        return of(Wire.UDP, vip, backends);
    }

    /**
     * With no backends, the virtual address drops.
     *
     * @throws IllegalArgumentException unless the protocol is TCP, UDP or SCTP, and the backends are distinct, of the
     *     virtual address's family, and at most 4,096
     */
    public static Balancer of(int protocol, Endpoint vip, List<Endpoint> backends) {
        if (!Wire.hasPorts(protocol)) {
            throw new IllegalArgumentException("a balancer is for tcp, udp or sctp, not protocol " + protocol);
        }
        if (backends.size() > MAX_BACKENDS) {
            throw new IllegalArgumentException(
                    "a balancer has at most %d backends, not %d".formatted(MAX_BACKENDS, backends.size()));
        }
        Set<Endpoint> seen = new HashSet<>();
        for (Endpoint backend : backends) {
            if (backend.address().version() != vip.address().version()) {
                throw new IllegalArgumentException("backend %s is not of the family of %s".formatted(backend, vip));
            }
            if (!seen.add(backend)) {
                throw new IllegalArgumentException("backend %s is listed twice".formatted(backend));
            }
        }
        return new Balancer(protocol, vip, backends);
    }

    @Override
    public Traits traits() {
        return traits;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(traits);
        boolean forAddress = decision.isTo(vip.address());
        if (forAddress && decision.protocol() == proto && decision.dstPort() == vip.port()) {
            if (decision.isOutbound()) {
                decision.hairpin(hairpinPool);
            } else {
                balance(decision);
            }
        } else if (forAddress && !decision.isNeighbourDiscovery() && !decision.isBackend(vip.address())) {
            if (decision.isOutbound()) {
                decision.hairpin();
            } else {
                decision.dropUnless(Decision.Unless.REDIRECTED, DropReason.NO_LISTENER);
            }
        } else if (decision.isOutbound()) {
            hideBackends(decision);
        }
    }

    /** An answer to a client whose connection has gone, or an error about its packet, would show the backend's address. */
    private void hideBackends(Decision decision) {
        Headers quote = decision.quote();
        if (quote != null) {
            if (isOfService(quote) && isBackend(decision, quote.dstHigh(), quote.dstLow(), quote.dstPort())) {
                decision.drop(DropReason.NO_CONNECTION);
            }
        } else if (!decision.isMirrored()
                && decision.tunnelType() == TunnelType.NONE
                && isOfService(decision)
                && isBackend(decision, decision.srcHigh(), decision.srcLow(), decision.srcPort())) {
            if (proto == Wire.UDP) { // it may be the backend's own query, on its way to a NAT
                decision.dropUnless(Decision.Unless.TRANSLATED, DropReason.NO_CONNECTION);
            } else if (!decision.isSyn() && decision.previous() == null) {
                decision.drop(DropReason.NO_CONNECTION);
            }
        }
    }

    private void balance(Decision decision) {
        decision.allow();
        Headers previous = decision.previous();
        if (previous != null
                && previous.ipVersion() == decision.ipVersion()
                && !Routing.haveOneDestination(previous, decision)
                && (proto == Wire.TCP || isListed(previous.dstHigh(), previous.dstLow(), previous.dstPort()))) {
            decision.setDestination(previous.dstHigh(), previous.dstLow(), previous.dstPort());
        } else if (backends.length == 0) {
            decision.drop(DropReason.NO_BACKEND);
        } else {
            decision.setDestination(choose(decision));
        }
    }

    private boolean isOfService(Headers packet) {
        return packet.protocol() == proto && packet.ipVersion() == vip.address().version();
    }

    /** Whether an endpoint is a backend's service port, now or under an earlier policy. */
    private boolean isBackend(Decision decision, long high, long low, int port) {
        return isListed(high, low, port) || decision.wasBackend(proto, high, low, port);
    }

    private boolean isListed(long high, long low, int port) {
        return Arrays.binarySearch(sortedHashes, hash(high, low, port)) >= 0;
    }

    private Endpoint choose(Headers packet) {
        long client =
                hash(packet.srcHigh(), packet.srcLow(), packet.tunnelType() == TunnelType.NONE ? packet.srcPort() : 0);
        int best = 0;
        long bestScore = Long.MIN_VALUE;
        for (int i = 0; i < backendHashes.length; i++) {
            long score = mix(client + backendHashes[i]);
            if (score > bestScore) {
                bestScore = score;
                best = i;
            }
        }
        return backends[best];
    }

    private static Balancer of(int protocol, String vip, String... backends) {
        return of(
                protocol,
                Endpoint.of(vip),
                Arrays.stream(backends).map(Endpoint::of).toList());
    }

    /** Engines of different releases share a virtual address, so this and {@link #mix} must never change. */
    private static long hash(long high, long low, int port) {
        return mix(mix(mix(high) + low) + port);
    }

    /** The finaliser of SplitMix64. */
    private static long mix(long value) {
        long mixed = (value ^ value >>> 30) * 0xbf58476d1ce4e5b9L;
        mixed = (mixed ^ mixed >>> 27) * 0x94d049bb133111ebL;
        return mixed ^ mixed >>> 31;
    }
}
