package io.millrace.cli.policy;

import io.millrace.engine.Layer;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * The layers that a file may name. A new one needs a reader, a line here, and its part of {@code
 * docs/policy.schema.json} and {@code docs/policy.md}.
 *
 * <p>Settings that an alias repeats are read once, and their layer serves every port that has it. So a layer's state
 * belongs to the engine, not to the object.
 */
final class Layers {
    record Kind(String name, List<String> keys, BiFunction<Settings, Context, Layer> reader) {}

    /** Its keys are the user's prefixes, so it is no {@link Kind}. */
    static final String BRANCH = "branch";

    private static final int MAX_LAYERS = 64;

    static final List<Kind> KINDS = List.of(
            new Kind("acl", AclReader.KEYS, AclReader::read),
            new Kind("snat", SnatReader.KEYS, SnatReader::read),
            new Kind("dnat", DnatReader.KEYS, DnatReader::read),
            new Kind("nat", NatReader.KEYS, (settings, context) -> NatReader.read(settings)),
            new Kind("balancer", BalancerReader.KEYS, (settings, context) -> BalancerReader.read(settings)),
            new Kind("route", RouteReader.KEYS, RouteReader::read),
            new Kind("tunnel", TunnelReader.KEYS, (settings, context) -> TunnelReader.read(settings)),
            new Kind("nat64", Nat64Reader.KEYS, (settings, context) -> Nat64Reader.read(settings)),
            new Kind("nat46", Nat46Reader.KEYS, (settings, context) -> Nat46Reader.read(settings)),
            new Kind("mirror", MirrorReader.KEYS, MirrorReader::read),
            new Kind("meter", MeterReader.KEYS, MeterReader::read),
            new Kind("shaper", ShaperReader.KEYS, ShaperReader::read),
            new Kind("microcode", MicrocodeReader.KEYS, MicrocodeReader::read));

    static final List<String> NAMES =
            Stream.concat(KINDS.stream().map(Kind::name), Stream.of(BRANCH)).toList();

    private final Context context;
    private final Map<String, IdentityHashMap<Node, Layer>> readByKind = new HashMap<>();

    Layers(Context context) {
        this.context = context;
    }

    /** The layers of a port or of a branch's prefix, each under the name of its kind. */
    static List<Value> listed(List<Value> items) {
        if (items.size() > MAX_LAYERS) {
            throw items.get(MAX_LAYERS)
                    .error("a port has at most " + MAX_LAYERS + " layers, and so has each prefix of a branch");
        }
        return items.stream().map(item -> item.onlyEntry("layer", NAMES)).toList();
    }

    List<Layer> read(List<Value> items) {
        List<Value> layers = listed(items);
        if (layers.stream().anyMatch(BalancerReader::isBalancer)) {
            context.check(() -> BalancerReader.filtersOfWrappedPackets(layers));
        }
        return layers.stream().map(this::readOnce).toList();
    }

    /** For one of {@link #listed}. */
    Layer readOnce(Value layer) {
        IdentityHashMap<Node, Layer> known = readByKind.computeIfAbsent(layer.name(), kind -> new IdentityHashMap<>());
        if (!known.containsKey(layer.node())) {
            known.put(layer.node(), layer.build(() -> read(layer)));
        }
        return Objects.requireNonNull(known.get(layer.node()));
    }

    /** An error that the reader does not tie to a particular value is reported at the layer's line. */
    private Layer read(Value layer) {
        if (layer.name().equals(BRANCH)) {
            return BranchReader.read(layer, this);
        }
        Kind kind = KINDS.get(NAMES.indexOf(layer.name()));
        return kind.reader().apply(layer.settings(kind.keys()), context);
    }
}
