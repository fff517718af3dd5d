package io.millrace.engine.internal.judge;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.internal.Endpoints;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.nat.NatPool;
import io.millrace.engine.internal.plan.Draft;
import io.millrace.engine.internal.plan.Services;
import io.millrace.engine.internal.plan.Step;
import io.millrace.engine.internal.port.Regime;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.port.Vips;
import io.millrace.engine.internal.state.EndpointKey;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Program;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Decision} that layers see, with the further methods that the built-in ones use. It edits no packet: it
 * keeps the headers' values as each layer leaves them, and drafts the program that will do the same.
 */
@SuppressWarnings("NullAway.Init") // the judge sets the topology and the regime before any layer is asked
public final class Judgement implements Decision {
    /** The result while no layer has stopped the packet. Any other is a {@link Descriptor} result. */
    public static final int PASSES = 0;

    public final Draft draft = new Draft();
    public final TupleStack stack = new TupleStack();
    public final Leases leases;

    /** The id of the thread whose ruling is under way, or 0. A layer may have kept this object, or handed it on. */
    long judging;

    Topology topology;
    Regime regime;
    int position;
    boolean outbound;
    /** Whether the packet is known to go to another port or round again, and not to the uplink. */
    boolean local;

    boolean mirrored;
    boolean turnsRound;
    boolean runsCustom;
    boolean makesConnection;
    /** How many of the stack's groups the layers have added. */
    int wrapped;

    int result;
    boolean answered;

    @Nullable
    Layer standIn;

    @Nullable
    Tuple previous;

    /** Whether rulings lease and count nothing, and keep the topology that they were given. */
    boolean dry;
    /** Which of its {@link #rules} the layer being asked went by, from 1; or 0. */
    int rule;

    int rules;

    final Group quote = new Group();
    boolean hasQuote;

    /** The groups that the ruling began with, and how many they are. */
    Tuple[] original;

    int originalDepth;

    final Provisos provisos = new Provisos();

    /** Where a packet that turns round gets its source, if no layer gives it another. */
    @Nullable
    NatPool hairpinPool;

    private final Tuple reversed = new Tuple();
    private final EndpointKey key = new EndpointKey();
    private final Services services;
    private final CustomSteps customSteps = new CustomSteps();
    private boolean standingIn;

    Judgement(Services services, Leases leases) {
        this.services = services;
        this.leases = leases;
    }

    public static Judgement of(Decision decision) {
        Judgement judgement = (Judgement) decision;
        judgement.requireCurrent();
        return judgement;
    }

    /** The outermost group. Only a layer that adds a step to match may change it. */
    public Tuple view() {
        requireCurrent();
        draft.judgedEnvelope |= stack.depth - wrapped > 1;
        return stack.outermost();
    }

    /** The outermost group before any layer translated it: as it arrived, left a tunnel, or was added by one. */
    public Tuple arrived() {
        return wrapped > 0 ? view() : original[originalDepth - stack.depth];
    }

    /** Says that the decision depends on these of a {@link Rule}'s fields, where the packet has them outside its key. */
    public void dependOn(int unkeyedFields) {
        if (unkeyedFields == 0 || wrapped > 0) {
            return;
        }
        Tuple packet = stack.outermost();
        if (((unkeyedFields & Rule.ICMP_TYPE) != 0 && packet.icmpType != Tuple.ABSENT)
                || ((unkeyedFields & Rule.ROCE_QP) != 0
                        && packet.proto == Wire.UDP
                        && packet.dstPort == Wire.ROCE_PORT)) {
            draft.guard |= Keys.UNKEYED_INNERMOST;
        }
        if ((unkeyedFields & Rule.SRC_PORT) != 0 && packet.isTunnel() && packet.proto == Wire.UDP) {
            draft.guard |= Keys.UNKEYED_ENTROPY;
        }
    }

    public boolean matches(Rule rule) {
        dependOn(rule.unkeyedFields());
        return rule.matches(view());
    }

    /** Whether a reply to a packet, this one or its quote, would fit a rule. */
    public boolean replyMatches(Tuple packet, Rule rule) {
        reversed.copyValues(packet);
        reversed.vlans = view().vlans;
        reversed.reverse();
        dependOn(rule.unkeyedFields());
        return rule.matches(reversed);
    }

    /** Says that a filter is on the connection's way. False, and a drop, if the packet could get round it. */
    public boolean filter() {
        draft.filtered = true;
        DropReason evasion = Tuple.evasion(original, originalDepth);
        if (evasion != null) {
            drop(evasion);
        }
        return evasion == null;
    }

    /** Says that a rule or a forward lets the packet in on purpose. */
    public void allow() {
        provisos.allowed = true;
    }

