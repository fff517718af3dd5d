package io.millrace.policy;

import io.millrace.engine.Decision;
import io.millrace.engine.Headers;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.NatPool;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.Pings;
import io.millrace.policy.internal.Routing;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * Source NAT for outbound TCP, UDP, SCTP and echo, in the pool's family.
 *
 * <p>An inside endpoint gets one outside address and port for every destination, its own port if that is free, and
 * shares it with nobody (RFC 4787). Only replies come in to the pool, unless its {@link #filtering} says otherwise. A
 * packet that leaves for the pool hairpins and comes in. Anything else that matches is dropped, so that no inside
 * address leaks. Nothing from the uplink opens a connection to an address that it hides, unless a forward or an {@code
 * allow} rule lets it in.
 *
 * <p>Immutable: each setter returns a changed copy, and throws {@link IllegalArgumentException} for a bad value. The
 * mappings belong to the engine, and outlive the layer.
 */
public final class Snat implements Layer {
    private final List<Prefix> addresses;
    private final NatPool pool;
    private final Match match;
    private final boolean namesSources;
    private final Traits traits;

    private Snat(List<Prefix> addresses, NatPool pool, Match match) {
        this.addresses = addresses;
        this.pool = pool;
        this.match = Objects.requireNonNull(match);
        namesSources = match.tests("src");
        traits = Traits.UNKNOWN.owning(addresses).hiding(decision -> hides(decision) && !decision.isForService());
    }

    /** Translates everything to these addresses or prefixes, 4,096 addresses at most, and to ports 1024 to 65535. */
    public static Snat to(String... pool) {
        List<Prefix> addresses = Arrays.stream(pool).map(Prefix::of).toList();
        return new Snat(addresses, NatPool.of(addresses), Match.any());
    }

    /** Translates only what matches, and passes the rest. */
    public Snat match(Match packets) {
        return new Snat(addresses, pool, packets);
    }

    /**
     * The outside ports to use; by default 1,024 to 65,535.
     *
     * @throws IllegalArgumentException unless they are a range within 1 to 65,535
     */
    public Snat ports(int first, int last) {
        return new Snat(addresses, pool.withPorts(first, last), match);
    }

    /** The most outside ports that one inside address may hold (RFC 6888, REQ-4). */
    public Snat portsPerSource(int ports) {
        return new Snat(addresses, pool.withPortsPerSource(ports), match);
    }

    /** Who may send to an outside port. By default only those to whom its inside endpoint has a connection. */
    public Snat filtering(NatPool.Filtering senders) {
        return new Snat(addresses, pool.withFiltering(senders), match);
    }

    /**
     * Gives each host whole {@linkplain NatPool#withBlocks blocks} of so many ports, all on one address, so that a log
     * of the blocks traces every connection.
     */
    public Snat block(int ports) {
        return new Snat(addresses, pool.withBlocks(ports), match);
    }

    @Override
    public Traits traits() {
        return traits;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(traits);
        if (decision.ipVersion() != pool.ipVersion()) {
            return;
        }
        boolean forPool = Routing.isTo(pool, decision);
        if (!decision.isOutbound()) {
            if (forPool) {
                admit(decision);
            } else if (hides(decision)) {
                decision.dropUnless(Decision.Unless.ALLOWED, DropReason.HIDDEN_ADDRESS);
            }
            return;
        }
        if (forPool) {
            decision.hairpin();
        }
        boolean mapped = hasOwnOutsideAddress(decision);
        if (mapped && !namesSources) {
            return;
        }
        Headers quote = mapped ? null : decision.quote(); // a quote is mapped with its error
        if (quote != null && quote.replyMatches(match)) {
            decision.drop(DropReason.NO_CONNECTION); // it would show the address that it quotes
        } else if (decision.matches(match)) {
            translate(decision);
        }
    }

    /** Whether an inbound packet calls, from the uplink, an address whose answer this layer would translate. */
    private boolean hides(Decision packet) {
        boolean toGroup = packet.ipVersion() == 6 ? packet.dstHigh() >>> 56 == 0xff : packet.dstLow() >>> 28 >= 0xe;
        return packet.ipVersion() == pool.ipVersion()
                && !packet.isLocal()
                && Routing.haveOneDestination(packet, packet.arrived())
                && !Routing.isTo(pool, packet)
                && !toGroup
                && packet.replyMatches(match);
    }

    /**
     * Whether an earlier layer has given the packet a source at which its sender can be called, as {@link Nat} does.
     */
    private static boolean hasOwnOutsideAddress(Decision packet) {
        Headers sent = packet.arrived();
        return (sent.srcLow() != packet.srcLow() || sent.srcHigh() != packet.srcHigh()) && packet.isFromForward();
    }

    /** For an inbound packet to the pool. Another layer with the same address may have leased its port. */
    private void admit(Decision decision) {
        if (pool.filtering() != NatPool.Filtering.ENDPOINT_INDEPENDENT || Pings.isRequest(decision)) {
            Routing.refuseUnlessForwarded(decision);
        } else if (!decision.translateDestination(pool)) {
            decision.dropUnless(Decision.Unless.REDIRECTED, DropReason.NO_CONNECTION);
        }
    }

    private void translate(Decision decision) {
        if (decision.hasSourcePort()) {
            decision.translateSource(pool);
        } else if (decision.protocol() == Wire.UDP && pool.blockPorts() == NatPool.NO_BLOCKS) {
            // A tunnel's source port is entropy. Its replies are known by the tunnel's id and what is inside.
            // It might lie in another host's block, so with blocks the packet is dropped.
            decision.setSource(pool.addressFor(decision.srcHigh(), decision.srcLow(), 0));
        } else {
            decision.drop(decision.makesConnection() ? DropReason.UNTRANSLATABLE : DropReason.NO_CONNECTION);
        }
    }
}
