package io.millrace.vm.internal;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An instruction in its place in a program, with all that can be worked out before a packet comes. */
final class Step {
    final Opcode opcode;
    final Instruction instruction;
    /** Which part of the outermost sequence it is in. */
    final int part;
    /** Where its part's operands start. */
    final int operandBase;
    /** How many calls come before it. */
    final int callIndex;
    /** The later step that it may jump to. Set while the code is linked, and never after. */
    int target;

    private final @Nullable Wrapper wrapper;

    Step(Instruction instruction, int part, int operandBase, int callIndex) {
        this.opcode = instruction.opcode();
        this.instruction = instruction;
        this.part = part;
        this.operandBase = operandBase;
        this.callIndex = callIndex;
        wrapper = instruction instanceof Wrap wrap ? Wrapper.of(wrap) : null;
    }

    /** Only for a {@code wrap}. */
    Wrapper wrapper() {
        return Objects.requireNonNull(wrapper);
    }
}
