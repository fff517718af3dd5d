package io.millrace.policy;

import io.millrace.engine.Decision;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.judge.Proviso;
import io.millrace.engine.internal.nat.NatPool;
import io.millrace.engine.internal.plan.Traits;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.link.Presence;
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
 * <p>A host on the port reaches the virtual address too. Its packets turn round, and come in from a NAT's address or else from
 * the virtual one, so that the replies come back this way. Immutable.
 */
public final class Balancer implements Layer {
    /** A new connection costs one multiplication or two for each. */
    private static final int MAX_BACKENDS = 4096;

    static {
        Presence.register(
                Balancer.class, layer -> new Presence.Addressed(List.of(Presence.alone(layer.vip.address()))));
        Traits.registerService(
                Balancer.class, layer -> new Traits.Service(layer.proto, layer.vip, List.of(layer.backends)));
    }

    private final int proto;
    private final Endpoint vip;
    private final Endpoint[] backends;
    private final long[] backendHashes;
    private final long[] sortedHashes;
    private final NatPool hairpinPool;

    private Balancer(int proto, Endpoint vip, List<Endpoint> backends) {
        this.proto = proto;
        this.vip = vip;
        this.backends = backends.toArray(Endpoint[]::new);
        backendHashes = backends.stream()
                .mapToLong(backend ->
                        hash(backend.address().high(), backend.address().low(), backend.port()))
                .toArray();
        sortedHashes = Arrays.stream(backendHashes).sorted().toArray();
        hairpinPool = NatPool.of(List.of(Presence.alone(vip.address())));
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
    public void decide(Decision decision) {
        Judgement judgement = Judgement.of(decision);
        Tuple packet = judgement.view();
        boolean forAddress = hairpinPool.contains(packet.ipVersion, packet.dstHigh, packet.dstLow);
        if (forAddress && packet.proto == proto && packet.dstPort == vip.port()) {
            if (decision.isOutbound()) {
                judgement.turnRound(hairpinPool);
            } else {
                balance(judgement, packet);
            }
        } else if (forAddress && !packet.has(Tuple.DISCOVERY) && !judgement.isBackend(vip.address())) {
            if (decision.isOutbound()) {
                judgement.turnRound();
            } else {
                judgement.dropUnlessLifted(Proviso.OTHER_SERVICE);
            }
        } else if (decision.isOutbound()) {
            hideBackends(judgement, packet);
        }
    }

    /** An answer to a client whose connection has gone, or an error about its packet, would show the backend's address. */
    private void hideBackends(Judgement judgement, Tuple packet) {
        Tuple quote = judgement.quote();
        if (quote != null) {
            if (isBackend(judgement, quote, quote.dstHigh, quote.dstLow, quote.dstPort)) {
                judgement.drop(DropReason.NO_CONNECTION);
            }
        } else if (!judgement.isMirrored()
                && !packet.isTunnel()
                && isBackend(judgement, packet, packet.srcHigh, packet.srcLow, packet.srcPort)) {
            if (proto == Wire.UDP) {
                judgement.dropUnlessLifted(
                        Proviso.STRAY_ANSWER); // it may be the backend's own query, on its way to a NAT
            } else if (!packet.has(Tuple.CALLS) && judgement.previous() == null) {
                judgement.drop(DropReason.NO_CONNECTION);
            }
        }
    }

    private void balance(Judgement judgement, Tuple packet) {
        judgement.allow();
        Tuple previous = judgement.previous();
        if (previous != null
                && previous.ipVersion == packet.ipVersion
                && !previous.hasDestinationOf(packet)
                && (proto == Wire.TCP || isListed(previous.dstHigh, previous.dstLow, previous.dstPort))) {
            judgement.rewrite(false, previous.dstHigh, previous.dstLow, previous.dstPort);
        } else if (backends.length == 0) {
            judgement.drop(DropReason.NO_BACKEND);
        } else {
            judgement.setDestination(choose(packet));
        }
    }

    /** Whether an end of a packet is a backend's service port, now or under an earlier policy. */
    private boolean isBackend(Judgement judgement, Tuple packet, long high, long low, int port) {
        return packet.proto == proto
                && packet.ipVersion == vip.address().version()
                && (isListed(high, low, port) || judgement.wasBackend(packet.ipVersion, high, low, proto, port));
    }

    private boolean isListed(long high, long low, int port) {
        return Arrays.binarySearch(sortedHashes, hash(high, low, port)) >= 0;
    }

    private Endpoint choose(Tuple packet) {
        long client = hash(packet.srcHigh, packet.srcLow, packet.isTunnel() ? 0 : packet.srcPort);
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
