package io.millrace.ports.internal.plane;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.Burst;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.link.LinkProfile.Role;
import io.millrace.ports.internal.plane.DiscoveryMessage.Kind;
import org.jspecify.annotations.Nullable;

/**
 * Handles the received frames that should not reach the policy: ARP, neighbour discovery, packets for the gateway
 * itself, and frames for other stations. Each worker has one.
 */
final class IngressFilter {
    private static final int TAKEN = -1;

    private final Queues queues;
    private final NeighbourCache neighbours;
    private final WorkerCounters counters;
    private final RateLimiter rateLimiter;
    /** Pings have their own limit, so that a flood of them cannot suppress ARP replies. */
    private final RateLimiter pingRateLimiter;

    private final DiscoveryMessage message = new DiscoveryMessage();
    private final PingResponder pingResponder = new PingResponder();
    private final LocalAddressCheck localAddressCheck = new LocalAddressCheck();
    private final DiscoveryWriter discoveryWriter = new DiscoveryWriter();
    private final DiscoveryRelay relay;
    private final Ethernet view = new Ethernet();
    private final int[] portIds = new int[Burst.MAX_CAPACITY];
    private final Burst rest = new Burst(Burst.MAX_CAPACITY);

    IngressFilter(Queues queues, NeighbourCache neighbours, WorkerCounters counters) {
        this.queues = queues;
        this.neighbours = neighbours;
        this.counters = counters;
        relay = new DiscoveryRelay(queues);
        rateLimiter = new RateLimiter(queues.all.size());
        pingRateLimiter = new RateLimiter(queues.all.size());
    }

    /**
     * Returns the packets for the engine, each with its port: the same burst if that has them so already, or else
     * another burst that refers to the same memory.
     */
    Burst filter(Topology topology, Trunk trunk, Burst burst, long now) {
        Frames frames = Frames.of(burst);
        boolean unchanged = true;
        for (int i = 0; i < frames.size; i++) {
            long descriptor = frames.descriptor(i);
            long frame = Descriptor.address(descriptor);
            int length = Descriptor.length(descriptor);
            LinkConfig config = trunk.receiverOf(view, frame, length);
            if (config == null) {
                counters.increment(trunk.link, DataplaneCounter.WRONG_VLAN);
            }
            boolean passes = config != null && !consumes(topology, config, burst, i, frame, length, now);
            portIds[i] = config != null && passes ? config.port.id() : TAKEN;
            unchanged &= config != null && passes && config.index == trunk.link;
        }
        return unchanged ? burst : rebuilt(topology, frames);
    }

    private boolean consumes(
            Topology topology, LinkConfig config, Burst burst, int index, long frame, int length, long now) {
        if (config.ethernet && endsAtLink(topology, config, burst, index, frame, length, now)) {
            return true;
        }
        boolean mayBePinged = config.isGateway
                || (config.pingOnlyAddresses.length > 0 && localAddressCheck.isForGateway(config, frame, length));
        if (mayBePinged && pingResponder.isRequest(config, frame, length)) {
            answerPing(config, burst, index, now);
            return true;
        }
        if (config.isGateway && localAddressCheck.isForGateway(config, frame, length)) {
            counters.increment(config.index, DataplaneCounter.NO_SERVICE);
            return true;
        }
        return false;
    }

    private boolean endsAtLink(
            Topology topology, LinkConfig config, Burst burst, int index, long frame, int length, long now) {
        Kind kind = DiscoveryMessage.mayBeDiscovery(frame, length) ? message.read(frame, length) : Kind.OTHER;
        if (kind != Kind.OTHER && handle(topology, config, kind, burst, index, now)) {
            return true;
        }
        if (config.role == Role.ROUTED && (length < Wire.ETHERNET_BYTES || !config.isOwn(Memory.u48(frame)))) {
            counters.increment(config.index, DataplaneCounter.NOT_FOR_US);
            return true;
        }
        return false;
    }

