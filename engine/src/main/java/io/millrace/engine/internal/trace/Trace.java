package io.millrace.engine.internal.trace;

import io.millrace.engine.Explanation;
import io.millrace.engine.internal.port.Regime;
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
        Regime regime;
        int position;
        boolean outbound;
        int rule;
        int result;
        boolean acts;
        boolean redirects;

        void copyFrom(Answer other) {
            packet.copyValues(other.packet);
            regime = other.regime;
            position = other.position;
            outbound = other.outbound;
            rule = other.rule;
            result = other.result;
            acts = other.acts;
            redirects = other.redirects;
        }

        String outcome() {
            if (result != 0) {
                return result == Descriptor.PUNTED
                        ? "punts it"
                        : "drops it, as " + Descriptor.reasonOf(result).label();
            }
            return redirects ? "makes it " + Headers.ends(packet) : acts ? "acts on it" : "passes it";
        }
    }

    /** What a layer threw in a dry run. */
    public @Nullable Throwable failure;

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
        failure = null;
    }

    public void copyFrom(Trace other) {
        size = other.size;
        for (int i = 0; i < size; i++) {
            answers[i].copyFrom(other.answers[i]);
        }
    }

    /** The packet as the next layer will see it. */
    public void show(Tuple packet) {
        shown.copyValues(packet);
    }

    /** {@code rule} counts from 1, and is 0 for none. {@code result} is 0 unless the layer stopped the packet. */
    public void add(Regime regime, int position, boolean outbound, int rule, int result, boolean acts, Tuple packet) {
        size = Math.min(size + 1, answers.length);
        Answer answer = answers[size - 1];
        answer.regime = regime;
        answer.position = position;
        answer.outbound = outbound;
        answer.rule = rule;
        answer.result = result;
        answer.acts = acts;
        answer.redirects = !hasEndsOf(shown, packet);
        answer.packet.copyValues(packet);
    }

    boolean met(String port) {
        for (int i = 0; i < size; i++) {
            if (answers[i].regime.policy.name().equals(port)) {
                return true;
            }
        }
        return false;
    }

    public List<Explanation.Ruling> rulings() {
        return Arrays.stream(answers, 0, size)
                .map(answer -> new Explanation.Ruling(
                        answer.regime.policy.name(),
                        answer.outbound,
                        answer.position + 1,
                        answer.regime.layerNames.get(answer.position),
                        answer.rule,
                        answer.outcome()))
                .toList();
    }

    private static boolean hasEndsOf(Tuple one, Tuple other) {
        return (one.srcHigh ^ other.srcHigh | one.srcLow ^ other.srcLow) == 0
                && (one.dstHigh ^ other.dstHigh | one.dstLow ^ other.dstLow) == 0
                && one.srcPort == other.srcPort
                && one.dstPort == other.dstPort;
    }
}
