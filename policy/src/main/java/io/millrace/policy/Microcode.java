package io.millrace.policy;

import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.match.Rule;
import io.millrace.engine.internal.plan.Step;
import io.millrace.vm.Program;

/**
 * Runs the user's own programs on a connection: one on its outbound packets, and one on its inbound. Later layers, and
 * the key of its replies, see the first packet as the program leaves it; so a change to an address, port or VLAN should
 * depend only on such fields. Immutable.
 */
public final class Microcode implements Layer {
    private final Program out;
    private final Program in;
    private final Rule match;

    private Microcode(Program out, Program in, Rule match) {
        this.out = Step.requireSelfContained(out);
        this.in = Step.requireSelfContained(in);
        this.match = match;
    }

    /**
     * For every connection, and every frame that has none.
     *
     * @throws IllegalArgumentException if a program uses operands or {@code call}
     */
    public static Microcode of(Program out, Program in) {
        return new Microcode(out, in, Rule.of(Match.any()));
    }

    /**
     * As the other form, from text.
     *
     * @throws io.millrace.vm.MicrocodeException if a program does not assemble
     */
    public static Microcode of(String out, String in) {
        return of(Program.assemble(out), Program.assemble(in));
    }

    /** A copy for only those connections whose first packet matches, in whichever direction. */
    public Microcode match(Match packets) {
        return new Microcode(out, in, Rule.of(packets));
    }

    @Override
    public void decide(Decision decision) {
        if (Judgement.of(decision).matches(match)) {
            decision.run(decision.isOutbound() ? out : in, decision.isOutbound() ? in : out);
        }
    }
}
