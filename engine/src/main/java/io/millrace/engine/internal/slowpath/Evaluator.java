package io.millrace.engine.internal.slowpath;

import static io.millrace.engine.internal.conntrack.Evaluation.PASSES;

import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Step;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Dependencies;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.conntrack.Extras;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.plan.Services;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.port.Vips;
import io.millrace.engine.internal.slowpath.Draft.Purpose;
import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Takes a packet's header values through the ports on its way, and fills in an {@link Evaluation} with what their layers say. */
public final class Evaluator {
    /** In an ingress: the packet is a mirror's copy, which crosses that port's layers outward and leaves on it. */
    public static final int MIRRORED = 0x10000;

    private static final Step ADD_ETHERNET = Step.of("push_ethernet", "pop_ethernet");
    private static final Step STRIP_ETHERNET = ADD_ETHERNET.inverse();

    private final Ports ports;
    private final Supplier<Topology> topology;
    private final Plans plans;
    private final Dependencies dependencies;
    private final Admission admission;
    private final Consumer<Throwable> onError;
    private final Draft draft;
    private final LayerDecision decision;
    private final Group quote = new Group();
    private final Quotes quotes = new Quotes();
    private final TupleStack stack = new TupleStack();
    private final Tuple scratch = new Tuple();

    public Evaluator(
            Ports ports,
            Supplier<Topology> topology,
            Plans plans,
            Dependencies dependencies,
            Services services,
            Admission admission,
            Consumer<Throwable> onError) {
        this.ports = ports;
        this.topology = topology;
        this.plans = plans;
        this.dependencies = dependencies;
        this.admission = admission;
        this.onError = onError;
        draft = new Draft(ports, dependencies);
        decision = new LayerDecision(draft, ports, services);
    }

    /** For a packet that would open a connection. */
    void first(Upcall upcall, @Nullable Layer installed) {
        Evaluation evaluation = upcall.outcome.evaluation;
        evaluation.request.copyFrom(upcall.packet.groups, upcall.packet.depth);
        evaluation.key.set(upcall.key);
        draft.begin(evaluation, Purpose.PACKET, installed, null, 0);
        evaluate(upcall.ingress, upcall.trace);
    }

    /** For a packet of an existing connection. */
    void member(Upcall upcall, int index) {
        Connections table = upcall.outcome.table;
        Evaluation evaluation = upcall.outcome.evaluation;
        Layer installed = table.shared.installedLayer(index);
        evaluation.request.copyFrom(upcall.packet.groups, upcall.packet.depth);
        evaluation.key.set(upcall.key);
        draft.begin(
                evaluation,
                Purpose.PACKET,
                installed != null ? installed : upcall.standIn,
                leaving(table, index),
                userData(table, index));
        evaluate(upcall.ingress, upcall.trace);
    }

    /**
     * For a packet that belongs to no connection, and makes none. An ICMP error about a virtual address is evaluated as its client's
     * packet, since another engine may have the connection, and every engine chooses the same backend.
     */
    void alone(Upcall upcall) {
        Packet packet = upcall.packet;
        Group inner = packet.innermost();
        Evaluation evaluation = upcall.outcome.evaluation;
        evaluation.request.copyFrom(packet.groups, packet.depth);
        draft.begin(evaluation, Purpose.ALONE, upcall.standIn, null, 0);
        if (inner.isIcmpError() && packet.parseQuote(inner, quote)) {
            draft.quote = quote;
            draft.reportedMtu = Quotes.reportedMtu(packet, inner);
            if (decision.hasListener(topology.get(), quote)) {
                quotes.readTunnel(packet, inner, quote);
            }
            if (upcall.ingress == ports.uplinkId
                    && quote.srcHigh == inner.dstHigh
                    && quote.srcLow == inner.dstLow
                    && decision.portOfService(topology.get(), quote, true) != Vips.NONE) {
                evaluation.request.answer(packet.groups, packet.depth, quote);
            }
        }
        evaluate(upcall.ingress, upcall.trace);
    }

