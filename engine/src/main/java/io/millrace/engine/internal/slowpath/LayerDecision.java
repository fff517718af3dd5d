package io.millrace.engine.internal.slowpath;

import static io.millrace.engine.internal.conntrack.Evaluation.PASSES;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.DependencyKeys;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Headers;
import io.millrace.engine.Layer;
import io.millrace.engine.LayerState;
import io.millrace.engine.NatPool;
import io.millrace.engine.Port;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Revision;
import io.millrace.engine.Step;
import io.millrace.engine.Traits;
import io.millrace.engine.internal.base.EndpointKey;
import io.millrace.engine.internal.conntrack.Dependencies;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.conntrack.Reservations;
import io.millrace.engine.internal.conntrack.Subscriptions;
import io.millrace.engine.internal.plan.Generations;
import io.millrace.engine.internal.plan.Services;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.plan.StepParts;
import io.millrace.engine.internal.port.ErrorListeners;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.port.Vips;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Tuple;
import io.millrace.vm.Program;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Asks one port's layers in turn, and is the {@link Decision} that they see. It checks what they ask, and notes it in the draft. */
@SuppressWarnings("NullAway.Init") // the port is set before any layer is asked
public final class LayerDecision extends HeaderView implements Decision {
    /** For a lambda that calls only transparent layers, and translates by itself. */
    private static final Traits TRANSLATING = Traits.UNKNOWN.owning(List.of());

    private static final Layer NOTHING = decision -> {};

    private final Ports ports;
    private final Services services;
    private final HeaderView arrived = new HeaderView(draft, ARRIVED);
    private final HeaderView previous = new HeaderView(draft, PREVIOUS);
    private final HeaderView quote = new HeaderView(draft, QUOTE);
    private final DeferredDrop deferred = new DeferredDrop();
    private final EndpointKey key = new EndpointKey();
    private final Tuple answer = new Tuple();
    private final Nesting nesting = new Nesting();

    private PortConfig config;
    private int position;
    private boolean outbound;
    private boolean local;
    private boolean askingInstalled;
    /** Where answers go while a layer is being asked, if anywhere. */
    private @Nullable Trace tracing;

    /** Which of its {@link #rules} the layer being asked went by, from 1; or 0. */
    private int rule;

    private int rules;

    LayerDecision(Draft draft, Ports ports, Services services) {
        super(draft, 0);
        this.ports = ports;
        this.services = services;
    }

    /** {@code fromPort} says that an inbound packet is from a port, and not from the uplink. */
    void askLayers(PortConfig port, boolean outward, boolean fromPort, @Nullable Trace trace) {
        begin(port, outward, fromPort);
        Evaluation evaluation = draft.evaluation;
        for (int i = 0; i < port.layers.length && evaluation.result == PASSES; i++) {
            position = outbound ? i : port.layers.length - 1 - i;
            ask(port.layers[position], trace);
        }
        DropReason standing = deferred.standing(evaluation.leaving.outermost());
        if (evaluation.answeredBy != null && !outbound && (standing != null || isHidden())) {
            evaluation.answeredBy = null; // the answer would come from a hidden address
            evaluation.result = Descriptor.dropped(standing != null ? standing : DropReason.HIDDEN_ADDRESS);
        } else if (standing != null) {
            draft.drop(standing);
        }
    }

    /** Asks the listeners about an ICMP error from the uplink, until one drops it. Returns whether one has. */
    boolean askListeners(Tuple quoted, @Nullable Trace trace) {
        List<ErrorListeners.Entry> entries = draft.topology.vips.errorListeners.of(key, quoted, quoted.tunnelId);
        for (int i = 0; i < entries.size() && draft.evaluation.result == PASSES; i++) {
            PortConfig port = draft.topology.config(entries.get(i).portId());
            if (port != null) {
                draft.enter(port);
                begin(port, false, false);
                position = entries.get(i).position();
                ask(entries.get(i).listener(), trace);
            }
        }
        return draft.evaluation.result != PASSES;
    }

    /** Whether a quoted packet is from an address that has a listener. */
    boolean hasListener(Topology topology, Tuple quoted) {
        return !topology.vips.errorListeners.of(key, quoted, Tuple.ABSENT).isEmpty();
    }

    void begin(PortConfig port, boolean outward, boolean fromPort) {
        config = port;
        outbound = outward;
        local = fromPort;
        deferred.clear();
    }

