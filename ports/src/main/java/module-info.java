/** Capture files. */
@org.jspecify.annotations.NullMarked
module io.millrace.ports {
    requires transitive io.millrace.parser;

    exports io.millrace.ports;
    exports io.millrace.ports.internal to
            io.millrace.cli;
}
