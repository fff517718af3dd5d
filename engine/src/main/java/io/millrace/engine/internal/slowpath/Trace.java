package io.millrace.engine.internal.slowpath;

import io.millrace.engine.Explanation;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Tuple;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The layers' answers about one packet. Workers fill it without allocating; putting it into words is for later. */
public final class Trace {
    @SuppressWarnings("NullAway.Init") // never read before it is filled
    private static final class Answer {
        final Tuple packet = new Tuple();
        final Nesting nesting = new Nesting();
        PortConfig config;
        int position;
        boolean outbound;
        int rule;
        int result;
        boolean acts;
        /** How many steps the connection had after it. */
        int steps;

        boolean redirects;

        @Nullable
        String dropName;

        void copyFrom(Answer other) {
            packet.copyValues(other.packet);
            config = other.config;
            position = other.position;
            nesting.copyFrom(other.nesting);
            steps = other.steps;
            outbound = other.outbound;
            rule = other.rule;
            result = other.result;
            acts = other.acts;
            redirects = other.redirects;
            dropName = other.dropName;
        }

        String outcome() {
            if (result != 0) {
                return result == Descriptor.PUNTED
                        ? "punts it"
                        : "drops it, as "
                                + (dropName != null
                                        ? dropName
                                        : Descriptor.reasonOf(result).label());
            }
            return redirects ? "makes it " + HeaderText.ends(packet) : acts ? "acts on it" : "passes it";
        }
    }

    private final Answer[] answers;
    private final Tuple shown = new Tuple();
    private int size;

    /** Past its capacity, each answer replaces the last, since the last is the one that decides. */
    public Trace(int capacity) {
        answers = new Answer[capacity];
        Arrays.setAll(answers, i -> new Answer());
    }

    public void clear() {
        size = 0;
    }

    int size() {
        return size;
    }

    void truncate(int kept) {
        size = kept;
    }

    public void copyFrom(Trace other) {
        size = other.size;
        for (int i = 0; i < size; i++) {
            answers[i].copyFrom(other.answers[i]);
        }
    }

    /** The packet as the next layer will see it. */
    void show(Tuple packet) {
        shown.copyValues(packet);
    }

    /** {@code rule} counts from 1, and is 0 for none. {@code result} is 0 unless the layer stopped the packet.
     * {@code steps} is how many the connection had before. */
    void add(
            PortConfig config,
            int position,
            Nesting nesting,
            boolean outbound,
            int rule,
            int result,
            int steps,
            Evaluation evaluation) {
        Tuple packet = evaluation.leaving.outermost();
        Answer last = answers[Math.max(0, size - 1)];
        if (size > 0
                && last.config == config
                && last.position == position
                && last.nesting.liesWithin(nesting)
                && last.result == result
                && last.steps == evaluation.shape.size) {
            return; // the layers that it asked have said it all
        }
        size = Math.min(size + 1, answers.length);
        Answer answer = answers[size - 1];
        answer.config = config;
        answer.position = position;
        answer.outbound = outbound;
        answer.rule = rule;
        answer.result = result;
        answer.nesting.copyFrom(nesting);
        answer.steps = evaluation.shape.size;
        answer.acts = evaluation.shape.size > steps;
        answer.dropName = evaluation.dropName;
        answer.redirects = !hasEndsOf(shown, packet);
        answer.packet.copyValues(packet);
    }

    public boolean met(String port) {
        for (int i = 0; i < size; i++) {
            if (answers[i].config.policy.name().equals(port)) {
                return true;
            }
        }
        return false;
    }

    public List<Explanation.Ruling> rulings() {
        return Arrays.stream(answers, 0, size)
                .map(answer -> new Explanation.Ruling(
                        answer.config.policy.name(),
                        answer.outbound,
                        answer.position + 1,
                        answer.config.layerNames.get(answer.position) + answer.nesting.path(),
                        answer.rule,
                        answer.outcome()))
                .toList();
    }

    private static boolean hasEndsOf(Tuple one, Tuple other) {
        return one.hasSourceOf(other) && one.srcPort == other.srcPort && one.hasDestinationOf(other);
    }
}
