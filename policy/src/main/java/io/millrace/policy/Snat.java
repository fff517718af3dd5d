package io.millrace.policy;

import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.Prefix;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.judge.Proviso;
import io.millrace.engine.internal.judge.Rewrites;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.nat.NatPool;
import io.millrace.engine.internal.plan.Traits;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.link.Presence;
import java.util.Arrays;
import java.util.List;

/**
 * Source NAT for outbound TCP, UDP, SCTP and echo, in the pool's family.
 *
 * <p>An inside endpoint gets one outside address and port for every destination, its own port if that is free, and
 * shares it with nobody (RFC 4787). Only replies come in to the pool. A packet that leaves for the pool turns round and
 * comes in. Anything else that matches is dropped, so that no inside address leaks. Nothing from the uplink opens a connection to an
 * address that it hides, unless a forward or an {@code allow} rule lets it in.
 *
 * <p>Immutable: each setter returns a changed copy, and throws {@link IllegalArgumentException} for a bad value. The
 * mappings belong to the engine, and outlive the layer.
 */
public final class Snat implements Layer {
    static {
        Presence.register(Snat.class, layer -> new Presence.Addressed(layer.addresses));
        Traits.registerHider(
                Snat.class,
                (layer, decision) -> layer.hides(Judgement.of(decision))
                        && !Judgement.of(decision).isForVip());
    }

    private final List<Prefix> addresses;
    private final NatPool pool;
    private final Rule match;

    private Snat(List<Prefix> addresses, NatPool pool, Rule match) {
        this.addresses = addresses;
        this.pool = pool;
        this.match = match;
    }

    /** Translates everything to these addresses or prefixes, 4,096 addresses at most, and to ports 1024 to 65535. */
    public static Snat to(String... pool) {
        List<Prefix> addresses = Arrays.stream(pool).map(Prefix::of).toList();
        return new Snat(addresses, NatPool.of(addresses), Rule.of(Match.any()));
    }

    /** Translates only what matches, and passes the rest. */
    public Snat match(Match packets) {
        return new Snat(addresses, pool, Rule.of(packets));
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

    @Override
    public void decide(Decision decision) {
        Judgement judgement = Judgement.of(decision);
        Tuple packet = judgement.view();
        if (packet.ipVersion != pool.ipVersion) {
            return;
        }
        boolean forPool = pool.contains(packet.ipVersion, packet.dstHigh, packet.dstLow);
        if (!decision.isOutbound()) {
            if (forPool) {
                Pools.refuseUnlessForwarded(judgement);
            } else if (hides(judgement)) {
                judgement.dropUnlessLifted(Proviso.HIDDEN);
            }
            return;
        }
        if (forPool) {
            judgement.turnRound();
        }
        Tuple quote = judgement.quote();
        if (quote != null && judgement.replyMatches(quote, match)) {
            judgement.drop(DropReason.NO_CONNECTION); // it would show the address that it quotes
        } else if (judgement.matches(match)) {
            translate(judgement, packet);
        }
    }

    /** Whether an inbound packet calls, from the uplink, an address whose answer this layer would translate. */
    private boolean hides(Judgement judgement) {
        Tuple packet = judgement.view();
        return packet.ipVersion == pool.ipVersion
                && judgement.isAsCalledFromUplink()
                && !pool.contains(packet.ipVersion, packet.dstHigh, packet.dstLow)
                && !Tuple.isGroup(packet.ipVersion, packet.dstHigh, packet.dstLow)
                && judgement.replyMatches(packet, match);
    }

    private void translate(Judgement judgement, Tuple packet) {
        if (Rewrites.hasPort(packet, true)) {
            judgement.translateSource(pool);
        } else if (packet.proto == Wire.UDP) {
            // A tunnel's source port is entropy. Its replies are known by the tunnel's id and what is inside.
            judgement.setSource(pool.addressFor(packet.srcHigh, packet.srcLow, 0));
        } else {
            judgement.drop(judgement.makesConnection() ? DropReason.UNTRANSLATABLE : DropReason.NO_CONNECTION);
        }
    }
}
