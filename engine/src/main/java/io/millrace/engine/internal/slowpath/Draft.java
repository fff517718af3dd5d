package io.millrace.engine.internal.slowpath;

import static io.millrace.engine.internal.conntrack.Evaluation.PASSES;

import io.millrace.engine.Address;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.NatPool;
import io.millrace.engine.Step;
import io.millrace.engine.internal.conntrack.Dependencies;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.nat.Mappings;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.plan.StepParts;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.port.Topology;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An evaluation under way. It edits no packet: it keeps the headers' values as each layer leaves them, and collects the steps that
 * will do the same to every packet.
 */
@SuppressWarnings("NullAway.Init") // set by begin and restart
final class Draft {
    enum Purpose {
        /** A packet that belongs to no connection, and makes none. */
        ALONE,
        /** A packet that opens a connection, or belongs to one. */
        PACKET,
        /** The stored headers of a connection's first packet. */
        STORED
    }

    static final int NO_HOP = -1;

    final Dependencies dependencies;

    // What is evaluated.
    Evaluation evaluation;
    Purpose purpose;
    Topology topology;

    /** How the connection has been leaving, if it exists. */
    @Nullable
    Tuple previous;

    @Nullable
    Tuple quote;

    /** Meaningful while there is a quote. */
    int reportedMtu;

    List<Endpoint> savedLeases = List.of();
    /** The id of the port that had those leases. */
    int savedPort;

    /** Whether the layers' answers count in their port's metrics. */
    boolean counted;

    // Where the packet has got to.

    /** Whether it has an Ethernet header at this point of its way. */
    boolean framed;

    /** How many of its groups the layers have added. */
    int wrapped;

    boolean hairpins;

    /** Where a packet that hairpins gets its source, if no layer gives it another. */
    @Nullable
    NatPool hairpinPool;

    /** The address on which the packet's source port is forwarded to its sender. */
    @Nullable
    Address preferredSource;

    @Nullable
    PortState chosenEgress;

    long replyTunnelId;

    /** The id of the port whose layers spend the packet's TTL, or {@link #NO_HOP}. */
    int hopPort;

    /** Whether a layer has read the port's traits. */
    boolean readTraits;

    /** Whether a layer has declared something that those before it would have allowed for. */
    boolean learntTraits;

    final OperandWriter operands = new OperandWriter(this);
    final DraftContext context;

    private final Predictor predictor = new Predictor();
    private final Tuple outer = new Tuple();
    private final Tuple inside = new Tuple();
    private @Nullable Layer installed;
    private long userData;

    /** The id of the thread that is evaluating, or 0. A layer may have kept its decision, or handed it on. */
    private long caller;

    Draft(Ports ports, Dependencies dependencies) {
        this.dependencies = dependencies;
        context = new DraftContext(this, ports, dependencies);
    }

    /** The evaluation has the headers to evaluate. */
    void begin(Evaluation into, Purpose why, @Nullable Layer inPlaceOfPunt, @Nullable Tuple leaving, long data) {
        evaluation = into;
        purpose = why;
        installed = inPlaceOfPunt;
        previous = leaving;
        userData = data;
        quote = null;
        savedLeases = List.of();
    }

    /** Forgets all that layers have said. */
    void restart(int ingress, Topology ports, long dependencyTime, boolean counts) {
        evaluation.clear();
        context.clear();
        evaluation.installed = installed;
        evaluation.userData = userData;
        evaluation.evaluatedAt = dependencyTime;
        evaluation.leaving.copyFrom(evaluation.request.groups, evaluation.request.depth);
        evaluation.shape.begin(ingress);
        topology = ports;
        counted = counts && !evaluation.reservations.dry;
        wrapped = 0;
        hairpins = readTraits = learntTraits = false;
        hairpinPool = null;
        preferredSource = null;
        chosenEgress = null;
        hopPort = NO_HOP;

        replyTunnelId = Tuple.ABSENT;
        caller = Thread.currentThread().getId();
    }

    /** Names the port whose layers are asked first. */
    void enter(PortConfig first) {
        evaluation.first = first;
        evaluation.shape.port = first.port.id();
        evaluation.shape.generation = first.generation;
        evaluation.shape.networkGeneration = topology.networkGeneration(first);
    }

    void close() {
        caller = 0;
    }