    private void ask(Layer layer, @Nullable Trace trace) {
        Evaluation evaluation = draft.evaluation;
        int steps = evaluation.shape.size;
        int result = Descriptor.dropped(DropReason.LAYER_FAILED);
        rule = 0;
        if (trace != null) {
            trace.show(evaluation.leaving.outermost());
            tracing = trace;
        }
        try {
            layer.decide(this);
            if (config.traits.isTakenForTransparent(position) && isTranslated(evaluation)) {
                declare(TRANSLATING);
            }
            result = evaluation.result;
        } finally {
            if (draft.counted
                    && (draft.previous == null || result != PASSES)) { // one that goes on was counted as it began
                config.counters.count(position, outbound, result != PASSES, rule, rules);
            }
            if (trace != null) {
                tracing = null;
                trace.add(config, position, nesting, outbound, rule, result, steps, evaluation);
            }
        }
    }

    @Override
    public void ask(Object choice, List<Layer> layers) {
        if (!isOpen()) {
            return;
        }
        int ownRule = rule;
        int ownRules = rules;
        nesting.enter(choice, layers);
        try {
            for (int i = 0; i < layers.size() && isOpen(); i++) {
                askNested(nesting.select(outbound ? i : layers.size() - 1 - i));
            }
            if (layers.isEmpty()) {
                askNested(NOTHING); // so that an explanation shows the choice
            }
        } finally {
            nesting.depth--;
            rule = ownRule;
            rules = ownRules;
        }
    }

    /** Its answer is explained, and counted only as part of its asker's. */
    private void askNested(Layer layer) {
        Evaluation evaluation = draft.evaluation;
        Trace trace = tracing;
        int steps = evaluation.shape.size;
        int result = Descriptor.dropped(DropReason.LAYER_FAILED);
        rule = 0;
        if (trace != null) {
            trace.show(evaluation.leaving.outermost());
        }
        try {
            layer.decide(this);
            result = evaluation.result;
        } finally {
            if (trace != null) {
                trace.add(config, position, nesting, outbound, rule, result, steps, evaluation);
            }
        }
    }

    private static boolean isTranslated(Evaluation evaluation) {
        Tuple now = evaluation.leaving.innermost();
        Tuple before = evaluation.request.innermost();
        return !now.hasSourceOf(before) || !now.hasDestinationOf(before);
    }

    private boolean isHidden() {
        config.traits.probe(config, draft.topology.vips);
        List<Traits> all = config.traits.all();
        for (int i = 0; i < all.size(); i++) {
            if (all.get(i).hides(this)) {
                return true;
            }
        }
        return false;
    }

    /** The id of the port that has a service at one end of a packet, or {@link Vips#NONE}. */
    int portOfService(Topology topology, Tuple packet, boolean source) {
        return source
                ? topology.vips.portOf(
                        key, packet.ipVersion, packet.srcHigh, packet.srcLow, packet.proto, packet.srcPort)
                : topology.vips.portOf(
                        key, packet.ipVersion, packet.dstHigh, packet.dstLow, packet.proto, packet.dstPort);
    }

    // For the layers that keep memory in the engine, or that translate between the IP families.

    public Services services() {
        return services;
    }

    /** Leases an outside endpoint of either family, and leaves the rewriting to the caller. Null if the packet is stopped. */
    public @Nullable Reservations lease(NatPool pool) {
        if (!draft.current().lease(config.port.id(), pool)) {
            return null;
        }
        draft.evaluation.shape.flags |= Shape.REWRITES_SOURCE;
        return draft.evaluation.reservations;
    }

    /** Drops a packet that cannot be translated, and tells its sender from the step's address. */
    public void rejectUntranslatable(Step from, boolean forProtocol) {
        draft.current().reject(DropReason.UNTRANSLATABLE, from, forProtocol);
    }

    @Override
    public Port port() {
        return config().port;
    }

    @Override
    public PortPolicy policy() {
        return config().policy;
    }

    @Override
    public int position() {
        draft.current();
        return position + nesting.offset();
    }

    @Override
    public boolean isOutbound() {
        draft.current();
        return outbound;
    }

    @Override
    public boolean isLocal() {
        Draft current = draft.current();
        return local
                || current.hairpins
                || (outbound
                        && !isMirrored()
                        && current.wrapped == 0
                        && current.chosenEgress == null
                        && current.topology.neighbourOf(config, current.evaluation.leaving.outermost()) != null);
    }

    @Override
    public boolean isMirrored() {
        return evaluation().shape.has(Shape.MIRRORED);
    }

    @Override
    public boolean makesConnection() {
        return draft.current().purpose != Draft.Purpose.ALONE;
    }

    @Override
    public boolean isDryRun() {
        return evaluation().reservations.dry;
    }

