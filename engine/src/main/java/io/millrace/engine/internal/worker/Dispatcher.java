package io.millrace.engine.internal.worker;

import static io.millrace.flowtable.internal.Table.NONE;
import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.Layer;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.port.Regime;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.state.Datagrams;
import io.millrace.engine.internal.state.IdleLimits;
import io.millrace.engine.internal.worker.SlowPath.Kinship;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.DropReason;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import java.util.Arrays;

/** The door of the slow path. Sorts parsed packets by how they find their connection, and holds early fragments. */
final class Dispatcher {
    @SuppressWarnings("EnumOrdinal")
    private static final int[] MALFORMED = Arrays.stream(ParseStatus.values())
            .mapToInt(status -> status.isMalformed() ? dropped(DropReason.valueOf(status.name())) : 0)
            .toArray();

    /** How often to look for a first fragment that another worker has seen. */
    private static final long RECHECK_NANOS = 50_000_000;

    private final Lane lane;
    private final SlowPath slowPath;
    private final Forwarder forwarder;
    private final Outbox outbox;
    private final Group quote = new Packet().groups[0];
    private final TupleStack answered = new TupleStack();
    private final Tuple scratch = new Tuple();
    private final EarlyFragments earlyFragments;
    private long fragmentsDue = Long.MAX_VALUE;

    Dispatcher(Lane lane, SlowPath slowPath, Forwarder forwarder, Outbox outbox) {
        this.lane = lane;
        this.slowPath = slowPath;
        this.forwarder = forwarder;
        this.outbox = outbox;
        earlyFragments = new EarlyFragments(lane.tally);
    }

    /** Whether a parsed packet is found by its own key. */
    static boolean hasOwnKey(Packet packet) {
        if (packet.status.isMalformed()) {
            return false;
        }
        Group inner = packet.innermost();
        return inner.ipVersion != 0 && !inner.isFragment() && !inner.isIcmpError();
    }

    /** The result for a parsed packet, once it has gone round if it must. */
    int dispatch(Packet packet, int ingress, int knownSlot) {
        return turnRound(packet, sort(packet, ingress, knownSlot));
    }

    /** A packet turns at most once: the connection that it meets coming in leads to a port. */
    int turnRound(Packet packet, int result) {
        if (!Descriptor.isForwarded(result) || (result & Plan.TURNED) == 0) {
            return result;
        }
        boolean hit = slowPath.hit;
        packet.parse();
        int second = sort(packet, Descriptor.egressOf(result), NONE);
        slowPath.hit &= hit;
        return second;
    }

    /** The result for a RST or an error of our own making, as it comes in again. */
    int turnGenerated(Packet packet, int ingress) {
        packet.parse();
        return hasOwnKey(packet) ? byKey(packet, ingress, Kinship.GENERATED, NONE) : dispatch(packet, ingress, NONE);
    }

    /** The new connection's slot, or a result negated. */
    @SuppressWarnings("EnumOrdinal")
    int install(Packet packet, int ingress, Layer layer) {
        if (packet.status.isMalformed()) {
            return -MALFORMED[packet.status.ordinal()];
        }
        Group inner = packet.innermost();
        if (inner.ipVersion == 0 || inner.fragmentOffset != 0 || inner.isIcmpError()) {
            return -dropped(DropReason.NO_CONNECTION);
        }
        Keys.write(packet.groups, packet.depth, ingress, slowPath.key());
        return slowPath.install(packet, ingress, layer);
    }

    long nextDeadline() {
        return fragmentsDue;
    }

    /** Sends on the held fragments whose first has come, and drops those that have waited too long. */
    int releaseFragments() {
        if (lane.now < fragmentsDue) {
            return 0;
        }
        int held = earlyFragments.size();
        for (int i = 0; i < held; i++) {
            Packet packet = earlyFragments.take();
            packet.parse();
            int ingress = earlyFragments.ingress();
            if (lane.datagrams.recall(packet, ingress, lane.now)) {
                outbox.deliver(packet, byKey(packet, ingress, Kinship.FRAGMENT, NONE));
            } else if (lane.now >= IdleLimits.after(earlyFragments.heldSince(), Datagrams.LIFETIME_NANOS)) {
                lane.tally.drop(DropReason.FRAGMENT_TIMEOUT);
            } else {
                earlyFragments.putBack();
            }
        }
        fragmentsDue = earlyFragments.size() == 0 ? Long.MAX_VALUE : IdleLimits.after(lane.now, RECHECK_NANOS);
        return held - earlyFragments.size();
    }

    int heldFragments() {
        return earlyFragments.size();
    }

