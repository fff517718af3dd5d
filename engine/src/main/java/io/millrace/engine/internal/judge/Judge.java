package io.millrace.engine.internal.judge;

import static io.millrace.engine.internal.judge.Judgement.PASSES;

import io.millrace.engine.Address;
import io.millrace.engine.Layer;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.plan.Draft;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Plans;
import io.millrace.engine.internal.plan.Services;
import io.millrace.engine.internal.plan.Step;
import io.millrace.engine.internal.plan.Traits;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.port.Regime;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.port.Vips;
import io.millrace.engine.internal.saved.SavedConnection;
import io.millrace.engine.internal.trace.Trace;
import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Takes a packet's header values through the layers that lie on its way. One a worker; each ruling replaces the last. */
public final class Judge {
    /** In an ingress: the packet is a mirror's copy, which crosses that port's layers outward and leaves on it. */
    public static final int MIRRORED = 0x10000;

    private static final int LAYER_FAILED = Descriptor.dropped(DropReason.LAYER_FAILED);
    private static final Step ADD_ETHERNET = Step.of("push_ethernet", "pop_ethernet");
    private static final Step STRIP_ETHERNET = ADD_ETHERNET.inverse();

    /** Where the layers' answers are noted, if anyone wants them. */
    public @Nullable Trace trace;

    public final Leases leases;

    private final Ports ports;
    private final Plans plans;
    private final Consumer<Throwable> onError;
    private final Judgement judgement;
    private final Tuple scratch = new Tuple();
    private final TupleStack answered = new TupleStack();

    private @Nullable Regime first;
    private @Nullable Regime peer;

    /** Whether the packet has an Ethernet header at this point of its way. */
    private boolean framed;

    public Judge(Ports ports, Plans plans, Services services, Mappings mappings, Consumer<Throwable> onError) {

        this.ports = ports;
        this.plans = plans;
        this.onError = onError;
        leases = new Leases(mappings);
        judgement = new Judgement(services, leases);
    }

    /**
     * Rules on a packet. Whatever the result, the caller then hands over or releases the {@link #leases}.
     *
     * @param standIn a controller's layer, asked in place of a punt
     * @param previous how the connection has been leaving, if it exists
     * @return {@link Judgement#PASSES}, or the packet's result
     */
    public int rule(
            Tuple[] groups,
            int depth,
            int ingress,
            boolean makesConnection,
            @Nullable Layer standIn,
            @Nullable Tuple previous) {
        Judgement j = judgement;
        j.stack.copyFrom(groups, depth);
        if (j.original != groups) { // spares the collector's write barrier
            j.original = groups;
        }
        j.originalDepth = depth;
        j.draft.begin(ingress & ~MIRRORED);
        j.draft.mirrored = j.mirrored = (ingress & MIRRORED) != 0;
        j.topology = topology();
        j.makesConnection = makesConnection;
        j.standIn = standIn;
        j.previous = previous;
        j.result = PASSES;
        j.wrapped = 0;
        j.answered = j.turnsRound = j.local = j.runsCustom = false;
        j.hairpinPool = null;
        peer = null;
        j.judging = Thread.currentThread().getId();
        try {
            route(ingress);
            if (j.runsCustom && (j.result == PASSES || j.answered)) {
                plans.of(j.draft); // users' programs may together be over a limit, which is the layers' failure
            }
        } catch (InternalError e) {
            throw e; // the JVM's own, as when a mapped packet has gone; no layer is to blame
        } catch (Throwable e) {
            j.result = LAYER_FAILED;
            j.answered = false;
            report(e);
        } finally {
            j.judging = 0;
        }
        return j.result;
    }

    /** Until {@link #endDryRun}, rulings go by this topology, lease nothing and count nothing. */
    public void beginDryRun(Topology topology, Trace answers) {
        judgement.topology = topology;
        trace = answers;
        judgement.dry = true;
    }

    public void endDryRun() {
        leases.release();
        trace = null;
        judgement.dry = false;
    }

    /** Rules on a saved connection, which asks for the NAT mappings that it had. */
    public int resume(SavedConnection saved, int ingress, @Nullable Layer standIn) {
        leases.resume(saved);
        int result = rule(saved.request.groups, saved.request.depth, ingress, true, standIn, saved.leaving);
        leases.resumed = null;
        return result;
    }

