package io.millrace.engine;

import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.match.RuleIndex;
import io.millrace.engine.internal.slowpath.HeaderView;
import java.util.List;

/** Finds the first of many matches that a packet fits. They are compiled, so ten thousand cost a few comparisons. Immutable. */
public final class Classifier {
    /**
     * A match that can never be the first to fit.
     *
     * @param reason a clause for a warning, in which matches are rules that count from 1
     */
    public record Shadowed(int index, String reason) {}

    private final List<Rule> rules;
    private final RuleIndex index;

    private Classifier(List<Rule> rules) {
        this.rules = rules;
        index = new RuleIndex(rules);
    }

    public static Classifier of(List<Match> matches) {
        return new Classifier(matches.stream().map(Rule::of).toList());
    }

    /** The index of the first match that fits, or -1. It allocates nothing. */
    public int first(Headers packet) {
        HeaderView view = (HeaderView) packet;
        return index.first(view.read(index.unkeyedFields()), view.context());
    }

    /** The matches that contradict themselves, or that one earlier match covers. */
    public List<Shadowed> shadowed() {
        return RuleIndex.shadowed(rules).stream()
                .map(shadow -> new Shadowed(shadow.rule(), shadow.reason()))
                .toList();
    }
}
