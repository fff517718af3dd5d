package io.millrace.engine.internal.judge;

import io.millrace.engine.internal.plan.Step;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.TupleStack;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import org.jspecify.annotations.Nullable;

/** One worker's handling of users' own programs. */
final class CustomSteps {
    private static final int CACHED = 256;

    private final @Nullable Step[] recent = new Step[CACHED];
    private final PacketWriter writer = new PacketWriter();
    private final Interpreter interpreter = new Interpreter();

    @SuppressWarnings("ReferenceEquality") // comparing whole programs would cost more than a miss
    Step of(Program request, Program reply) {
        int index = (System.identityHashCode(request) + 31 * System.identityHashCode(reply)) & (CACHED - 1);
        Step step = recent[index];
        if (step == null || step.request != request || step.reply != reply) {
            step = new Step(Step.requireSelfContained(request), Step.requireSelfContained(reply));
            recent[index] = step;
        }
        return step;
    }

    /** Shows a stack as the program would leave it, by running the program on an example. */
    void predict(Program program, TupleStack stack) {
        Code code = Code.of(program);
        if (!code.changesKey()) {
            return;
        }
        Packet example = writer.example(stack);
        if (!example.status.isMalformed()
                && interpreter.run(code, 0, example, 0, Host.NONE) == 0
                && !example.parse().isMalformed()) {
            stack.copyFrom(example.groups, example.depth);
        }
    }
}
