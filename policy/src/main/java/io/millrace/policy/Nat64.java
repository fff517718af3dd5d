package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.NatPool;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.Translation;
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
    private final Translation translation;
    private final List<Prefix> prefixes;
    private final NatPool pool;
    private final Traits traits;

    private Nat64(Translation translation, List<Prefix> prefixes, NatPool pool) {
        this.prefixes = prefixes;
        this.translation = translation;
        this.pool = pool;
        traits = Traits.UNKNOWN.owning(prefixes);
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
        if (addresses.ipVersion() != 4) {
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
    public Traits traits() {
        return traits;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(traits);
        TranslationPrefix prefix = translation.embedding.prefix;
        if (!decision.isOutbound()) {
            if (Routing.isTo(pool, decision)) {
                refuseStranger(decision);
            }
        } else if (decision.ipVersion() == 6 && prefix.contains(decision.dstHigh(), decision.dstLow())) {
            long server = prefix.extract(decision.dstHigh(), decision.dstLow());
            if (Routing.isMartian(decision) || Martians.isDestination(4, 0, server)) {
                decision.drop(DropReason.MARTIAN);
            } else if (prefix.contains(decision.srcHigh(), decision.srcLow())) {
                decision.drop(DropReason.UNTRANSLATABLE); // a hairpin loop, which gets no answer: RFC 6146, 3.5
            } else if (translation.embedding.mayShow(server)) {
                translate(decision, server);
            } else {
                translation.refuse(decision);
            }
        }
    }

    /** For a packet to the pool that is no reply. */
    private void refuseStranger(Decision decision) {
        if (Wire.hasPorts(decision.protocol()) || decision.protocol() == Wire.ICMP) {
            Routing.refuseUnlessForwarded(decision);
        } else {
            translation.refuseProtocol(decision);
        }
    }

    private void translate(Decision decision, long server) {
        if (pool.contains(4, 0, server)) {
            decision.hairpin();
        }
        if (decision.hasSourcePort()) {
            translation.applyFromPool(decision, pool, server);
        } else if (decision.protocol() == Wire.UDP) {
            // A tunnel's source port is entropy. Its replies are known by the tunnel's id and what is inside.
            Address outside = pool.addressFor(decision.srcHigh(), decision.srcLow(), 0);
            translation.apply(decision, 0, outside.low(), 0, server);
        } else if (decision.makesConnection()) {
            translation.refuseProtocol(decision);
        } else {
            decision.drop(DropReason.NO_CONNECTION);
        }
    }
}
