package io.millrace.engine.internal.port;

import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.match.RuleIndex;
import io.millrace.parser.internal.Tuple;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Finds the first of some ports whose {@code owns} fits a packet. Immutable.
 *
 * <p>Compiling every rule again for each new port would take quadratic time. So the rules are in a chain of classifiers, each
 * over twice as large as the next, and new ones are compiled with only the smallest (Bentley and Saxe, 1980).
 */
final class Owners {
    static final int NONE = -1;
    static final Owners EMPTY = new Owners(null, List.of());

    record Claim(int portId, Rule rule) {}

    private final @Nullable Owners earlier;
    private final List<Claim> claims;
    private final RuleIndex classifier;
    private final int unkeyedFields;

    private Owners(@Nullable Owners earlier, List<Claim> claims) {
        this.earlier = earlier;
        this.claims = claims;
        classifier = new RuleIndex(claims.stream().map(Claim::rule).toList());
        unkeyedFields = classifier.unkeyedFields() | (earlier == null ? 0 : earlier.unkeyedFields);
    }

    /** With these ports after the ones that it has. It takes those whose rule is included, as adapted. */
    Owners plus(List<PortConfig> configs, Predicate<Rule> include, UnaryOperator<Rule> adapt) {
        List<Claim> added = new ArrayList<>();
        for (PortConfig config : configs) {
            for (Rule rule : config.owns == null ? List.<Rule>of() : config.owns.alternatives()) {
                if (include.test(rule)) {
                    added.add(new Claim(config.port.id(), adapt.apply(rule)));
                }
            }
        }
        return plus(added);
    }

    /** With these claims after the ones that it has. */
    Owners plus(List<Claim> later) {
        if (later.isEmpty()) {
            return this;
        }
        List<Claim> added = new ArrayList<>(later);
        Owners kept = this;
        for (; kept != null && kept.claims.size() < 2 * added.size(); kept = kept.earlier) {
            added.addAll(0, kept.claims);
        }
        return new Owners(kept, added);
    }

    int portOf(Tuple packet) {
        int port = earlier == null ? NONE : earlier.portOf(packet);
        int rule = port != NONE || claims.isEmpty() ? -1 : classifier.first(packet);
        return rule < 0 ? port : claims.get(rule).portId;
    }

    int unkeyedFields() {
        return unkeyedFields;
    }
}