    void forgetFragments() {
        earlyFragments.clear();
        fragmentsDue = Long.MAX_VALUE;
    }

    /** The result for a mirror's copy, which joins no connection. */
    @SuppressWarnings("EnumOrdinal")
    int mirror(Packet packet, int port) {
        return packet.parse().isMalformed() ? MALFORMED[packet.status.ordinal()] : forwarder.alone(packet, port);
    }

    @SuppressWarnings("EnumOrdinal")
    private int sort(Packet packet, int ingress, int knownSlot) {
        slowPath.hit = false;
        if (packet.status.isMalformed()) {
            return MALFORMED[packet.status.ordinal()];
        }
        Group inner = packet.innermost();
        if (inner.ipVersion == 0) {
            return forwarder.alone(packet, ingress);
        }
        if (inner.fragmentOffset != 0) {
            return laterFragment(packet, ingress);
        }
        if (inner.moreFragments) {
            lane.datagrams.remember(packet, ingress, lane.now);
            fragmentsDue = earlyFragments.size() > 0 ? lane.now : fragmentsDue;
        }
        return inner.isIcmpError() ? error(packet, ingress) : byKey(packet, ingress, Kinship.MEMBER, knownSlot);
    }

    private int byKey(Packet packet, int ingress, Kinship kinship, int knownSlot) {
        Keys.write(packet.groups, packet.depth, ingress, slowPath.key());
        return slowPath.handle(packet, ingress, kinship, knownSlot);
    }

    private int laterFragment(Packet packet, int ingress) {
        if (lane.datagrams.recall(packet, ingress, lane.now)) {
            return byKey(packet, ingress, Kinship.FRAGMENT, NONE);
        }
        if (meetsNoLayer(packet, ingress)) {
            return forwarder.alone(packet, ingress);
        }
        if (!earlyFragments.hold(packet, ingress, lane.now)) {
            return dropped(DropReason.BUFFER_FULL);
        }
        fragmentsDue = Math.min(fragmentsDue, IdleLimits.after(lane.now, RECHECK_NANOS));
        return Descriptor.HELD;
    }

    /** An error has the key of a reply to the packet that it quotes, in the VLANs and tunnels that it came in. */
    private int error(Packet packet, int ingress) {
        Group error = packet.innermost();
        if (!packet.parseQuote(error, quote) || !isSound(packet, error)) {
            return meetsNoLayer(packet, ingress)
                    ? forwarder.alone(packet, ingress)
                    : dropped(DropReason.BAD_ICMP_ERROR);
        }
        if (quote.fragmentOffset != 0 || quote.srcHigh != error.dstHigh || quote.srcLow != error.dstLow) {
            return forwarder.alone(packet, ingress);
        }
        answered.copyFrom(packet.groups, packet.depth);
        Tuple inner = answered.innermost();
        inner.copyValues(quote);
        inner.reverse();
        inner.vlans = error.vlans;
        answered.writeKey(ingress, slowPath.key());
        return slowPath.handle(packet, ingress, Kinship.ERROR, NONE);
    }

    /** RFC 5508, REQ-3: the message's own checksum and the quoted IP header's, where all their bytes are here. */
    private boolean isSound(Packet packet, Group error) {
        if (quote.ipVersion == 4 && Sums.finish(Sums.of(packet.address + quote.l3, quote.ipPayload - quote.l3)) != 0) {
            return false;
        }
        if (error.moreFragments || error.ipEnd > packet.length || error.pendingRoute != Tuple.ABSENT) {
            return true;
        }
        int bytes = error.ipEnd - error.l4;
        long pseudoHeader =
                error.ipVersion == 4 ? 0 : Sums.of(packet.address + error.l3 + Wire.IPV6_SRC, 32) + Wire.ICMPV6 + bytes;
        return Sums.finish(pseudoHeader + Sums.of(packet.address + error.l4, bytes)) == 0;
    }

    /** A port with no layers passes everything, and a packet with no port to go to needs no holding. */
    private boolean meetsNoLayer(Packet packet, int ingress) {
        Topology topology = lane.core.ports.topology();
        if (ingress == lane.core.ports.uplinkId) {
            Regime owner = topology.ownerOf(packet.groups, packet.depth, scratch);
            return owner != null && owner.layers.length == 0;
        }
        Regime sender = topology.regime(ingress & ~Plan.TURNED);
        Regime receiver = sender == null ? null : topology.neighbourOf(sender, packet.groups[0]);
        return (sender == null || sender.layers.length == 0) && (receiver == null || receiver.layers.length == 0);
    }
}
