package io.millrace.cli.policy;

import io.millrace.engine.Layer;
import java.util.List;
import java.util.function.BiFunction;

/**
 * The layers that a file may name. A new one needs a reader, a line here, and its part of {@code
 * docs/policy.schema.json} and {@code docs/policy.md}.
 *
 * <p>Settings that an alias repeats are read once, and their layer serves every port that has it. So a layer's state
 * belongs to the engine, not to the object.
 */
final class Layers {
    record Kind(String name, List<String> keys, BiFunction<Settings, Context, Layer> reader) {}

    static final List<Kind> KINDS = List.of(
            new Kind("acl", AclReader.KEYS, AclReader::read),
            new Kind("snat", SnatReader.KEYS, SnatReader::read),
            new Kind("dnat", DnatReader.KEYS, DnatReader::read),
            new Kind("nat", NatReader.KEYS, (settings, context) -> NatReader.read(settings)),
            new Kind("balancer", BalancerReader.KEYS, (settings, context) -> BalancerReader.read(settings)),
            new Kind("route", RouteReader.KEYS, (settings, context) -> RouteReader.read(settings)),
            new Kind("tunnel", TunnelReader.KEYS, (settings, context) -> TunnelReader.read(settings)),
            new Kind("nat64", Nat64Reader.KEYS, (settings, context) -> Nat64Reader.read(settings)),
            new Kind("nat46", Nat46Reader.KEYS, (settings, context) -> Nat46Reader.read(settings)),
            new Kind("mirror", MirrorReader.KEYS, MirrorReader::read),
            new Kind("meter", MeterReader.KEYS, MeterReader::read),
            new Kind("shaper", ShaperReader.KEYS, ShaperReader::read),
            new Kind("microcode", MicrocodeReader.KEYS, MicrocodeReader::read));

    static final List<String> NAMES = KINDS.stream().map(Kind::name).toList();

    private Layers() {}

    /** Reads one layer. An error that the reader does not tie to a particular value is reported at the layer's line. */
    static Layer read(Value layer, Context context) {
        Kind kind = KINDS.get(NAMES.indexOf(layer.name()));
        return layer.build(() -> kind.reader().apply(layer.settings(kind.keys()), context));
    }
}
