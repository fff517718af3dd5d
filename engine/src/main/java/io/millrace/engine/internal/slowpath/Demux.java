package io.millrace.engine.internal.slowpath;

import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.internal.base.EndpointKey;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Conntrack;
import io.millrace.engine.internal.conntrack.Counts;
import io.millrace.engine.internal.conntrack.Finder;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.fragment.Datagrams;
import io.millrace.engine.internal.match.MatchContext;
import io.millrace.engine.internal.nat.NatTable;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.slowpath.Upcall.Relation;
import io.millrace.parser.DropReason;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The slow path's first stage: finds what a parsed packet is to a connection, and by which key. It changes no state. */
public final class Demux {
    @SuppressWarnings("EnumOrdinal")
    private static final int[] MALFORMED = Arrays.stream(ParseStatus.values())
            .mapToInt(status -> status.isMalformed() ? dropped(DropReason.valueOf(status.name())) : 0)
            .toArray();

    private final Conntrack conntrack;
    private final Finder finder;
    private final Ports ports;
    private final NatTable nat;
    private final Datagrams datagrams;
    private final Group quote = new Group();
    private final TupleStack answered = new TupleStack();
    private final Tuple scratch = new Tuple();
    private final EndpointKey addressKey = new EndpointKey();

    public Demux(Conntrack conntrack, Finder finder, Ports ports, NatTable nat, Datagrams datagrams) {
        this.conntrack = conntrack;
        this.finder = finder;
        this.ports = ports;
        this.nat = nat;
        this.datagrams = datagrams;
    }

    @SuppressWarnings("EnumOrdinal")
    public static int malformed(Packet packet) {
        return MALFORMED[packet.status.ordinal()];
    }

    /** Whether a parsed packet is found by its own key, with nothing else to check first. */
    public static boolean hasOwnKey(Packet packet) {
        return !packet.status.isMalformed()
                && mayOpen(packet.innermost())
                && !packet.innermost().isFragment()
                && Tuple.evasion(packet.groups, packet.depth) == null;
    }

    public static boolean mayOpen(Group inner) {
        return inner.ipVersion != 0 && inner.fragmentOffset == 0 && !inner.isIcmpError() && !inner.has(Tuple.DISCOVERY);
    }

    /** Returns 0 if the packet is to be decided. Otherwise it returns a drop, or {@code HELD} for a fragment ahead of its first. */
    public int sort(Upcall upcall) {
        Packet packet = upcall.packet;
        if (packet.depth > 1 || packet.status.isMalformed()) {
            findPlainUdp(upcall);
        }
        if (packet.status.isMalformed()) {
            return malformed(packet);
        }
        upcall.relation = Relation.NONE;
        Group inner = packet.innermost();
        if (inner.ipVersion == 0 || inner.has(Tuple.DISCOVERY)) {
            return 0;
        }
        for (int i = 0; i < packet.depth; i++) {
            packet.groups[i].marks |= Checksums.isHeaderWrong(packet, packet.groups[i]) ? Tuple.CORRUPT : 0;
        }
        if (inner.fragmentOffset != 0) {
            return laterFragment(upcall);
        }
        if (isCorruptControl(packet, upcall.ingress) && !meetsOnly(upcall, false)) {
            return dropped(DropReason.BAD_CHECKSUM);
        }
        if (inner.moreFragments) {
            datagrams.checkFirst(packet, upcall.ingress, conntrack.clock.now);
            upcall.tracksFragment = true;
            upcall.outsideId = inner.fragmentId(packet.address);
        }
        if (inner.isIcmpError()) {
            return error(upcall);
        }
        upcall.relate(Relation.MEMBER);
        return 0;
    }

    /** Gives a later fragment its first one's ports, and so its key. False if the first has not been seen. */
    public boolean recall(Upcall upcall) {
        long id = datagrams.recall(upcall.packet, upcall.ingress, conntrack.clock.now);
        upcall.tracksFragment = id != Datagrams.UNKNOWN;
        if (upcall.tracksFragment) {
            upcall.outsideId = (int) id;
            upcall.relate(Relation.FRAGMENT);
        }
        return upcall.tracksFragment;
    }

    private int laterFragment(Upcall upcall) {
        return recall(upcall) || meetsOnly(upcall, true) ? 0 : Descriptor.HELD;
    }

