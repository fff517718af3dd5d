package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.judge.Judgement;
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
 * so every engine chooses alike, and removing a backend moves only its own clients. A connection stays with its backend
 * while that is listed. Immutable.
 */
public final class Balancer implements Layer {
    /** A new connection costs one multiplication or two for each. */
    private static final int MAX_BACKENDS = 4096;

    static {
        Presence.register(
                Balancer.class, layer -> new Presence.Addressed(List.of(Presence.alone(layer.vip.address()))));
    }

    private final int proto;
    private final Endpoint vip;
    private final Endpoint[] backends;
    private final long[] backendHashes;

    private Balancer(int proto, Endpoint vip, List<Endpoint> backends) {
        this.proto = proto;
        this.vip = vip;
        this.backends = backends.toArray(Endpoint[]::new);
        backendHashes = backends.stream()
                .mapToLong(backend ->
                        hash(backend.address().high(), backend.address().low(), backend.port()))
                .toArray();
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
        if (decision.isOutbound()) {
            return;
        }
        Judgement judgement = Judgement.of(decision);
        Tuple packet = judgement.view();
        if (packet.proto != proto || !isDestination(vip, packet)) {
            return;
        }
        if (backends.length == 0) {
            judgement.drop(DropReason.NO_BACKEND);
            return;
        }
        Tuple previous = judgement.previous();
        for (int i = 0; previous != null && i < backends.length; i++) {
            if (isDestination(backends[i], previous)) {
                decision.setDestination(backends[i]);
                return;
            }
        }
        decision.setDestination(choose(packet));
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

    private static boolean isDestination(Endpoint endpoint, Tuple packet) {
        Address address = endpoint.address();
        return packet.dstPort == endpoint.port()
                && packet.dstLow == address.low()
                && packet.dstHigh == address.high()
                && packet.ipVersion == address.version();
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
