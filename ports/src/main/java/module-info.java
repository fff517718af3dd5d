/** Capture files and live Linux ports. */
@org.jspecify.annotations.NullMarked
module io.millrace.ports {
    requires transitive io.millrace.engine;
    requires transitive io.millrace.policy;
    requires com.sun.jna;
    requires static org.jspecify;

    exports io.millrace.ports;
    exports io.millrace.ports.internal to
            io.millrace.cli;
    exports io.millrace.ports.internal.live to
            io.millrace.cli;
    exports io.millrace.ports.internal.live.linux to
            io.millrace.cli;
    exports io.millrace.ports.internal.plane to
            io.millrace.cli;
}