    /** Parses the packet again without a tunnel, if what looks like one is only the payload of a UDP connection. */
    private void findPlainUdp(Upcall upcall) {
        Packet packet = upcall.packet;
        for (int depth = 1; depth <= packet.depth; depth++) {
            Group group = packet.groups[depth - 1];
            boolean looksLikeTunnel = group.isTunnel() || packet.status == ParseStatus.TRUNCATED_TUNNEL;
            // GTP-U sends from its own port, so its echoes and fragments make a connection that all its traffic would
            // fit.
            if (looksLikeTunnel
                    && group.proto == Wire.UDP
                    && !(group.srcPort == Wire.GTPU_PORT && group.dstPort == Wire.GTPU_PORT)
                    && isAnsweredUdp(upcall, depth)
                    && !hasFlowAsTunnel(upcall)) {
                packet.plainUdp = packet.address + group.l4;
                packet.parse();
                upcall.knownIn = null;
                return;
            }
        }
    }

    /** The fast path would find that flow first. */
    private boolean hasFlowAsTunnel(Upcall upcall) {
        Packet packet = upcall.packet;
        return hasOwnKey(packet)
                && finder.find(
                                conntrack.newest(),
                                upcall.key.set(packet.groups, packet.depth, upcall.ingress),
                                Connections.FLOW)
                        != Connections.NONE;
    }

    /** A real tunnel never answers to its peer's source port. */
    private boolean isAnsweredUdp(Upcall upcall, int depth) {
        answered.copyFrom(upcall.packet.groups, depth);
        answered.innermost().setTunnel(TunnelType.NONE);
        Connections table = conntrack.newest();
        int slot = finder.find(table, upcall.key.set(answered, upcall.ingress), Connections.FLOW);
        return slot != Connections.NONE
                && (FlowRecord.isReply(table.flows.record(slot))
                        || Counts.get(table, table.record(table.indexOf(slot)), true, Counts.PACKETS) > 0);
    }

    /** A SYN, FIN or RST that its receiver would discard. One that has hairpinned was checked before it was rewritten. */
    private static boolean isCorruptControl(Packet packet, int ingress) {
        Group inner = packet.innermost();
        int flags = Segments.flags(packet);
        return Segments.opensOrCloses(flags)
                && (ingress & Plan.HAIRPIN) == 0
                // No host sends a RST in fragments, and its checksum could not be verified.
                && ((inner.moreFragments && (flags & Wire.RST) != 0)
                        || Checksums.isTcpWrong(packet, inner)
                        || (inner.has(Tuple.CORRUPT) && !Checksums.isHeaderUnfinished(packet, inner)));
    }

    /** An error has the key of a reply to the packet that it quotes, in the VLANs and tunnels that it came in. */
    private int error(Upcall upcall) {
        Packet packet = upcall.packet;
        Group error = packet.innermost();
        if (upcall.ingress == ports.uplinkId ? isFromNeighbour(packet) : hasForeignSource(upcall)) {
            return dropped(DropReason.SPOOFED);
        }
        if (!packet.parseQuote(error, quote) || Checksums.isErrorWrong(packet, error, quote)) {
            return meetsOnly(upcall, false) ? 0 : dropped(DropReason.BAD_ICMP_ERROR);
        }
        if (quote.fragmentOffset == 0 && quote.srcHigh == error.dstHigh && quote.srcLow == error.dstLow) {
            answered.answer(packet.groups, packet.depth, quote);
            upcall.key.set(answered, upcall.ingress);
            upcall.relation = Relation.ERROR;
        }
        return 0;
    }

    /** An error may come from any router, so its connection's key says nothing of its source. */
    private boolean isFromNeighbour(Packet packet) {
        Topology topology = ports.topology();
        PortConfig owner = topology.ownerOf(packet.groups, packet.depth, scratch);
        return owner != null && topology.isFromNeighbour(owner, packet.innermost(), scratch);
    }

    private boolean hasForeignSource(Upcall upcall) {
        PortConfig sender = ports.topology().config(upcall.ingress);
        return sender != null
                && sender.sources != null
                && !sender.sources.permit(upcall.packet.groups[0], MatchContext.NONE);
    }

    /** Whether the packet would meet no layer, or else none but those that need only its addresses. */
    private boolean meetsOnly(Upcall upcall, boolean addressLayers) {
        Packet packet = upcall.packet;
        Topology topology = ports.topology();
        if (upcall.ingress == ports.uplinkId) {
            PortConfig owner = topology.ownerOf(packet.groups, packet.depth, scratch);
            // A reply to a pool goes to its connection's port, whoever owns the address.
            return owner != null
                    && hasOnly(owner, addressLayers)
                    && !nat.isForOutsideAddress(packet.groups[0], addressKey);
        }
        PortConfig sender = topology.config(upcall.ingress & ~Plan.HAIRPIN);
        return sender == null
                || (hasOnly(sender, addressLayers)
                        && hasOnly(topology.neighbourOf(sender, packet.groups[0]), addressLayers));
    }

    private static boolean hasOnly(@Nullable PortConfig config, boolean addressLayers) {
        return config == null || (addressLayers ? config.needsOnlyAddresses : config.layers.length == 0);
    }
}
