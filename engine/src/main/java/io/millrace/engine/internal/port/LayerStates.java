package io.millrace.engine.internal.port;

import io.millrace.engine.LayerState;
import io.millrace.engine.Metric;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** One engine's value of each {@link LayerState}. */
public final class LayerStates implements Metric.Source {
    private final Map<LayerState<?>, Object> values = new ConcurrentHashMap<>();

    @SuppressWarnings("unchecked") // a state maps only to what it made
    public <S> S get(LayerState<S> state) {
        Object value = values.get(state);
        return (S) (value != null ? value : values.computeIfAbsent(state, LayerState::create));
    }

    @Override
    public List<Metric> metrics() {
        return values.values().stream()
                .filter(Metric.Source.class::isInstance)
                .flatMap(value -> ((Metric.Source) value).metrics().stream())
                .toList();
    }
}