    /**
     * Rules on a packet that belongs to no connection, and makes none. An ICMP error about a virtual address is judged as its
     * client's packet, since another engine may have the connection, and every engine chooses the same backend.
     */
    public int ruleAlone(Packet packet, int ingress, @Nullable Layer standIn) {
        Group inner = packet.innermost();
        judgement.hasQuote = inner.isIcmpError() && packet.parseQuote(inner, judgement.quote);
        Group quote = judgement.quote;
        boolean aboutVip = judgement.hasQuote
                && ingress == ports.uplinkId
                && quote.srcHigh == inner.dstHigh
                && quote.srcLow == inner.dstLow
                && judgement.isVip(
                        topology(), quote.ipVersion, quote.srcHigh, quote.srcLow, quote.proto, quote.srcPort);
        if (aboutVip) {
            answered.answer(packet.groups, packet.depth, quote);
        }
        int result = rule(aboutVip ? answered.groups : packet.groups, packet.depth, ingress, false, standIn, null);
        judgement.hasQuote = false;
        return result;
    }

    public Draft draft() {
        return judgement.draft;
    }

    /** The packet as it would leave. */
    public TupleStack outcome() {
        return judgement.stack;
    }

    /** Whether the sender of a refused packet is to be told. */
    public boolean answersSender() {
        return judgement.answered;
    }

    /** The port whose layers were asked first; null only if the packet had none to go to. */
    public @Nullable Regime first() {
        return first;
    }

    /** The receiver, if it is another port of the network. */
    public @Nullable Regime peer() {
        return peer;
    }

    /** Whether a packet from the uplink may follow its connection's plan, to a port that perhaps does not own it. */
    public boolean mayDeliver(Packet packet, Plan plan) {
        return plan.reply
                ? plan.translatesSource || mayGetReply(packet.groups, packet.depth, plan.egress)
                : isOwned(packet.groups, packet.depth, plan.egress);
    }

    /**
     * A port may have an untranslated reply unless it is another's, whose traffic a forged source would otherwise divert. Nobody
     * answers from a group address, and so every port may send to one from the same source, as DHCP clients do.
     */
    public boolean mayGetReply(Tuple[] groups, int depth, int portId) {
        Tuple inner = groups[depth - 1];
        return isOwned(groups, depth, portId)
                || (!Tuple.isGroup(inner.ipVersion, inner.srcHigh, inner.srcLow)
                        && topology().ownerOf(groups, depth, scratch) == null);
    }

    public boolean isVirtual(Address address, int proto, int port) {
        return judgement.isVip(topology(), address.version(), address.high(), address.low(), proto, port);
    }

    private boolean isOwned(Tuple[] groups, int depth, int portId) {
        Topology topology = topology();
        Regime regime = topology.regime(portId);
        return regime != null && topology.owns(regime, groups, depth, scratch);
    }

    private Topology topology() {
        return judgement.dry ? judgement.topology : ports.topology();
    }

    private void report(Throwable failure) {
        if (judgement.dry && trace != null) {
            trace.failure = failure;
        } else {
            onError.accept(failure);
        }
    }

    private void route(int ingress) {
        Judgement j = judgement;
        if (ingress == (ports.uplinkId | MIRRORED)) { // the uplink has no layers to cross
            j.add(ports.require(ports.uplinkId).link() == Link.IP ? STRIP_ETHERNET : ADD_ETHERNET);
            return;
        }
        boolean fromUplink = ingress == ports.uplinkId;
        boolean turned = (ingress & Plan.TURNED) != 0;
        Regime regime = fromUplink
                ? j.topology.ownerOf(j.stack.groups, j.stack.depth, scratch)
                : j.topology.regime(ingress & Descriptor.MAX_PORT);
        first = regime;
        if (regime == null) {
            j.drop(fromUplink ? DropReason.NO_OWNER : DropReason.UNKNOWN_PORT);
            return;
        }
        j.draft.generation = regime.generation;
        j.draft.networkGeneration = j.topology.networkGeneration(regime);
        framed = !j.mirrored && (fromUplink ? farLink(regime) : regime.port.link()) == Link.ETHERNET;
        if (fromUplink || turned) {
            j.dependOn(fromUplink ? j.topology.unkeyedFields() : 0);
            j.local = turned;
            dropIfSpoofed(regime);
            cross(regime, false);
            if (j.stack.depth < j.originalDepth) {
                dropIfSpoofed(regime);
            }
        } else {
            cross(regime, true);
            leave(regime);
        }
        if (framed && linkOfEgress(regime) == Link.IP && j.add(STRIP_ETHERNET)) {
            j.stack.outermost().hasEthernet = false;
            j.stack.outermost().vlans = 0;
        }
    }

