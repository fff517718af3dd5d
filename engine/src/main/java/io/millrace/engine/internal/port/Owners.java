package io.millrace.engine.internal.port;

import io.millrace.engine.internal.match.Classifier;
import io.millrace.engine.internal.match.Rule;
import io.millrace.parser.internal.Tuple;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Finds the first of some ports whose {@code owns} fits a packet. Immutable. */
final class Owners {
    static final int NONE = -1;

    private final Classifier classifier;
    private final int[] portIds;

    Owners(List<Regime> regimes, Predicate<Rule> include, UnaryOperator<Rule> adapt) {
        List<Regime> chosen = new ArrayList<>(regimes);
        chosen.removeIf(regime -> regime.owns == null || !include.test(regime.owns));
        classifier = new Classifier(chosen.stream()
                .map(regime -> adapt.apply(Objects.requireNonNull(regime.owns)))
                .toList());
        portIds = chosen.stream().mapToInt(regime -> regime.port.id()).toArray();
    }

    int portOf(Tuple packet) {
        int rule = portIds.length == 0 ? -1 : classifier.first(packet);
        return rule < 0 ? NONE : portIds[rule];
    }

    int unkeyedFields() {
        return classifier.unkeyedFields();
    }
}
