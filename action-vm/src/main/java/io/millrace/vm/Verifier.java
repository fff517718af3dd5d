package io.millrace.vm;

import io.millrace.vm.internal.Instruction;
import io.millrace.vm.internal.Opcode;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Supplier;

/**
 * The one way to a {@link Program}. Each instruction checks its own arguments; this checks blocks and limits.
 *
 * <p>No program can loop, since the only jumps are those out of blocks, which go forward. None can leave its packet,
 * since instructions name fields and never offsets, nor its operands, whose extent is counted here.
 */
final class Verifier {
    private record Block(Opcode opcode, int line) {}

    private final List<Instruction> instructions = new ArrayList<>();
    private final Deque<Block> open = new ArrayDeque<>();
    /** Whether the next instruction would be the first of its program or part. */
    private boolean atStart = true;

    private boolean afterPart;
    private int operandBase;
    private int operandBytes;

    void add(Supplier<Instruction> next) {
        add(instructions.size() + 1, next);
    }

    /** A refused instruction leaves no trace. */
    void add(int line, Supplier<Instruction> next) {
        Instruction instruction;
        try {
            instruction = next.get();
            checkLimits(instruction);
            checkPlace(instruction.opcode());
        } catch (IllegalArgumentException e) {
            throw new MicrocodeException(line, String.valueOf(e.getMessage()));
        }
        operandBytes = Math.max(operandBytes, operandBase + instruction.operandEnd());
        follow(instruction.opcode(), line);
        instructions.add(instruction);
    }

    Program finish() {
        Block unclosed = open.peek();
        if (unclosed != null) {
            throw new MicrocodeException(unclosed.line, "this '" + unclosed.opcode.label() + "' has no 'end'");
        }
        return new Program(List.copyOf(instructions));
    }

    private void checkLimits(Instruction instruction) {
        require(
                instructions.size() < Program.MAX_INSTRUCTIONS,
                "a program may have at most " + Program.MAX_INSTRUCTIONS + " instructions");
        require(
                operandBase + instruction.operandEnd() <= Program.MAX_OPERAND_BYTES,
                "a program may have at most " + Program.MAX_OPERAND_BYTES + " bytes of operands");
        require(
                !instruction.opcode().opensBlock() || open.size() < Program.MAX_NESTING,
                "blocks may nest at most " + Program.MAX_NESTING + " deep");
    }

    private void checkPlace(Opcode opcode) {
        String mixed = "parts cannot stand beside other instructions; put those in a 'part' too";
        switch (opcode) {
            case ELSE ->
                require(!open.isEmpty() && open.element().opcode == Opcode.IF, "this 'else' belongs to no 'if'");
            case END -> require(!open.isEmpty(), "this 'end' closes no block");
            case PART -> require(atStart || afterPart, mixed);
            default -> require(!afterPart, mixed);
        }
    }

    private void follow(Opcode opcode, int line) {
        boolean closes = opcode == Opcode.END || opcode == Opcode.ELSE;
        afterPart = closes && open.pop().opcode == Opcode.PART;
        atStart = opcode == Opcode.PART;
        if (opcode.opensBlock() || opcode == Opcode.ELSE) {
            open.push(new Block(opcode, line));
        }
        if (opcode == Opcode.PART) {
            operandBase = operandBytes;
        }
    }

    private static void require(boolean holds, String problem) {
        if (!holds) {
            throw new IllegalArgumentException(problem);
        }
    }
}
