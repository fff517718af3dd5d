package io.millrace.cli.policy;

import io.millrace.policy.Microcode;
import io.millrace.vm.MicrocodeException;
import io.millrace.vm.Program;
import java.util.List;

final class MicrocodeReader {
    static final List<String> KEYS = List.of("match", "out", "in");

    private MicrocodeReader() {}

    static Microcode read(Settings settings, Context context) {
        return Microcode.of(program(settings, "out"), program(settings, "in"))
                .match(Matches.ofLayer(settings, context));
    }

    private static Program program(Settings settings, String key) {
        Value value = settings.optional(key).orElse(null);
        if (value == null || value.isEmpty()) {
            return Program.EMPTY;
        }
        if (!(value.node() instanceof Node.Scalar source)) {
            throw value.expected("text: '|', and then one instruction a line");
        }
        try {
            Program program = Program.assemble(source.text());
            value.build(() -> Microcode.of(program, Program.EMPTY)); // a layer refuses some programs that assemble
            return program;
        } catch (MicrocodeException e) {
            throw source.block()
                    ? new PolicyLineException(source.line() + e.line(), e.problem())
                    : value.error("microcode line " + e.line() + ": " + e.problem());
        }
    }
}
