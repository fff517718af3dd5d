package io.millrace.policy;

import io.millrace.engine.Decision;
import io.millrace.engine.Layer;
import io.millrace.engine.Match;
import io.millrace.engine.Step;
import io.millrace.policy.internal.TwoWay;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Runs the user's own programs on a connection: one on its outbound packets, and one on its inbound. Later layers, and
 * the key of its replies, see the first packet as the program leaves it; so a change to an address, port or VLAN should
 * depend only on such fields. Immutable.
 */
public final class Microcode implements Layer {
    private final TwoWay step;
    private final Match match;

    private Microcode(TwoWay step, Match match) {
        this.step = step;
        this.match = match;
    }

    /**
     * For every connection, and every frame that has none.
     *
     * @throws IllegalArgumentException if a program uses operands or {@code call}
     */
    public static Microcode of(Program out, Program in) {
        if (Stream.of(out, in)
                .anyMatch(program -> program.operandBytes() + Code.of(program).calls() != 0)) {
            throw new IllegalArgumentException("this layer's microcode may use neither operands ($N) nor call");
        }
        return new Microcode(TwoWay.of(Step.of(out, in)), Match.any());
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
        return new Microcode(step, Objects.requireNonNull(packets));
    }

    @Override
    public void decide(Decision decision) {
        if (decision.matches(match)) {
            decision.run(step.from(decision.isOutbound()));
        }
    }
}