    public void dropUnlessLifted(Proviso proviso) {
        provisos.add(proviso, view());
    }

    /** Whether an inbound packet came from the uplink, and no layer has given it another destination. */
    public boolean isAsCalledFromUplink() {
        return !local && view().hasDestinationOf(arrived());
    }

    /** Whether the packet is for the address and port of any port's balancer. */
    public boolean isForVip() {
        return portOfVip() != Vips.NONE;
    }

    /** Whether any port's balancer has a backend at an address. */
    public boolean isBackend(Address address) {
        return topology.vips.isBackend(key, address);
    }

    /** Whether an earlier policy of the port had a backend at this endpoint. */
    public boolean wasBackend(int version, long high, long low, int proto, int port) {
        return regime.port.earlierBackends.contains(key.set(version, high, low, proto, port));
    }

    /** False for a packet that is judged alone, such as a stray ICMP error. No state can be kept for it. */
    public boolean makesConnection() {
        return makesConnection;
    }

    /** For an ICMP error that is judged alone, the packet that it quotes, as it arrived. */
    public @Nullable Tuple quote() {
        return hasQuote ? quote : null;
    }

    /** When a connection is judged again: its innermost group as it has been leaving. */
    public @Nullable Tuple previous() {
        return previous;
    }

    /** Whether the packet, as it now is, stays off the uplink, and so needs no tunnel. */
    public boolean staysLocal() {
        return local || turnsRound || (outbound && !mirrored && wrapped == 0 && neighbour() != null);
    }

    /** Whether the packet is a mirror's copy, which no mirror may copy again. */
    public boolean isMirrored() {
        return mirrored;
    }

    /** The policy that is being applied, which the port may just have replaced. */
    public PortPolicy policy() {
        return regime.policy;
    }

    /** Which of that policy's layers is being asked. One object may be several of them. */
    public int position() {
        return position;
    }

    public Services services() {
        return services;
    }

    /** Says which of its so many rules the layer goes by, from 0. */
    public void noteRule(int index, int count) {
        rule = index + 1;
        rules = count;
    }

    /** Makes an outbound packet come in again once it has crossed the layers. */
    public void turnRound() {
        turnsRound = true;
    }

    /** As {@link #turnRound()}. If it still has its own source by then, it gets one of this pool, so that replies come back here. */
    public void turnRound(NatPool pool) {
        turnsRound = true;
        hairpinPool = pool;
    }

    public void drop(DropReason reason) {
        stop(Descriptor.dropped(reason));
    }

    /** Drops the packet, and tells its sender. */
    public void refuse(DropReason reason) {
        answered |= result == PASSES;
        drop(reason);
    }

    /** Adds a step. If this returns true, the caller writes its operands at the two addresses below. */
    public boolean add(Step step) {
        if (result == PASSES && !draft.add(step)) {
            drop(DropReason.TOO_MANY_ACTIONS);
        }
        return result == PASSES;
    }

    public long requestOperands() {
        return draft.lastRequestOperands();
    }

    public long replyOperands() {
        return draft.replyOperands();
    }

    /** Shows the packet inside a new outer group. False, and a drop, if that is one too many. */
    public boolean push(Tuple outer) {
        if (stack.depth == stack.groups.length) {
            drop(DropReason.TOO_DEEP);
            return false;
        }
        stack.push(outer);
        wrapped++;
        return true;
    }

    /** Leases the mapping of the packet's source, for as long as the connection lasts; negative, and a drop, if none. */
    public int lease(NatPool pool) {
        if (!makesConnection || leases.isFull()) {
            drop(makesConnection ? DropReason.TOO_MANY_ACTIONS : DropReason.NO_CONNECTION);
            return -1;
        }
        int portId = regime.port.id();
        int lease = dry ? leases.foresee(portId, view(), pool, previous) : leases.take(portId, view(), pool, previous);
        if (lease < 0) {
            refuse(lease == Mappings.OVER_SOURCE_LIMIT ? DropReason.NAT_SOURCE_LIMIT : DropReason.NAT_PORTS_EXHAUSTED);
        }
        return lease;
    }

    /** Gives the packet the outside address and port of its source's mapping, or drops it. */
    public void translateSource(NatPool pool) {
        int lease = lease(pool);
        if (lease >= 0) {
            rewrite(true, leases.address(lease), leases.port(lease));
        }
    }

    /** Sets one end of the packet. A port of {@link #ABSENT}, or one that the packet lacks, is left alone. */
    public void rewrite(boolean source, Address address, int port) {
        if (address.version() != view().ipVersion) {
            throw new IllegalArgumentException(
                    "the packet cannot take the IPv" + address.version() + " address " + address);
        }
        rewrite(source, address.high(), address.low(), port);
    }

