package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Prefix;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.judge.Rewrites;
import io.millrace.engine.internal.nat.NatPool;
import io.millrace.engine.internal.plan.Step;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.Translation;
import io.millrace.policy.internal.link.Presence;
import io.millrace.vm.internal.Martians;
import io.millrace.vm.internal.TranslationPrefix;
import java.util.Arrays;
import java.util.List;

/**
 * Stateful NAT64 (RFC 6146): IPv6 hosts on the port reach IPv4 hosts, whose addresses they write under a prefix, from a
 * pool of IPv4 addresses. Ports are mapped and filtered as by {@link Snat}, and each direction spends a hop. What is
 * neither for the prefix nor for the pool passes.
 *
 * <p>Inbound packets need 28 bytes of headroom, and ICMP errors 52. Immutable: each setter returns a changed copy. Every
 * method throws {@link IllegalArgumentException} for a bad value.
 */
public final class Nat64 implements Layer {
    private static final Step SET_PORT = Step.of("set src_port $0", "set dst_port $0");

    static {
        Presence.register(Nat64.class, layer -> new Presence.Addressed(layer.prefixes));
    }

    private final Translation translation;
    private final List<Prefix> prefixes;
    private final NatPool pool;

    private Nat64(Translation translation, List<Prefix> prefixes, NatPool pool) {
        this.prefixes = prefixes;
        this.translation = translation;
        this.pool = pool;
    }

    /**
     * With ports 1024 to 65535.
     *
     * @param prefix a /32, /40, /48, /56, /64 or /96; {@code 64:ff9b::/96} reaches only global addresses
     * @param pool IPv4 addresses or prefixes, 4,096 addresses at most
     */
    public static Nat64 of(String prefix, String... pool) {
        Translation translation = new Translation(prefix, 4);
        List<Prefix> prefixes = Arrays.stream(pool).map(Prefix::of).toList();
        NatPool addresses = NatPool.of(prefixes);
        if (addresses.ipVersion != 4) {
            throw new IllegalArgumentException("a NAT64's pool is IPv4, not " + Prefix.of(pool[0]));
        }
        return new Nat64(translation, prefixes, addresses);
    }

    /**
     * The outside ports to use; by default 1,024 to 65,535.
     *
     * @throws IllegalArgumentException unless they are a range within 1 to 65,535
     */
    public Nat64 ports(int first, int last) {
        return new Nat64(translation, prefixes, pool.withPorts(first, last));
    }

    /** The most outside ports that one inside address may hold. */
    public Nat64 portsPerSource(int ports) {
        return new Nat64(translation, prefixes, pool.withPortsPerSource(ports));
    }

    /** The IPv6 side's MTU. An IPv4 packet with DF that would pass it is reported to its sender. By default none is. */
    public Nat64 mtu(int bytes) {
        return new Nat64(translation.withMtu(bytes), prefixes, pool);
    }

    /** Sends errors from the address of their family. Without one, an expiring packet is not answered. */
    public Nat64 address(String... addresses) {
        return new Nat64(translation.withAddresses(addresses), prefixes, pool);
    }

    @Override
    public void decide(Decision decision) {
        Judgement judgement = Judgement.of(decision);
        Tuple packet = judgement.view();
        TranslationPrefix prefix = translation.embedding.prefix;
        if (!decision.isOutbound()) {
            if (pool.contains(packet.ipVersion, packet.dstHigh, packet.dstLow)) {
                refuseStranger(judgement, packet);
            }
        } else if (packet.ipVersion == 6 && prefix.contains(packet.dstHigh, packet.dstLow)) {
            long server = prefix.extract(packet.dstHigh, packet.dstLow);
            if (Routing.isMartian(judgement) || Martians.isDestination(4, 0, server)) {
                judgement.drop(DropReason.MARTIAN);
            } else if (prefix.contains(packet.srcHigh, packet.srcLow)) {
                judgement.drop(DropReason.UNTRANSLATABLE); // a hairpin loop, which gets no answer: RFC 6146, 3.5
            } else if (translation.embedding.mayShow(server)) {
                translate(judgement, packet, server);
            } else {
                translation.refuse(judgement);
            }
        }
    }

    /** For a packet to the pool that is no reply. */
    private void refuseStranger(Judgement judgement, Tuple packet) {
        if (Wire.hasPorts(packet.proto) || packet.proto == Wire.ICMP) {
            Pools.refuseUnlessForwarded(judgement);
        } else {
            translation.refuseProtocol(judgement);
        }
    }

    private void translate(Judgement judgement, Tuple packet, long server) {
        if (pool.contains(4, 0, server)) {
            judgement.turnRound();
        }
        if (Rewrites.hasPort(packet, true)) {
            int lease = judgement.lease(pool);
            if (lease >= 0
                    && translation.apply(
                            judgement, 0, judgement.leases.address(lease).low(), 0, server)) {
                setPort(judgement, packet, judgement.leases.port(lease));
            }
        } else if (packet.proto == Wire.UDP) {
            // A tunnel's source port is entropy. Its replies are known by the tunnel's id and what is inside.
            Address outside = pool.addressFor(packet.srcHigh, packet.srcLow, 0);
            translation.apply(judgement, 0, outside.low(), 0, server);
        } else if (judgement.makesConnection()) {
            translation.refuseProtocol(judgement);
        } else {
            judgement.drop(DropReason.NO_CONNECTION);
        }
    }

    private static void setPort(Judgement judgement, Tuple packet, int port) {
        if (judgement.add(SET_PORT)) {
            Memory.put16(judgement.requestOperands(), port);
            Memory.put16(judgement.replyOperands(), packet.srcPort);
            packet.srcPort = port;
            judgement.draft.rewritesSource = true;
        }
    }
}