    /** Returns this, to a layer that may use it now. */
    Draft current() {
        if (caller != Thread.currentThread().getId()) {
            throw new IllegalStateException(
                    "a decision is valid only during Layer.decide, on its thread; to decide later, punt");
        }
        return this;
    }

    /** A group, from the outermost, that the answer depends on. {@code unkeyedFields} are those of a {@link Rule} that are read. */
    Tuple read(int index, int unkeyedFields) {
        Tuple group = evaluation.leaving.groups[index];
        evaluation.shape.flags |=
                index >= wrapped && index < evaluation.leaving.depth - 1 ? Shape.READS_OUTER_HEADERS : 0;
        noteRead(index, group, unkeyedFields);
        return group;
    }

    /** Has every packet checked for the fields that were read, where a group has them outside its flow's key. */
    void noteRead(int index, Tuple group, int unkeyedFields) {
        if (unkeyedFields == 0 || index < wrapped) {
            return;
        }
        if (((unkeyedFields & Rule.ICMP_TYPE) != 0 && group.icmpType != Tuple.ABSENT)
                || ((unkeyedFields & Rule.ROCE_QP) != 0
                        && group.proto == Wire.UDP
                        && group.dstPort == Wire.ROCE_PORT)) {
            evaluation.shape.guard |= Keys.UNKEYED_INNERMOST;
        }
        if ((unkeyedFields & Rule.SRC_PORT) != 0 && group.isTunnel() && group.proto == Wire.UDP) {
            evaluation.shape.guard |= Keys.UNKEYED_ENTROPY;
        }
    }

    /** The outermost group before any layer translated it. */
    Tuple arrived() {
        TupleStack now = evaluation.leaving;
        return wrapped > 0 ? now.outermost() : evaluation.request.groups[evaluation.request.depth - now.depth];
    }

    /** Returns whether requests leave from another address than their sender's. */
    boolean noteTranslation() {
        boolean translated = evaluation.shape.has(Shape.REWRITES_SOURCE)
                || !evaluation.leaving.innermost().hasSourceOf(evaluation.request.innermost());
        evaluation.shape.flags |= translated ? Shape.TRANSLATES_SOURCE : 0;
        return translated;
    }

    /** The first verdict stands, and only that returns true. */
    boolean stop(int result) {
        boolean first = evaluation.result == PASSES;
        evaluation.result = first ? result : evaluation.result;
        return first;
    }

    boolean drop(DropReason reason) {
        return stop(Descriptor.dropped(reason));
    }

    /** Drops the packet and tells its sender, from the step's address if it has one. */
    void reject(DropReason reason, Step from, boolean forProtocol) {
        if (drop(reason)) {
            evaluation.answeredBy = from;
            evaluation.refusesProtocol = forProtocol;
        }
    }

    /** Adds a step without operands, and leaves the headers' values to the caller. False if the packet is stopped. */
    boolean add(Step step) {
        StepParts parts = StepParts.of(step);
        return add(step, parts.request().program(), parts.reply().program(), 0);
    }

    boolean add(Step step, Program request, Program reply, long values) {
        if (evaluation.result == PASSES && !evaluation.add(step, request, reply, values)) {
            drop(DropReason.TOO_MANY_ACTIONS);
        }
        return evaluation.result == PASSES;
    }

    /** Adds a step, and gives the headers the values that its program will. */
    void run(Step step, Program request, Program reply, long values) {
        TupleStack stack = evaluation.leaving;
        int bit = 1 << evaluation.shape.size;
        if (!add(step, request, reply, values) || !Code.of(request).changesKey()) {
            return;
        }
        int depth = stack.depth;
        outer.copyValues(stack.outermost());
        if (predictor.predict(request, values, stack) == Descriptor.dropped(DropReason.TOO_DEEP)) {
            drop(DropReason.TOO_DEEP);
        }
        evaluation.shape.wraps |= stack.depth > depth ? bit : 0;
        evaluation.shape.unwraps |= stack.depth < depth ? bit : 0;
        wrapped = Math.max(0, wrapped + stack.depth - depth);
        DropReason refusal = stack.depth < depth ? Admission.refusal(step, outer, false) : null;
        // A layer that knew the outer headers for stored ones leaves their sender to be checked at the next packet.
        if (refusal != null && (refusal != DropReason.UNKNOWN_PEER || evaluation.checkedOuterHeaders)) {
            drop(refusal);
        }
    }

