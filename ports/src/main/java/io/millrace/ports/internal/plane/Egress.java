package io.millrace.ports.internal.plane;

import io.millrace.engine.Address;
import io.millrace.engine.Worker;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.Burst;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.link.LinkProfile.Role;
import org.jspecify.annotations.Nullable;

/**
 * Sends the engine's forwarded packets on their links, enforcing the MTU and resolving destination MACs. Each worker
 * has one.
 */
final class Egress {
    private final Queues queues;
    private final NeighbourResolver resolver;
    private final WorkerCounters counters;
    private final Worker worker;
    private final RateLimiter rateLimiter;
    private final MtuHandler mtuHandler = new MtuHandler();
    private final Ethernet view = new Ethernet();
    /** True while an ICMP "too big" is being sent. It must not cause another, which would overwrite its buffer. */
    private boolean reporting;

    Egress(Worker worker, Queues queues, NeighbourResolver resolver, WorkerCounters counters) {
        this.queues = queues;
        this.resolver = resolver;
        this.counters = counters;
        this.worker = worker;
        rateLimiter = new RateLimiter(queues.all.size());
    }

    /** {@code received} is false for packets that a poll handed back, whose port of arrival is not known. */
    void send(Topology topology, boolean received, Burst burst, long now) {
        Frames frames = Frames.of(burst);
        for (int i = 0; i < frames.size; i++) {
            long descriptor = frames.descriptor(i);
            int result = Descriptor.result(descriptor);
            if (!Descriptor.isForwarded(result)) {
                continue;
            }
            LinkConfig from = received ? topology.ofPort(Descriptor.port(descriptor)) : null;
            LinkConfig to = topology.ofPort(Descriptor.egressOf(result));
            if (to == null) {
                counters.increment(from != null ? from.index : topology.uplink.index, DataplaneCounter.NO_LINK);
            } else if (Descriptor.isEthernet(descriptor) != to.ethernet) {
                // The packet has the wrong link type, so let the link refuse and count it. If it were fragmented or
                // held, the copy would lose its link type and be accepted.
                queues.send(to.index, burst, i);
            } else if (!topology.trunkOf(to)
                    .mayCarry(to, Descriptor.address(descriptor), Descriptor.length(descriptor))) {
                counters.increment(to.index, DataplaneCounter.WRONG_VLAN);
            } else if (isTooLong(to, Descriptor.address(descriptor), Descriptor.length(descriptor))) {
                fragmentOrReport(topology, from, to, now);
            } else {
                deliver(from, to, burst, i, descriptor, now);
            }
        }
    }

    private void deliver(@Nullable LinkConfig from, LinkConfig to, Burst burst, int index, long descriptor, long now) {
        long frame = Descriptor.address(descriptor);
        boolean forHost = !to.uplink && to.ethernet && lacksDestination(from, to, frame);
        NextHops nextHops = to.ethernet ? to.nextHops : null;
        boolean viewed = (forHost || nextHops != null) && view.wrap(frame, Descriptor.length(descriptor));
        Address router = viewed && nextHops != null ? nextHops.of(view) : null;
        if (to.arm != null) {
            Memory.put48(frame + Wire.ETH_SRC, Topology.outsideMac(Memory.u48(frame + Wire.ETH_SRC), to.arm));
        }
        if (viewed && (forHost || router != null)) {
            resolver.send(to, router, view, burst, index, now);
        } else if (viewed && view.destination == Macs.NONE) { // from a MAC that has no gateway
            counters.increment(to.index, DataplaneCounter.UNRESOLVED);
        } else {
            queues.send(to.index, burst, index);
        }
    }

    /** A link that is down has no meaningful MTU, so the packet is passed on for the link to count as lost. */
    private boolean isTooLong(LinkConfig to, long frame, int length) {
        int mtu = to.link.mtu();
        return length - (to.ethernet ? Wire.ETHERNET_BYTES : 0) > mtu
                && !reporting
                && to.link.isUp()
                && mtuHandler.exceeds(frame, length, to.ethernet, mtu);
    }

    private void fragmentOrReport(Topology topology, @Nullable LinkConfig from, LinkConfig to, long now) {
        if (mtuHandler.startFragmenting()) {
            counters.increment(to.index, DataplaneCounter.FRAGMENTED);
            while (mtuHandler.hasFragment()) {
                Burst fragment = mtuHandler.nextFragment(to);
                deliver(from, to, fragment, 0, Frames.of(fragment).first, now);
            }
            return;
        }
        counters.increment(to.index, DataplaneCounter.OVER_MTU);
        if (mtuHandler.mayReport() && rateLimiter.allows(to.index, now)) {
            Burst error = mtuHandler.report(to);
            worker.process(error, now);
            reporting = true;
            send(topology, true, error, now);
            reporting = false;
        }
    }

    private static boolean lacksDestination(@Nullable LinkConfig from, LinkConfig to, long frame) {
        long destination = Memory.u48(frame + Wire.ETH_DST);
        if (to.role == Role.ROUTED) {
            return destination == Macs.NONE;
        }
        if (to.role == Role.TUNNELLED || Macs.isGroup(destination)) {
            return false;
        }
        if (from != null && !from.uplink) {
            // The packet was hairpinned, or came from another port, so its destination MAC may still be the router's.
            Memory.put48(frame + Wire.ETH_SRC, to.mac);
            return true;
        }
        return destination == Macs.NONE ? from == null : destination == to.proxyMac;
    }
}