    @Override
    public boolean isTraced() {
        draft.current();
        return tracing != null;
    }

    @Override
    public boolean isRevalidation() {
        boolean stored = draft.current().purpose == Draft.Purpose.STORED;
        evaluation().checkedOuterHeaders &= !stored;
        return stored;
    }

    @Override
    public Headers arrived() {
        return arrived;
    }

    @Override
    public @Nullable Headers previous() {
        return draft.current().previous == null ? null : previous;
    }

    @Override
    public @Nullable Headers quote() {
        return draft.current().quote == null ? null : quote;
    }

    @Override
    public int reportedMtu() {
        return draft.current().quote == null ? Headers.ABSENT : draft.reportedMtu;
    }

    @Override
    public long nowNanos() {
        return evaluation().reservations.now();
    }

    @Override
    public long userData() {
        return evaluation().userData;
    }

    @Override
    public void drop() {
        drop(DropReason.DENIED);
    }

    @Override
    public void drop(DropReason reason) {
        draft.current().drop(reason);
    }

    @Override
    public void drop(String reason) {
        if (isOpen()) {
            config.port.namedDrop(reason); // so that a bad name is this layer's failure
            drop();
            evaluation().dropName = reason;
            evaluation().droppedOn = config.port;
        }
    }

    @Override
    public void reject() {
        draft.current().reject(DropReason.REJECTED, Shape.BARE, false);
    }

    @Override
    public void answer(Step step) {
        StepParts.Half answer = StepParts.of(step).request();
        require(
                answer.action() == null && answer.program().operandBytes() == 0,
                "an answer's program may use neither operands nor an action");
        draft.current().reject(DropReason.ANSWERED, step, false);
    }

    @Override
    public void punt() {
        Layer installed = evaluation().installed;
        if (installed == null || askingInstalled) {
            draft.stop(Descriptor.PUNTED);
            return;
        }
        allow();
        askingInstalled = true;
        try {
            installed.decide(this);
        } finally {
            askingInstalled = false;
        }
    }

    @Override
    public void dropUnless(Unless lifted, DropReason reason) {
        deferred.add(Objects.requireNonNull(lifted), Objects.requireNonNull(reason), read(0));
    }

    @Override
    public void allow() {
        draft.current();
        deferred.allowed = true;
    }

    @Override
    public void filter() {
        evaluation().shape.flags |= Shape.FILTERED;
        DropReason evasion = Tuple.evasion(evaluation().request.groups, evaluation().request.depth);
        if (evasion != null) {
            drop(evasion);
        }
    }

    @Override
    public void noteRule(int index, int count) {
        if (isOpen()) {
            rule = Objects.checkIndex(index, count) + 1;
            rules = count;
        }
    }

    @Override
    public void setSource(Address address) {
        rewrite(true, address, Headers.ABSENT);
    }

    @Override
    public void setSource(Endpoint endpoint) {
        rewrite(true, endpoint.address(), endpoint.port());
    }

    @Override
    public void setSource(long high, long low, int port) {
        rewrite(true, high, low, port);
    }

    @Override
    public void setDestination(Address address) {
        rewrite(false, address, Headers.ABSENT);
    }

    @Override
    public void setDestination(Endpoint endpoint) {
        rewrite(false, endpoint.address(), endpoint.port());
    }

    @Override
    public void setDestination(long high, long low, int port) {
        rewrite(false, high, low, port);
    }

    @Override
    public void translateSource(NatPool pool) {
        require(pool.ipVersion() == ipVersion(), "the packet is not of the pool's IP version");
        require(hasSourcePort(), "the packet has no source port to map; ask hasSourcePort() first");
        Address preferred = draft.preferredSource;
        if (preferred != null && pool.contains(preferred.version(), preferred.high(), preferred.low())) {
            setSource(preferred);
        } else {
            draft.translateSource(config.port.id(), pool);
        }
    }

    @Override
    public void preferSource(Address forwarded) {
        draft.current().preferredSource = Objects.requireNonNull(forwarded);
    }

    @Override
    public boolean translateDestination(NatPool pool) {
        return pool.filtering() == NatPool.Filtering.ENDPOINT_INDEPENDENT
                && draft.current().translateDestination(config.port.id(), pool);
    }

    @Override
    public void run(Program request, Program reply) {
        operands().run(request, reply);
    }

    @Override
    public void run(Step step) {
        operands().run(step);
    }

    @Override
    public OperandWriter operands() {
        return draft.current().operands.clear();
    }

    @Override
    public void mirror(Port to) {
        if (isOpen()) {
            run(ports.own(to).mirror);
        }
    }

