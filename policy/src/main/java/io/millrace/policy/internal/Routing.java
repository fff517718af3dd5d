package io.millrace.policy.internal;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Headers;
import io.millrace.engine.NatPool;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.DropReason;
import io.millrace.vm.internal.Martians;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** What the layers that are routers or NATs have in common. */
public final class Routing {
    private Routing() {}

    /** Whether no router may forward the packet. Its source counts as it arrived too, since a NAT may have hidden it. */
    public static boolean isMartian(Decision packet) {
        return hasMartianSource(packet)
                || hasMartianSource(packet.arrived())
                || Martians.isDestination(packet.ipVersion(), packet.dstHigh(), packet.dstLow());
    }

    public static boolean isTo(NatPool pool, Headers packet) {
        return pool.contains(packet.ipVersion(), packet.dstHigh(), packet.dstLow());
    }

    /** The addresses by which the uplink knows a list of layers. A tunnel that takes all hides those before it. */
    public static List<Prefix> outsideAddresses(List<Traits> layers) {
        Set<Prefix> outside = new LinkedHashSet<>();
        for (Traits layer : layers) {
            if (layer.tunnelsAll()) {
                outside.clear();
            }
            // A layer that owns its tunnel's address, as a branch does, has its others outside the tunnel.
            Traits.TunnelEnd tunnel = layer.tunnel();
            if (tunnel == null || layer.addresses().contains(alone(tunnel.local()))) {
                outside.addAll(layer.addresses());
            } else {
                outside.add(alone(tunnel.local()));
            }
        }
        return List.copyOf(outside);
    }

    /**
     * For an inbound packet to a pool's address that answers nothing. A balancer further in may have that port. On a
     * port that routes, the address is the router's own, and so answers a ping.
     */
    public static void refuseUnlessForwarded(Decision decision) {
        if (decision.isForService()) {
            decision.dropUnless(Decision.Unless.REDIRECTED, DropReason.NO_CONNECTION);
        } else if (Pings.isRequest(decision) && routes(decision.portTraits())) {
            decision.answer(Pings.REPLY);
        } else {
            decision.drop(DropReason.NO_CONNECTION);
        }
    }

    public static boolean haveOneDestination(Headers one, Headers other) {
        return one.ipVersion() == other.ipVersion()
                && one.dstHigh() == other.dstHigh()
                && one.dstLow() == other.dstLow()
                && one.dstPort() == other.dstPort();
    }

    /**
     * Has an outbound packet come in again, from the pool if it has a port to map and no layer gives it another source.
     */
    public static void hairpin(Decision decision, NatPool pool) {
        if (decision.hasSourcePort()) {
            decision.hairpin(pool);
        } else {
            decision.hairpin();
        }
    }

    /** The prefix that holds only this address. */
    public static Prefix alone(Address address) {
        return Prefix.of(address.toString());
    }

    private static boolean routes(List<Traits> layers) {
        for (int i = 0; i < layers.size(); i++) {
            if (layers.get(i).hop() != null) {
                return true;
            }
        }
        return false;
    }

    private static boolean hasMartianSource(Headers packet) {
        return packet.hasIp() && Martians.isSource(packet.ipVersion(), packet.srcHigh(), packet.srcLow());
    }
}
