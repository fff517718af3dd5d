package io.millrace.engine.internal.worker;

import static io.millrace.flowtable.internal.Table.NONE;
import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.port.Regime;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.EndpointKey;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.engine.internal.worker.SlowPath.Kinship;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.DropReason;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.TunnelType;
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

        /** The protected slot of the live flow with the key last written, or {@code NONE}. */
        int find();

        int alone(Packet packet, int ingress);

        /** For a first fragment, and for a later one that has found its first. */
        void noteFragment(Packet packet, int ingress);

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
    private final EndpointKey addressKey = new EndpointKey();

    Sorter(Lane lane, Handler handler) {
        this.lane = lane;
        this.handler = handler;
    }

    @SuppressWarnings("EnumOrdinal")
    static int malformed(Packet packet) {
        return MALFORMED[packet.status.ordinal()];
    }

    int sort(Packet packet, int ingress, int knownSlot) {
        int depth = packet.depth;
        if (depth > 1 || packet.status.isMalformed()) {
            findPlainUdp(packet, ingress);
        }
        if (packet.status.isMalformed()) {
            return malformed(packet);
        }
        Group inner = packet.innermost();
        if (inner.ipVersion == 0 || inner.has(Tuple.DISCOVERY)) {
            return handler.alone(packet, ingress);
        }
        markCorruptHeaders(packet);
        if (inner.fragmentOffset != 0) {
            return laterFragment(packet, ingress);
        }
        if (isCorruptControl(packet, ingress) && !meetsOnly(packet, ingress, false)) {
            return dropped(DropReason.BAD_CHECKSUM);
        }
        if (inner.moreFragments) {
            lane.datagrams.checkFirst(packet, ingress, lane.now);
            handler.noteFragment(packet, ingress);
        }
        return inner.isIcmpError()
                ? error(packet, ingress)
                : byKey(packet, ingress, Kinship.MEMBER, depth == packet.depth ? knownSlot : NONE);
    }

    int byKey(Packet packet, int ingress, Kinship kinship, int knownSlot) {
        Keys.write(packet.groups, packet.depth, ingress, handler.key());
        return handler.handle(packet, ingress, kinship, knownSlot);
    }

    /** Parses the packet again without a tunnel, if what looks like one is only the payload of a UDP connection. */
    private void findPlainUdp(Packet packet, int ingress) {
        for (int depth = 1; depth <= packet.depth; depth++) {
            Group group = packet.groups[depth - 1];
            boolean looksLikeTunnel = group.isTunnel() || packet.status == ParseStatus.TRUNCATED_TUNNEL;
            // GTP-U sends from its own port, so its echoes and fragments make a connection that all its traffic would
            // fit.
            if (looksLikeTunnel
                    && group.proto == Wire.UDP
                    && !(group.srcPort == Wire.GTPU_PORT && group.dstPort == Wire.GTPU_PORT)
                    && isAnsweredUdp(packet, depth, ingress)
                    && !hasFlow(packet, ingress)) {
                packet.plainUdp = packet.address + group.l4;
                packet.parse();
                return;
            }
        }
    }

    /** As a tunnel. The fast path would find that flow first. */
    private boolean hasFlow(Packet packet, int ingress) {
        if (!Dispatcher.hasOwnKey(packet)) {
            return false;
        }
        Keys.write(packet.groups, packet.depth, ingress, handler.key());
        return handler.find() != NONE;
    }

    /** A real tunnel never answers to its peer's source port. */
    private boolean isAnsweredUdp(Packet packet, int depth, int ingress) {
        answered.copyFrom(packet.groups, depth);
        answered.innermost().setTunnel(TunnelType.NONE);
        answered.writeKey(ingress, handler.key());
        int slot = handler.find();
        if (slot == NONE) {
            return false;
        }
        long flow = lane.flows.record(slot);
        long connection = lane.connections.of(flow);
        return FlowRecord.isReply(flow)
                || ConnectionRecord.packets(connection, true)
                                + FlowRecord.packets(lane.connections.flow(connection, true))
                        > 0;
    }

    private static void markCorruptHeaders(Packet packet) {
        for (int i = 0; i < packet.depth; i++) {
            packet.groups[i].marks |= Checksums.isHeaderWrong(packet, packet.groups[i]) ? Tuple.CORRUPT : 0;
        }
    }

    /** A SYN, FIN or RST that its receiver would discard. One that has turned round was checked before it was rewritten. */
    private static boolean isCorruptControl(Packet packet, int ingress) {
        Group inner = packet.innermost();
        return Tracking.isSegment(inner)
                && Tracking.opensOrCloses(packet.address + inner.l4)
                && (ingress & Plan.TURNED) == 0
                && (isFragmentedReset(packet, inner)
                        || Checksums.isTcpWrong(packet, inner)
                        || (inner.has(Tuple.CORRUPT) && !Checksums.isHeaderUnfinished(packet, inner)));
    }

    /** No host sends one, and its checksum could not be verified. */
    private static boolean isFragmentedReset(Packet packet, Group segment) {
        return segment.moreFragments && (Memory.u8(packet.address + segment.l4 + Wire.TCP_FLAGS) & Wire.RST) != 0;
    }

    private int laterFragment(Packet packet, int ingress) {
        if (lane.datagrams.recall(packet, ingress, lane.now)) {
            handler.noteFragment(packet, ingress);
            return byKey(packet, ingress, Kinship.FRAGMENT, NONE);
        }
        return meetsOnly(packet, ingress, true)
                ? handler.alone(packet, ingress)
                : handler.holdFragment(packet, ingress);
    }

    /** An error has the key of a reply to the packet that it quotes, in the VLANs and tunnels that it came in. */
    private int error(Packet packet, int ingress) {
        Group error = packet.innermost();
        if (ingress == lane.core.ports.uplinkId && isFromNeighbour(packet)) {
            return dropped(DropReason.SPOOFED);
        }
        if (!packet.parseQuote(error, quote) || Checksums.isErrorWrong(packet, error, quote)) {
            return meetsOnly(packet, ingress, false)
                    ? handler.alone(packet, ingress)
                    : dropped(DropReason.BAD_ICMP_ERROR);
        }
        if (quote.fragmentOffset != 0 || quote.srcHigh != error.dstHigh || quote.srcLow != error.dstLow) {
            return handler.alone(packet, ingress);
        }
        answered.answer(packet.groups, packet.depth, quote);
        answered.writeKey(ingress, handler.key());
        return handler.handle(packet, ingress, Kinship.ERROR, NONE);
    }

    /** An error may come from any router, so its connection's key says nothing of its source. */
    private boolean isFromNeighbour(Packet packet) {
        Topology topology = lane.core.ports.topology();
        Regime owner = topology.ownerOf(packet.groups, packet.depth, scratch);
        return owner != null && topology.isFromNeighbour(owner, packet.innermost(), scratch);
    }

    /** Whether the packet would meet no layer, or else none but those that need only its addresses. */
    private boolean meetsOnly(Packet packet, int ingress, boolean addressLayers) {
        Topology topology = lane.core.ports.topology();
        if (ingress == lane.core.ports.uplinkId) {
            Regime owner = topology.ownerOf(packet.groups, packet.depth, scratch);
            // A reply to a pool goes to its connection's port, whoever owns the address.
            return owner != null
                    && owner.hasOnly(addressLayers)
                    && !lane.core.nat.isForOutsideAddress(packet.groups[0], addressKey);
        }
        Regime sender = topology.regime(ingress & ~Plan.TURNED);
        Regime receiver = sender == null ? null : topology.neighbourOf(sender, packet.groups[0]);
        return (sender == null || sender.hasOnly(addressLayers))
                && (receiver == null || receiver.hasOnly(addressLayers));
    }
}
