package io.millrace.engine;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * One counter or gauge, in a form that any registry can take. Immutable. Label values hold users' text, unescaped.
 *
 * @param name in lower case with underscores, such as {@code packets_received}
 * @param help a line for a person, the same for every metric of that name
 * @param labels what tells it from the others of that name, in a fixed order
 */
public record Metric(String name, Kind kind, String help, Map<String, String> labels, long value) {
    public enum Kind {
        /** It only rises, until what it counts for is replaced. */
        COUNTER,
        GAUGE
    }

    /** Something with metrics of its own, such as a layer. Any thread may ask it. */
    @FunctionalInterface
    public interface Source {
        List<Metric> metrics();
    }

    public Metric {
        Objects.requireNonNull(name);
        Objects.requireNonNull(kind);
        Objects.requireNonNull(help);
        labels = Collections.unmodifiableMap(new LinkedHashMap<>(labels));
    }
}