    /** For a protected connection's stored first packet. False if another worker is replacing its outer headers. */
    public boolean revalidate(
            Connections table, int index, @Nullable Layer installed, @Nullable Trace trace, Evaluation evaluation) {
        int ingress = table.readRequest(index, evaluation.request);
        if (ingress >= 0) {
            evaluation.key.set(table.keyOf(table.record(index), false));
            draft.begin(evaluation, Purpose.STORED, installed, leaving(table, index), userData(table, index));
            evaluate(ingress, trace);
        }
        return ingress >= 0;
    }

    /** For a connection that another engine had, whose first packet is in the evaluation. It asks for the NAT ports that it had. */
    public void restore(
            int ingress,
            @Nullable Layer installed,
            Tuple leaving,
            long userData,
            int portId,
            List<Endpoint> leases,
            Evaluation evaluation) {
        evaluation.key.set(evaluation.request, ingress);
        draft.begin(evaluation, Purpose.STORED, installed, leaving, userData);
        draft.savedLeases = leases;
        draft.savedPort = portId;
        evaluate(ingress, null);
    }

    private Tuple leaving(Connections table, int index) {
        return table.readKey(table.record(index), true, stack).innermost();
    }

    private static long userData(Connections table, int index) {
        return table.extras.get(index, Extras.USER_DATA);
    }

    private void evaluate(int ingress, @Nullable Trace trace) {
        Evaluation evaluation = draft.evaluation;
        try {
            // A lambda may turn out to wrap a tunnel or a balancer, which the layers before it would have allowed for.
            int answers = trace == null ? 0 : trace.size();
            for (int pass = 0; pass == 0 || (pass == 1 && draft.learntTraits); pass++) {
                draft.restart(ingress & ~MIRRORED, topology.get(), dependencies.now(), pass == 0);
                evaluation.shape.flags = (ingress & MIRRORED) != 0 ? Shape.MIRRORED : 0;
                if (trace != null) {
                    trace.truncate(answers);
                }
                route(ingress, trace);
            }
            conclude(evaluation);
        } catch (InternalError e) {
            throw e; // the JVM's own, as when a mapped packet has gone; no layer is to blame
        } catch (Throwable e) {
            evaluation.result = Descriptor.dropped(DropReason.LAYER_FAILED);
            evaluation.answeredBy = null;
            evaluation.dropName = null;
            onError.accept(e);
        } finally {
            draft.close();
        }
    }

    private void route(int ingress, @Nullable Trace trace) {
        Evaluation evaluation = draft.evaluation;
        if (ingress == (ports.uplinkId | MIRRORED)) { // the uplink has no layers to cross
            draft.add(ports.require(ports.uplinkId).link() == Link.IP ? STRIP_ETHERNET : ADD_ETHERNET);
            Tagging.leave(draft, uplinkPolicy());
            return;
        }
        boolean fromUplink = ingress == ports.uplinkId;
        if (fromUplink && draft.quote != null && decision.askListeners(draft.quote, trace)) {
            return;
        }
        PortConfig first =
                fromUplink ? receiverOf(evaluation.request) : draft.topology.config(ingress & Descriptor.MAX_PORT);
        if (first == null) {
            draft.drop(fromUplink ? DropReason.NO_OWNER : DropReason.UNKNOWN_PORT);
            return;
        }
        draft.enter(first);
        draft.framed = (ingress & MIRRORED) == 0 && (fromUplink ? farLink(first) : first.port.link()) == Link.ETHERNET;
        if ((ingress & (MIRRORED | Plan.HAIRPIN)) == 0) {
            Tagging.arrive(draft, fromUplink ? uplinkPolicy() : first.policy);
        }
        if (fromUplink || (ingress & Plan.HAIRPIN) != 0) {
            draft.noteRead(0, evaluation.leaving.outermost(), fromUplink ? draft.topology.unkeyedFields() : 0);
            arrive(first, !fromUplink, trace);
        } else {
            if (first.sources != null
                    && (ingress & MIRRORED) == 0
                    && !first.sources.permit(draft.read(0, 0), draft.context)) {
                draft.drop(DropReason.SPOOFED);
            }
            cross(first, true, false, trace);
            leave(first, trace);
        }
        PortConfig last = evaluation.peer != null ? evaluation.peer : first;
        Link link = evaluation.shape.egress == ports.uplinkId ? farLink(first) : last.port.link();
        if (draft.framed && link == Link.IP && draft.add(STRIP_ETHERNET)) {
            evaluation.leaving.outermost().hasEthernet = false;
            evaluation.leaving.outermost().vlans = 0;
        }
        if ((evaluation.shape.egress & Plan.HAIRPIN) == 0) {
            Tagging.leave(draft, evaluation.shape.egress == ports.uplinkId ? uplinkPolicy() : last.policy);
        }
    }