    @Override
    public void forwardTo(Port egress) {
        if (!isOpen()) {
            return;
        }
        if (evaluation().peer != null) {
            throw new IllegalStateException("the packet's egress has been chosen, and it is this port");
        }
        draft.chosenEgress = ports.own(egress);
    }

    @Override
    public void hairpin() {
        draft.current().hairpins = true;
    }

    @Override
    public void hairpin(NatPool pool) {
        require(pool.ipVersion() == ipVersion(), "the packet is not of the pool's IP version");
        draft.hairpins = true;
        draft.hairpinPool = pool;
    }

    @Override
    public void expectRepliesInTunnel(long id) {
        require(id >>> Integer.SIZE == 0, "a tunnel's id is 0 to 4,294,967,295; give a TEID unsigned");
        draft.current().replyTunnelId = id;
    }

    @Override
    public void expectNoReplies() {
        evaluation().expectsReplies = false;
        evaluation().shape.flags |= Shape.ONE_WAY;
    }

    @Override
    public void setUserData(long value) {
        if (isOpen()) {
            evaluation().userData = value;
        }
    }

    @Override
    public void dependOn(long data) {
        long dependencies = Dependencies.add(evaluation().dependencies, data);
        if (dependencies == 0) {
            drop(DropReason.TOO_MANY_ACTIONS);
        } else if (makesConnection()) {
            evaluation().dependencies = dependencies;
            evaluation().shape.flags |= Shape.HAS_DEPENDENCIES;
        }
    }

    @Override
    public void dependOn(DependencyKeys table, long data) {
        if (isOpen()) {
            dependOn(((Subscriptions) table).subscribe(draft.dependencies, data));
        }
    }

    @Override
    public void dependOn(Revision revision) {
        if (makesConnection() && !evaluation().shape.dependOn(((Generations) revision).current())) {
            drop(DropReason.TOO_MANY_ACTIONS);
        }
    }

    @Override
    public <S> S state(LayerState<S> state) {
        draft.current();
        return ports.states.get(state);
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // traits are told apart by identity
    public void declare(Traits traits) {
        if (nesting.depth > 0 && nesting.selected().traits() == traits) {
            return; // its asker's include them
        }
        if (config().traits.learn(position, traits, config, draft.topology.vips)) {
            draft.learntTraits |= draft.readTraits || !traits.services().isEmpty();
        }
    }

    @Override
    public List<Traits> portTraits() {
        draft.current().readTraits = true;
        return nesting.depth == 0 ? config.traits.all() : nesting.flatten(config.traits.all(), position);
    }

    @Override
    public boolean claimHop() {
        if (draft.current().hopPort == Draft.NO_HOP) {
            draft.hopPort = config.port.id();
        }
        return draft.hopPort == config.port.id();
    }

    @Override
    public boolean isForService() {
        if (isOpen()) {
            config.traits.probe(config, draft.topology.vips);
        }
        return portOfService(draft.topology, read(0), false) != Vips.NONE
                || draft.topology.vips.forwards.covers(read(0));
    }

    @Override
    public boolean isFromForward() {
        answer.copyValues(read(0));
        answer.reverse();
        return draft.topology.vips.forwards.portOf(answer) != Vips.NONE;
    }

    @Override
    public boolean isBackend(Address address) {
        return draft.current().topology.vips.isBackend(key, address);
    }

    @Override
    public boolean wasBackend(int protocol, long high, long low, int port) {
        return config().port.earlierBackends.contains(key.set(ipVersion(), high, low, protocol, port));
    }

    private void rewrite(boolean source, Address address, int port) {
        if (address.version() != ipVersion()) {
            throw new IllegalArgumentException(
                    "the packet cannot take the IPv" + address.version() + " address " + address);
        }
        draft.rewrite(source, address.high(), address.low(), port);
    }

    private void rewrite(boolean source, long high, long low, int port) {
        require(
                requireIp(0).ipVersion == 6 || (high | low >>> Integer.SIZE) == 0,
                "an IPv4 address is 32 bits, unsigned");
        require(port >= Headers.ABSENT && port <= 0xffff, "a port is 0 to 65535, or ABSENT");
        draft.rewrite(source, high, low, port);
    }

    /** Whether no verdict has been given, so that requests still count. */
    private boolean isOpen() {
        return evaluation().result == PASSES;
    }

    private Evaluation evaluation() {
        return draft.current().evaluation;
    }

    private PortConfig config() {
        draft.current();
        return config;
    }

    private static void require(boolean holds, String problem) {
        if (!holds) {
            throw new IllegalArgumentException(problem);
        }
    }
}