    /** For the packet as it arrived, or as it left its tunnel. A rule that trusts a neighbour's addresses must not see a forgery. */
    private void dropIfSpoofed(Regime receiver) {
        Judgement j = judgement;
        if (!j.local && j.topology.isFromNeighbour(receiver, j.arrived(), scratch)) {
            j.drop(DropReason.SPOOFED);
        }
    }

    private void leave(Regime sender) {
        Judgement j = judgement;
        if (j.result != PASSES || j.mirrored) {
            return;
        }
        j.draft.translatesSource =
                j.draft.rewritesSource || !j.stack.innermost().hasSourceOf(j.original[j.originalDepth - 1]);
        int vipPort = j.wrapped == 0 && (j.turnsRound || j.draft.translatesSource) ? j.portOfVip() : Vips.NONE;
        j.turnsRound |= vipPort == sender.port.id(); // a translator may have made it so after the balancer was asked
        if (j.turnsRound && j.wrapped == 0) {
            turnRound(j.hairpinPool == null ? j.topology.regime(vipPort) : null, sender);
            return;
        }
        Regime receiver = j.wrapped == 0 ? j.neighbour() : null;
        if (receiver != null) {
            peer = receiver;
            j.local = true;
            cross(receiver, false);
        } else if (ports.uplinkId != Ports.NO_UPLINK) {
            j.draft.egress = ports.uplinkId;
        }
    }

    /** A packet for a forward on a pool that ports share comes in on the forward's port. */
    private void turnRound(@Nullable Regime forward, Regime sender) {
        Judgement j = judgement;
        if (j.hairpinPool != null && !j.draft.translatesSource) {
            j.translateSource(j.hairpinPool);
        }
        Regime receiver = forward != null && forward.port.link() == sender.port.link() ? forward : sender;
        j.draft.peerGeneration = receiver.generation;
        j.draft.egress = receiver.port.id() | Plan.TURNED;
    }

    /** Layers work on Ethernet frames, unless both sides of them are bare IP. */
    private void cross(Regime regime, boolean outbound) {
        Judgement j = judgement;
        j.regime = regime;
        j.outbound = outbound;
        j.draft.peerGeneration = regime.generation;
        j.draft.strictTcp |= regime.policy.strictTcp();
        j.draft.egress = regime.port.id();
        if (!framed && (j.mirrored || regime.port.link() == Link.ETHERNET || farLink(regime) == Link.ETHERNET)) {
            framed = true;
            j.add(ADD_ETHERNET);
        }
        j.stack.outermost().hasEthernet = framed; // a key, from which it may be judged again, does not tell
        j.provisos.clear();
        Layer[] layers = regime.layers;
        for (int i = 0; i < layers.length && j.result == PASSES; i++) {
            j.position = outbound ? i : layers.length - 1 - i;
            ask(layers[j.position]);
        }
        Proviso proviso = j.provisos.standing(j.stack.outermost());
        if (j.answered
                && !outbound
                && (proviso != null || isHidden(layers))) { // the answer would come from a hidden address
            j.answered = false;
            j.result = Descriptor.dropped(proviso != null ? proviso.reason : DropReason.HIDDEN_ADDRESS);
        } else if (proviso != null) {
            j.drop(proviso.reason);
        }
    }

    private boolean isHidden(Layer[] layers) {
        for (Layer layer : layers) {
            if (Traits.hides(layer, judgement)) {
                return true;
            }
        }
        return false;
    }

    private void ask(Layer layer) {
        Judgement j = judgement;
        int steps = j.draft.steps();
        int result = LAYER_FAILED;
        j.rule = 0;
        if (trace != null) {
            trace.show(j.stack.outermost());
        }
        try {
            layer.decide(j);
            result = j.result;
        } finally {
            if (!j.dry
                    && (j.previous == null || result != PASSES)) { // a connection that goes on was counted as it began
                j.regime.decisions.count(j.position, j.outbound, result != PASSES, j.rule, j.rules);
            }
            if (trace != null) {
                trace.add(
                        j.regime, j.position, j.outbound, j.rule, result, j.draft.steps() > steps, j.stack.outermost());
            }
        }
    }

    private Link linkOfEgress(Regime regime) {
        return judgement.draft.egress == ports.uplinkId ? farLink(regime) : (peer == null ? regime : peer).port.link();
    }

    private Link farLink(Regime regime) {
        PortState uplink = ports.uplink();
        return (uplink == null ? regime.port : uplink).link();
    }
}
