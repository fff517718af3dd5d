/** Toeplitz hashing, RSS indirection and checksums. */
@org.jspecify.annotations.NullMarked
module io.millrace.hash {
    requires transitive org.agrona;
    requires static org.jspecify;

    exports io.millrace.hash;
    exports io.millrace.hash.internal to
            io.millrace.parser,
            io.millrace.flowtable,
            io.millrace.tcp,
            io.millrace.qos,
            io.millrace.vm,
            io.millrace.engine,
            io.millrace.policy,
            io.millrace.ports;
}
