package io.millrace.vm.internal;

import io.millrace.vm.Program;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Function;

/** A program as it is run: blocks have become forward jumps, and parts have their operands and calls. Immutable. */
public final class Code {
    @SuppressWarnings("NullAway.Init") // set by Program's static initialiser, so before there is any program to pass
    private static Function<Program, Code> access;

    final Step[] steps;
    /** The first step of each part of the outermost sequence, and then the end. */
    final int[] partStarts;

    private final int operandBytes;
    private final int calls;
    private final boolean changesKey;
    private final boolean punts;

    public Code(List<Instruction> verified) {
        Linker linker = new Linker();
        verified.forEach(linker::add);
        linker.finish();
        steps = linker.steps.toArray(Step[]::new);
        partStarts = linker.partStarts.stream().mapToInt(Integer::intValue).toArray();
        operandBytes = linker.operandBytes;
        calls = linker.calls;
        changesKey = verified.stream().anyMatch(Instruction::changesKey);
        punts = linker.steps.stream().anyMatch(step -> step.opcode == Opcode.PUNT);
    }

    public static void grantAccess(Function<Program, Code> accessor) {
        access = accessor;
    }

    public static Code of(Program program) {
        return access.apply(program);
    }

    public int operandBytes() {
        return operandBytes;
    }

    public int calls() {
        return calls;
    }

    /** Whether it may call or punt. Its host sees the order of such packets. */
    public boolean concernsHost() {
        return calls != 0 || punts;
    }

    /** Whether it may alter anything that a flow's key holds or a rule matches. What its host does is not counted. */
    public boolean changesKey() {
        return changesKey;
    }

    /** The first step of a part of the outermost sequence. */
    public int startOf(int part) {
        return partStarts[part];
    }

    private static final class Linker {
        final List<Step> steps = new ArrayList<>();
        final List<Integer> partStarts = new ArrayList<>();
        int operandBytes;
        int calls;

        /** The ifs and elses that wait to learn where their block ends. They never enclose a part. */
        private final Deque<Step> branches = new ArrayDeque<>();

        private final List<Step> forwards = new ArrayList<>();
        private int partDepth;
        private int operandBase;

        void add(Instruction instruction) {
            switch (instruction.opcode()) {
                case PART -> openPart();
                case END -> close();
                case IF -> branches.push(emit(instruction));
                case ELSE -> {
                    Step skipElse = emit(instruction);
                    close();
                    branches.push(skipElse);
                }
                case FORWARD -> forwards.add(emit(instruction));
                default -> emit(instruction);
            }
        }

        void finish() {
            landForwards();
            if (partStarts.isEmpty()) {
                partStarts.add(0);
            }
            partStarts.add(steps.size());
        }

        private Step emit(Instruction instruction) {
            Step step = new Step(instruction, Math.max(0, partStarts.size() - 1), operandBase, calls);
            steps.add(step);
            operandBytes = Math.max(operandBytes, operandBase + instruction.operandEnd());
            calls += step.opcode == Opcode.CALL ? 1 : 0;
            return step;
        }

        private void openPart() {
            if (partDepth++ == 0) {
                partStarts.add(steps.size());
            }
            operandBase = operandBytes;
        }

        private void close() {
            if (branches.isEmpty()) {
                partDepth--;
                landForwards();
            } else {
                branches.pop().target = steps.size();
            }
        }

        private void landForwards() {
            forwards.forEach(step -> step.target = steps.size());
            forwards.clear();
        }
    }
}