    private PortPolicy uplinkPolicy() {
        return Objects.requireNonNull(ports.uplink()).policy();
    }

    /**
     * For a packet from the uplink. Ports may share a pool, so a mapping's port comes before the owner of its address.
     */
    private @Nullable PortConfig receiverOf(TupleStack packet) {
        PortConfig mapped = draft.topology.config(draft.ownerOfMappingAt(packet.outermost()));
        return mapped != null ? mapped : draft.topology.ownerOf(packet.groups, packet.depth, scratch);
    }

    /** For a packet from the uplink, or one that has hairpinned. A rule that trusts a neighbour's addresses must see no forgery. */
    private void arrive(PortConfig receiver, boolean local, @Nullable Trace trace) {
        Evaluation evaluation = draft.evaluation;
        if (!local && draft.topology.isFromNeighbour(receiver, draft.arrived(), scratch)) {
            draft.drop(DropReason.SPOOFED);
        }
        cross(receiver, false, local, trace);
        if (!local
                && evaluation.leaving.depth < evaluation.request.depth
                && draft.topology.isFromNeighbour(receiver, draft.arrived(), scratch)) {
            draft.drop(DropReason.SPOOFED);
        }
        if (draft.chosenEgress != null && evaluation.result == PASSES) {
            draft.noteTranslation();
            forward(draft.chosenEgress, local, trace);
        }
    }

    /** For a packet that has crossed its sender's layers outward. */
    private void leave(PortConfig sender, @Nullable Trace trace) {
        Evaluation evaluation = draft.evaluation;
        if (evaluation.result != PASSES || evaluation.shape.has(Shape.MIRRORED)) {
            return;
        }
        boolean translated = draft.noteTranslation();
        boolean bare = draft.wrapped == 0;
        int servicePort = bare && (draft.hairpins || translated) ? portServing(draft.read(0, 0)) : Vips.NONE;
        PortConfig neighbour = bare ? draft.topology.neighbourOf(sender, evaluation.leaving.outermost()) : null;
        if (draft.chosenEgress != null) {
            forward(draft.chosenEgress, bare, trace);
        } else if (bare
                && (draft.hairpins || servicePort == sender.port.id())) { // a translator may have made it the service's
            hairpin(sender, draft.hairpinPool == null ? draft.topology.config(servicePort) : null, translated);
        } else if (neighbour != null) {
            forward(neighbour.port, true, trace);
        } else if (ports.uplinkId != Ports.NO_UPLINK) {
            evaluation.shape.egress = ports.uplinkId;
        }
    }

    /**
     * The id of the port that has a service, a mapping or a forward at a packet's destination, or {@link Vips#NONE}.
     */
    private int portServing(Tuple packet) {
        int port = decision.portOfService(draft.topology, packet, false);
        port = port == Vips.NONE && draft.hairpins ? draft.ownerOfMappingAt(packet) : port;
        return port != Vips.NONE ? port : draft.topology.vips.forwards.portOf(packet);
    }

    private void forward(PortState egress, boolean local, @Nullable Trace trace) {
        PortConfig receiver = draft.topology.config(egress.id());
        if (egress.id() == ports.uplinkId || egress == draft.evaluation.first.port) {
            draft.evaluation.shape.egress = egress.id();
        } else if (receiver == null || receiver.port != egress) {
            draft.drop(DropReason.UNKNOWN_PORT);
        } else {
            draft.evaluation.peer = receiver;
            cross(receiver, false, local, trace);
        }
    }

    /** A packet for a service on a pool that ports share comes in on the service's port. */
    private void hairpin(PortConfig sender, @Nullable PortConfig service, boolean translated) {
        if (draft.hairpinPool != null && !translated) {
            draft.translateSource(sender.port.id(), draft.hairpinPool);
        }
        PortConfig receiver = service != null && service.port.link() == sender.port.link() ? service : sender;
        draft.evaluation.shape.peerGeneration = receiver.generation;
        draft.evaluation.shape.egress = receiver.port.id() | Plan.HAIRPIN;
    }

