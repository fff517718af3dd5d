package io.millrace.cli.policy;

import io.millrace.cli.policy.Context.Warning;
import io.millrace.cli.policy.LayerPath.Place;
import io.millrace.cli.policy.ReplyCheck.Port;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.Prefix;
import io.millrace.policy.Dnat;
import io.millrace.policy.Nat;
import io.millrace.policy.Snat;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Finds the {@code dnat} and {@code nat} layers that the rest of their policy defeats. These are warnings, since such a
 * layer may still serve the other ports, or one direction.
 */
final class ForwardCheck {
    /** Keeps the check from growing with the forwards times the ports. */
    private static final int MAX_COMPARISONS = 1 << 20;

    private final List<Port> ports;
    private final Sets sets;
    private final List<Warning> found = new ArrayList<>();
    private int comparisons;

    ForwardCheck(List<Port> ports, Sets sets) {
        this.sets = sets;
        this.ports = ports;
    }

    Stream<Warning> warnings(Port port, LayerPath first) {
        found.clear();
        first.all().forEach(path -> check(port, path.places()));
        return List.copyOf(found).stream();
    }

    private void check(Port port, List<Place> places) {
        for (int i = 0; i < places.size(); i++) {
            Layer layer = places.get(i).layer;
            Value text = places.get(i).text;
            List<Place> above = places.subList(0, i);
            if ((layer instanceof Dnat || layer instanceof Nat)
                    && keepAddresses(places.subList(i + 1, places.size()))) {
                layer.traits().forwards().forEach(calls -> checkOwner(port, text, calls));
            }
            if (layer instanceof Dnat forward && keepAddresses(above)) {
                checkSources(port, text, forward);
            }
            if (layer instanceof Nat) {
                checkOrder(text, above);
            }
        }
    }

    /** Whether a call crosses these layers with its destination, unless one of them takes it for its own. */
    private static boolean keepAddresses(List<Place> places) {
        return places.stream()
                .map(place -> place.layer)
                .allMatch(layer -> layer instanceof Snat
                        || layer instanceof Dnat
                        || (!layer.traits().mayTranslate() && layer.traits().tunnel() == null));
    }

    private void checkOwner(Port port, Value layer, Match calls) {
        Optional<Match> owns = port.policy().owns();
        if (owns.isPresent()) {
            if (ReplyCheck.areApart(owns.get(), calls)) {
                warn(
                        layer,
                        "no call from the uplink reaches this; add %s to the 'owns' of port '%s'"
                                .formatted(
                                        calls.destinations().get(0),
                                        port.policy().name()));
            }
            return;
        }
        for (int i = 0; i < ports.size() && comparisons++ < MAX_COMPARISONS; i++) {
            Port other = ports.get(i);
            if (other.policy().owns().filter(match -> match.covers(calls)).isPresent()) {
                warn(
                        layer,
                        "calls from the uplink go to port '%s' on line %d; take them out of its 'owns'"
                                .formatted(other.policy().name(), other.text().line()));
                return;
            }
        }
    }

    private void checkSources(Port port, Value layer, Dnat forward) {
        List<Prefix> sources = port.setting("sources")
                .map(value -> sets.read(value, Match.any()::dst).destinations())
                .orElse(List.of());
        if (!sources.isEmpty() && sources.stream().noneMatch(prefix -> prefix.contains(forward.host()))) {
            warn(layer, "the replies of %s are dropped; add it to the port's 'sources'".formatted(forward.host()));
        }
    }

    /** An {@code snat} above takes the hosts' packets first, unless its pool is what the {@code nat} maps. */
    private void checkOrder(Value layer, List<Place> placesAbove) {
        for (Place place : placesAbove) {
            Layer above = place.layer;
            Value text = place.text;
            if (above instanceof Snat
                    && text.settings(SnatReader.KEYS).optional("match").isEmpty()) {
                Prefix pool = above.traits().addresses().get(0);
                List<Prefix> inside = layer.settings(NatReader.KEYS).required("map").entries().stream()
                        .map(entry -> Prefix.of(entry.name().strip()))
                        .filter(prefix ->
                                prefix.address().version() == pool.address().version())
                        .toList();
                if (!inside.isEmpty()
                        && inside.stream()
                                .noneMatch(
                                        prefix -> prefix.contains(pool.address()) || pool.contains(prefix.address()))) {
                    warn(
                            layer,
                            "the snat on line %d translates these hosts first; put this layer above it"
                                    .formatted(text.line()));
                }
            }
        }
    }

    private void warn(Value layer, String cause) {
        found.add(new Warning(layer.line(), cause));
    }
}
