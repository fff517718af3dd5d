/** Microcode that edits packets: builder, assembler, verifier, interpreter and compiler. */
@org.jspecify.annotations.NullMarked
module io.millrace.vm {
    requires transitive io.millrace.parser;
    requires org.objectweb.asm;
    requires static org.jspecify;

    exports io.millrace.vm;
    exports io.millrace.vm.internal to
            io.millrace.engine,
            io.millrace.policy,
            io.millrace.ports;
}
