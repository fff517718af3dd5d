package io.millrace.engine.internal.worker;

import static io.millrace.flowtable.internal.Table.NONE;
import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.port.Regime;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.worker.SlowPath.Kinship;
import io.millrace.hash.internal.Sums;
import io.millrace.parser.DropReason;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import java.util.Arrays;

/** Sorts parsed packets by how they find their connection. It changes nothing itself, so explanations use it too. */
final class Sorter {
    /** Each method that takes a packet in hand returns its result. */
    interface Handler {
        /** Where to write the key for {@link #handle}. */
        long key();

        int handle(Packet packet, int ingress, Kinship kinship, int knownSlot);

        int alone(Packet packet, int ingress);

        void noteFirstFragment(Packet packet, int ingress);

        /** For one that is ahead of its first. */
        int holdFragment(Packet packet, int ingress);
    }

    @SuppressWarnings("EnumOrdinal")
    private static final int[] MALFORMED = Arrays.stream(ParseStatus.values())
            .mapToInt(status -> status.isMalformed() ? dropped(DropReason.valueOf(status.name())) : 0)
            .toArray();

    private final Lane lane;
    private final Handler handler;
    private final Group quote = new Group();
    private final TupleStack answered = new TupleStack();
    private final Tuple scratch = new Tuple();

    Sorter(Lane lane, Handler handler) {
        this.lane = lane;
        this.handler = handler;
    }

    @SuppressWarnings("EnumOrdinal")
    static int malformed(Packet packet) {
        return MALFORMED[packet.status.ordinal()];
    }

    int sort(Packet packet, int ingress, int knownSlot) {
        if (packet.status.isMalformed()) {
            return malformed(packet);
        }
        Group inner = packet.innermost();
        if (inner.ipVersion == 0) {
            return handler.alone(packet, ingress);
        }
        if (inner.fragmentOffset != 0) {
            return laterFragment(packet, ingress);
        }
        if (inner.moreFragments) {
            handler.noteFirstFragment(packet, ingress);
        }
        return inner.isIcmpError() ? error(packet, ingress) : byKey(packet, ingress, Kinship.MEMBER, knownSlot);
    }

    int byKey(Packet packet, int ingress, Kinship kinship, int knownSlot) {
        Keys.write(packet.groups, packet.depth, ingress, handler.key());
        return handler.handle(packet, ingress, kinship, knownSlot);
    }

    private int laterFragment(Packet packet, int ingress) {
        if (lane.datagrams.recall(packet, ingress, lane.now)) {
            return byKey(packet, ingress, Kinship.FRAGMENT, NONE);
        }
        return meetsNoLayer(packet, ingress) ? handler.alone(packet, ingress) : handler.holdFragment(packet, ingress);
    }

    /** An error has the key of a reply to the packet that it quotes, in the VLANs and tunnels that it came in. */
    private int error(Packet packet, int ingress) {
        Group error = packet.innermost();
        if (!packet.parseQuote(error, quote) || !isSound(packet, error)) {
            return meetsNoLayer(packet, ingress) ? handler.alone(packet, ingress) : dropped(DropReason.BAD_ICMP_ERROR);
        }
        if (quote.fragmentOffset != 0 || quote.srcHigh != error.dstHigh || quote.srcLow != error.dstLow) {
            return handler.alone(packet, ingress);
        }
        answered.copyFrom(packet.groups, packet.depth);
        Tuple inner = answered.innermost();
        inner.copyValues(quote);
        inner.reverse();
        inner.vlans = error.vlans;
        answered.writeKey(ingress, handler.key());
        return handler.handle(packet, ingress, Kinship.ERROR, NONE);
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