    /** Layers work on Ethernet frames, unless both sides of them are bare IP. */
    private void cross(PortConfig config, boolean outbound, boolean local, @Nullable Trace trace) {
        Shape shape = draft.evaluation.shape;
        shape.peerGeneration = config.generation;
        shape.flags |= config.policy.strictTcp() ? Shape.STRICT_TCP : 0;
        shape.flags |= config.policy.oneWayTcp() ? Shape.ONE_WAY : 0;
        shape.egress = config.port.id();
        if (!draft.framed
                && (shape.has(Shape.MIRRORED)
                        || config.port.link() == Link.ETHERNET
                        || farLink(config) == Link.ETHERNET)) {
            draft.framed = true;
            draft.add(ADD_ETHERNET);
        }
        draft.evaluation.leaving.outermost().hasEthernet = draft.framed; // a stored key does not tell
        decision.askLayers(config, outbound, local, trace);
    }

    private Link farLink(PortConfig config) {
        PortState uplink = ports.uplink();
        return (uplink == null ? config.port : uplink).link();
    }

    /** Makes the plan, which throws if users' programs are together over a limit, and foresees the reply's key. */
    private void conclude(Evaluation evaluation) {
        boolean fromSources = receiverMayAnswer(evaluation); // first, since it may read a set
        draft.context.addDependencies();
        if (evaluation.result == PASSES && draft.purpose != Purpose.ALONE) {
            if (evaluation.leaving.innermost().ipVersion == 0) {
                draft.drop(DropReason.UNTRANSLATABLE);
            } else {
                writeReplyKey(evaluation, fromSources);
            }
        }
        if (evaluation.result == PASSES || evaluation.answeredBy != null) {
            Plan plan = plans.of(evaluation.shape, evaluation.plan);
            if (plan == null) {
                evaluation.answeredBy = null;
                draft.drop(DropReason.TOO_MANY_PROGRAMS);
            } else if (evaluation.plan != plan) { // spares the collector's write barrier
                evaluation.plan = plan;
            }
        }
    }

    /** Whether the {@code sources} of the port that a request leaves on hold the address that would answer it. */
    private boolean receiverMayAnswer(Evaluation evaluation) {
        PortConfig receiver = evaluation.result == PASSES ? draft.topology.config(evaluation.shape.egress) : null;
        if (receiver == null || receiver.sources == null || draft.purpose == Purpose.ALONE) {
            return true;
        }
        scratch.copyValues(draft.read(0, 0));
        scratch.reverse();
        return receiver.sources.permit(scratch, draft.context);
    }

    /** A port must not take the replies to another port's address, nor keep that port from their key. */
    private void writeReplyKey(Evaluation evaluation, boolean fromSources) {
        Shape shape = evaluation.shape;
        TupleStack answered = evaluation.expectsReplies ? evaluation.leaving : evaluation.request;
        stack.copyFrom(answered.groups, answered.depth);
        stack.reverse();
        if (draft.replyTunnelId != Tuple.ABSENT && stack.outermost().isTunnel()) {
            stack.outermost().tunnelId = draft.replyTunnelId;
        }
        Tuple inner = stack.innermost();
        boolean foreseeable = stack.depth == 1 && inner.icmpType == Tuple.ABSENT && inner.roceQp == Tuple.ABSENT;
        boolean answerable = evaluation.expectsReplies
                && fromSources
                && (shape.egress != ports.uplinkId
                        || !foreseeable
                        || shape.has(Shape.TRANSLATES_SOURCE)
                        || admission.mayGetReply(stack.groups, 1, shape.port));
        evaluation.admitsAnyReply = admission.admitsAnyReply(shape, stack.depth) && !shape.has(Shape.HAS_DEPENDENCIES);
        evaluation.replyKey.set(stack, answerable ? shape.egress : shape.ingress);
        if (!answerable || evaluation.replyKey.isSameAs(evaluation.key)) { // or it would be its own reply
            evaluation.replyKey.makeUnreachable();
        }
    }
}