    /** Sets one end of the packet. A port of {@link Tuple#ABSENT}, or one that the packet lacks, is left alone. */
    void rewrite(boolean source, long high, long low, int port) {
        Tuple packet = read(0, 0);
        boolean withPort = port != Tuple.ABSENT && Rewrites.hasPort(packet, source);
        operands.clear().putAddress(packet.ipVersion, high, low);
        operands.putShortIf(withPort, port)
                .putAddress(
                        packet.ipVersion,
                        source ? packet.srcHigh : packet.dstHigh,
                        source ? packet.srcLow : packet.dstLow);
        if (!operands.putShortIf(withPort, source ? packet.srcPort : packet.dstPort)
                .add(Rewrites.step(source, packet.ipVersion, withPort))) {
            return;
        }
        evaluation.shape.flags |= source ? Shape.REWRITES_SOURCE : Shape.REWRITES_DESTINATION;
        if (source) {
            preferredSource = null;
            packet.srcHigh = high;
            packet.srcLow = low;
            packet.srcPort = withPort ? port : packet.srcPort;
        } else {
            packet.dstHigh = high;
            packet.dstLow = low;
            packet.dstPort = withPort ? port : packet.dstPort;
        }
    }

    /** Leases the mapping of the packet's source, which the reservations then show. False if the packet is stopped. */
    boolean lease(int portId, NatPool pool) {
        return lease(portId, read(0, 0), pool, savedLeases);
    }

    private boolean lease(int portId, Tuple packet, NatPool pool, List<Endpoint> saved) {
        if (purpose == Purpose.ALONE || !evaluation.reservations.canLease()) {
            drop(purpose == Purpose.ALONE ? DropReason.NO_CONNECTION : DropReason.TOO_MANY_ACTIONS);
        }
        int lease =
                evaluation.result == PASSES ? evaluation.reservations.lease(portId, packet, pool, previous, saved) : 0;
        counted &= !evaluation.reservations.isPutOff();
        if (lease == Mappings.TAKEN) {
            drop(DropReason.REPLY_CLASH);
        } else if (lease < 0) {
            reject(
                    lease == Mappings.OVER_SOURCE_LIMIT ? DropReason.NAT_SOURCE_LIMIT : DropReason.NAT_PORTS_EXHAUSTED,
                    Shape.BARE,
                    false);
        }
        return evaluation.result == PASSES;
    }

    /**
     * Leases the mapping at the packet's destination, and sends the packet to its inside endpoint. False if there is
     * none.
     */
    boolean translateDestination(int portId, NatPool pool) {
        if (evaluation.result != PASSES || purpose == Purpose.ALONE || !evaluation.reservations.canLease()) {
            return false;
        }
        Tuple packet = read(0, 0);
        Endpoint saved = savedLeaseAt(packet);
        boolean leased;
        if (saved != null
                && previous != null
                && previous.ipVersion == packet.ipVersion
                && pool.permits(saved.address(), saved.port())) {
            // No connection that the host began need have been restored yet, so this one makes the mapping.
            inside.copyValues(previous);
            inside.reverse();
            inside.vlans = packet.vlans;
            leased = lease(portId, inside, pool, List.of(saved));
        } else {
            leased = evaluation.reservations.leaseAt(portId, packet, pool, inside);
        }
        if (leased) {
            evaluation.shape.flags |= Shape.FOLLOWS_MAPPING;
            rewrite(false, inside.srcHigh, inside.srcLow, inside.srcPort);
        }
        return leased;
    }

    /** The id of the port whose mapping anyone may reach at a packet's destination; negative if there is none. */
    int ownerOfMappingAt(Tuple packet) {
        return savedLeaseAt(packet) != null ? savedPort : evaluation.reservations.ownerAt(packet);
    }

    private @Nullable Endpoint savedLeaseAt(Tuple packet) {
        for (int i = 0; i < savedLeases.size(); i++) {
            Endpoint had = savedLeases.get(i);
            if (had.port() == packet.dstPort
                    && had.address().low() == packet.dstLow
                    && had.address().high() == packet.dstHigh) {
                return had;
            }
        }
        return null;
    }

    void translateSource(int portId, NatPool pool) {
        if (lease(portId, pool)) {
            Address outside = evaluation.reservations.address();
            rewrite(true, outside.high(), outside.low(), evaluation.reservations.port());
        }
    }
}
