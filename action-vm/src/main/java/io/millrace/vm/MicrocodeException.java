package io.millrace.vm;

/** Microcode that does not assemble or verify. */
public final class MicrocodeException extends IllegalArgumentException {
    private static final long serialVersionUID = 1;

    private final int line;
    private final String problem;

    MicrocodeException(int line, String problem) {
        super("microcode line " + line + ": " + problem);
        this.line = line;
        this.problem = problem;
    }

    /** The line of the text, from 1. For a builder or a sequence, the line that the disassembly would have. */
    public int line() {
        return line;
    }

    /** The message without the line, for a caller whose microcode is part of a larger file. */
    public String problem() {
        return problem;
    }
}
