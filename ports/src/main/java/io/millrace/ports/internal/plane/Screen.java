package io.millrace.ports.internal.plane;

import io.millrace.hash.internal.Memory;
import io.millrace.parser.Burst;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Wire;
import io.millrace.policy.internal.link.Frontage.Role;
import io.millrace.ports.internal.plane.Message.Kind;
import org.jspecify.annotations.Nullable;

/**
 * Takes from a received burst what is the link's business and not the policy's: ARP, neighbour discovery, packets for
 * the gateway, and frames for other stations. One a worker.
 */
final class Screen {
    private final Queues queues;
    private final Neighbours neighbours;
    private final Tally tally;
    private final Pace pace;
    /** Apart, so that a flood of pings costs no host its ARP. */
    private final Pace pingPace;

    private final Message message = new Message();
    private final Echo echo = new Echo();
    private final Terminus terminus = new Terminus();
    private final Composer composer = new Composer();
    private final Burst rest = new Burst(Burst.MAX_CAPACITY);

    Screen(Queues queues, Neighbours neighbours, Tally tally) {
        this.queues = queues;
        this.neighbours = neighbours;
        this.tally = tally;
        pace = new Pace(queues.all.size());
        pingPace = new Pace(queues.all.size());
    }

    /** The packets for the engine: the same burst if that is all of them, and else one that names the same memory. */
    Burst sift(Side side, Burst burst, long now) {
        Frames frames = Frames.of(burst);
        long taken = 0;
        for (int i = 0; i < frames.size; i++) {
            long descriptor = frames.descriptor(i);
            long frame = Descriptor.address(descriptor);
            int length = Descriptor.length(descriptor);
            if (side.ethernet && takes(side, burst, i, frame, length, now)) {
                taken |= 1L << i;
            } else if (side.isGateway && echo.isRequest(side, frame, length)) {
                answerPing(side, burst, i, now);
                taken |= 1L << i;
            } else if (side.isGateway && terminus.endsHere(side, frame, length)) {
                tally.increment(side.index, Count.NO_SERVICE);
                taken |= 1L << i;
            }
        }
        return taken == 0 ? burst : without(taken, frames, side);
    }

    private boolean takes(Side side, Burst burst, int index, long frame, int length, long now) {
        Kind kind = Message.mayBeOne(frame, length) ? message.read(frame, length) : Kind.OTHER;
        if (kind != Kind.OTHER && handle(side, kind, burst, index, now)) {
            return true;
        }
        if (side.role == Role.ROUTED && (length < Wire.ETHERNET_BYTES || !side.isOwn(Memory.u48(frame)))) {
            tally.increment(side.index, Count.NOT_FOR_US);
            return true;
        }
        return false;
    }

    private void answerPing(Side side, Burst burst, int index, long now) {
        boolean allowed = pingPace.allows(side.index, now);
        if (allowed) {
            echo.turnRound();
            queues.send(side.index, burst, index);
        }
        tally.increment(side.index, allowed ? Count.PINGED : Count.ANSWER_RATE);
    }

    /** False leaves the message to the engine, as a tunnel needs. */
    private boolean handle(Side side, Kind kind, Burst burst, int index, long now) {
        boolean tunnelled = side.role == Role.TUNNELLED;
        if (kind == Kind.MALFORMED) {
            tally.add(side.index, Count.BAD_DISCOVERY, tunnelled ? 0 : 1);
            return !tunnelled;
        }
        // A router on a port, or a host that poses as one, must get past the policy.
        if (kind == (side.uplink ? Kind.ROUTER_SOLICITATION : Kind.ROUTER_ADVERTISEMENT)) {
            return false;
        }
        if (kind == Kind.QUESTION || kind == Kind.STATEMENT) {
            update(side, now);
        }
        if (kind == Kind.QUESTION && answer(side, now)) {
            return true;
        }
        boolean ours = side.isOwn(message.ethernet.destination);
        tally.increment(side.index, !ours && relay(side, burst, index) ? Count.RELAYED : Count.HEARD);
        return ours || !tunnelled;
    }

    /** RFC 826: any message refreshes a host that we know, and only one for us adds a host. */
    private void update(Side side, long now) {
        Neighbour known = findSender(side);
        if (known == null || message.senderMac == Macs.NONE) {
            return;
        }
        if (message.overrides || known.mac() == Macs.NONE || known.mac() == message.senderMac) {
            neighbours.confirm(known, message.senderMac, now);
        }
    }

    /** Whether the question was for us. */
    private boolean answer(Side side, long now) {
        Ethernet ethernet = message.ethernet;
        Claim claim = side.claims.find(ethernet.vlan(), message.ipVersion, message.targetHigh, message.targetLow);
        if (claim == null || !(Macs.isGroup(ethernet.destination) || ethernet.destination == claim.mac())) {
            return false;
        }
        if (!pace.allows(side.index, now)) {
            tally.increment(side.index, Count.ANSWER_RATE);
            return true;
        }
        queues.send(side.index, composer.answer(message, claim), 0);
        tally.increment(side.index, Count.ANSWERED);
        if (!side.uplink && !message.isProbe() && message.senderMac != Macs.NONE && findSender(side) == null) {
            Neighbour asker = neighbours.enter(
                    side.index, ethernet.tags, message.ipVersion, message.senderHigh, message.senderLow);
            neighbours.confirm(asker, message.senderMac, now);
        }
        return true;
    }

    private @Nullable Neighbour findSender(Side side) {
        return neighbours.find(
                side.index, message.ethernet.tags, message.ipVersion, message.senderHigh, message.senderLow);
    }

    private boolean relay(Side side, Burst burst, int index) {
        boolean relayed = false;
        for (int i = 0; i < side.crossings.size(); i++) {
            Side.Crossing crossing = side.crossings.get(i);
            if (crossing.vlans().allows(message.ethernet.vlan())) {
                queues.send(crossing.side(), burst, index);
                relayed = true;
            }
        }
        return relayed;
    }

    private Burst without(long taken, Frames frames, Side side) {
        rest.clear().from(side.port);
        for (int i = 0; i < frames.size; i++) {
            if ((taken >>> i & 1) == 0) {
                long descriptor = frames.descriptor(i);
                rest.headroom(Descriptor.headroom(descriptor));
                rest.addNative(Descriptor.address(descriptor), Descriptor.length(descriptor));
            }
        }
        return rest;
    }
}
