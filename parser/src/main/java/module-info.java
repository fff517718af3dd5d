/** Bursts, header views and flow keys over the caller's memory. */
@org.jspecify.annotations.NullMarked
module io.millrace.parser {
    requires transitive io.millrace.hash;
    requires static org.jspecify;

    exports io.millrace.parser;
    exports io.millrace.parser.internal to
            io.millrace.vm,
            io.millrace.engine,
            io.millrace.policy,
            io.millrace.store,
            io.millrace.ports;
}