    private void answerPing(LinkConfig config, Burst burst, int index, long now) {
        boolean allowed = pingRateLimiter.allows(config.index, now);
        if (allowed) {
            pingResponder.rewriteAsReply();
            queues.send(config.index, burst, index);
        }
        counters.increment(config.index, allowed ? DataplaneCounter.PINGED : DataplaneCounter.ANSWER_RATE);
    }

    /** Returns false if the message must still go to the engine, as on a tunnelled port. */
    private boolean handle(Topology topology, LinkConfig config, Kind kind, Burst burst, int index, long now) {
        boolean tunnelled = config.role == Role.TUNNELLED;
        if (kind == Kind.MALFORMED) {
            counters.add(config.index, DataplaneCounter.BAD_DISCOVERY, tunnelled ? 0 : 1);
            return !tunnelled;
        }
        // Router advertisements from a port, and router solicitations from the uplink, go to the policy, so that a host
        // cannot pose as a router unchecked.
        if (kind == (config.uplink ? Kind.ROUTER_SOLICITATION : Kind.ROUTER_ADVERTISEMENT)) {
            return false;
        }
        LinkConfig otherSide = topology.otherSideOf(config, message.ethernet.vlan());
        if (kind == Kind.REQUEST || kind == Kind.REPLY) {
            update(config, now);
            if (otherSide != null) {
                update(otherSide, now);
            }
        }
        if (kind == Kind.REQUEST && (reply(config, now) || (otherSide != null && reply(otherSide, now)))) {
            return true;
        }
        boolean ours = config.isOwn(message.ethernet.destination);
        boolean relayed = !ours && relay.relay(topology, config, message.ethernet, burst, index);
        counters.increment(config.index, relayed ? DataplaneCounter.RELAYED : DataplaneCounter.HEARD);
        return ours || !tunnelled;
    }

    /** RFC 826: any message refreshes a host that we know, and only one for us adds a host. */
    private void update(LinkConfig config, long now) {
        Neighbour known = findSender(config);
        if (known == null || message.senderMac == Macs.NONE) {
            return;
        }
        if (message.overrides || known.mac() == Macs.NONE || known.mac() == message.senderMac) {
            neighbours.confirm(known, message.senderMac, now);
        }
    }

    /** Replies to a request for one of our addresses, and returns whether it was one. */
    private boolean reply(LinkConfig config, long now) {
        Ethernet ethernet = message.ethernet;
        LocalPrefix local =
                config.localPrefixes.find(ethernet.vlan(), message.ipVersion, message.targetHigh, message.targetLow);
        if (local == null || !(Macs.isGroup(ethernet.destination) || ethernet.destination == local.mac())) {
            return false;
        }
        if (!rateLimiter.allows(config.index, now)) {
            counters.increment(config.index, DataplaneCounter.ANSWER_RATE);
            return true;
        }
        queues.send(config.index, discoveryWriter.reply(message, local), 0);
        counters.increment(config.index, DataplaneCounter.ANSWERED);
        if (!config.uplink && !message.isProbe() && message.senderMac != Macs.NONE && findSender(config) == null) {
            Neighbour requester = neighbours.insert(
                    config.index, ethernet.tags, message.ipVersion, message.senderHigh, message.senderLow);
            neighbours.confirm(requester, message.senderMac, now);
        }
        return true;
    }

    private @Nullable Neighbour findSender(LinkConfig config) {
        return neighbours.find(
                config.index, message.ethernet.tags, message.ipVersion, message.senderHigh, message.senderLow);
    }

    private Burst rebuilt(Topology topology, Frames frames) {
        rest.clear();
        for (int i = 0; i < frames.size; i++) {
            LinkConfig config = portIds[i] == TAKEN ? null : topology.ofPort(portIds[i]);
            if (config != null) {
                long descriptor = frames.descriptor(i);
                rest.from(config.port).headroom(Descriptor.headroom(descriptor));
                rest.addNative(Descriptor.address(descriptor), Descriptor.length(descriptor));
            }
        }
        return rest;
    }
}