    /** As the other form, with an address of the packet's family. */
    public void rewrite(boolean source, long high, long low, int port) {
        Tuple packet = view();
        int version = packet.ipVersion;
        boolean withPort = port != ABSENT && Rewrites.hasPort(packet, source);
        if (!add(Rewrites.step(source, version, withPort))) {
            return;
        }
        long request = Rewrites.putAddress(requestOperands(), version, high, low);
        long reply = source
                ? Rewrites.putAddress(replyOperands(), version, packet.srcHigh, packet.srcLow)
                : Rewrites.putAddress(replyOperands(), version, packet.dstHigh, packet.dstLow);
        if (withPort) {
            Memory.put16(request, port);
            Memory.put16(reply, source ? packet.srcPort : packet.dstPort);
        }
        if (source) {
            packet.srcHigh = high;
            packet.srcLow = low;
            packet.srcPort = withPort ? port : packet.srcPort;
            draft.rewritesSource = true;
        } else {
            packet.dstHigh = high;
            packet.dstLow = low;
            packet.dstPort = withPort ? port : packet.dstPort;
            draft.rewritesDestination = true;
        }
    }

    @Override
    public Port port() {
        requireCurrent();
        return regime.port;
    }

    @Override
    public boolean isOutbound() {
        requireCurrent();
        return outbound;
    }

    @Override
    public boolean isDryRun() {
        requireCurrent();
        return dry;
    }

    @Override
    public boolean hasIp() {
        return view().ipVersion != 0;
    }

    @Override
    public int ipVersion() {
        return hasIp() ? view().ipVersion : ABSENT;
    }

    @Override
    public int protocol() {
        return hasIp() ? view().proto : ABSENT;
    }

    @Override
    public Endpoint source() {
        Tuple packet = ipPacket();
        dependOn(Rule.SRC_PORT);
        return Endpoints.source(packet);
    }

    @Override
    public Endpoint destination() {
        return Endpoints.destination(ipPacket());
    }

    @Override
    public int srcPort() {
        dependOn(Rule.SRC_PORT);
        return Wire.hasPorts(protocol()) ? view().srcPort : ABSENT;
    }

    @Override
    public int dstPort() {
        return Wire.hasPorts(protocol()) ? view().dstPort : ABSENT;
    }

    @Override
    public int vlan() {
        return view().vlans == 0 ? ABSENT : view().vlan(0);
    }

    @Override
    public boolean matches(Match match) {
        return matches(Rule.of(match));
    }

    @Override
    public void drop() {
        requireCurrent();
        drop(DropReason.DENIED);
    }

    @Override
    public void reject() {
        requireCurrent();
        refuse(DropReason.REJECTED);
    }

    @Override
    public void punt() {
        requireCurrent();
        if (standIn == null || standingIn) {
            stop(Descriptor.PUNTED);
            return;
        }
        allow();
        standingIn = true;
        try {
            standIn.decide(this);
        } finally {
            standingIn = false;
        }
    }

    @Override
    public void setSource(Address address) {
        rewrite(true, address, ABSENT);
    }

    @Override
    public void setSource(Endpoint endpoint) {
        rewrite(true, endpoint.address(), endpoint.port());
    }

    @Override
    public void setDestination(Address address) {
        rewrite(false, address, ABSENT);
    }

    @Override
    public void setDestination(Endpoint endpoint) {
        rewrite(false, endpoint.address(), endpoint.port());
    }

    @Override
    public void run(Program request, Program reply) {
        requireCurrent();
        if (add(customSteps.of(request, reply))) {
            runsCustom = true;
            int depth = stack.depth;
            customSteps.predict(request, stack);
            wrapped = Math.max(0, wrapped + stack.depth - depth);
        }
    }

    @Nullable
    Regime neighbour() {
        return topology.neighbourOf(regime, stack.outermost());
    }

    boolean isVip(Topology ports, int version, long high, long low, int proto, int port) {
        return ports.vips.portOf(key, version, high, low, proto, port) != Vips.NONE;
    }

    /** The id of the port whose balancer the packet is for, or {@link Vips#NONE}. */
    int portOfVip() {
        Tuple packet = view();
        return topology.vips.portOf(key, packet.ipVersion, packet.dstHigh, packet.dstLow, packet.proto, packet.dstPort);
    }

    private void requireCurrent() {
        if (judging != Thread.currentThread().getId()) {
            throw new IllegalStateException(
                    "a decision is valid only during Layer.decide, on its thread; to decide later, punt");
        }
    }

    private void stop(int verdict) {
        if (result == PASSES) {
            result = verdict;
        }
    }

    private Tuple ipPacket() {
        if (!hasIp()) {
            throw new IllegalStateException("the frame is not IP; ask hasIp() first");
        }
        return view();
    }
}
