/** TCP states and windows, over the caller's memory. */
@org.jspecify.annotations.NullMarked
module io.millrace.tcp {
    requires io.millrace.hash;
    requires transitive org.agrona;
    requires static org.jspecify;

    exports io.millrace.tcp;
    exports io.millrace.tcp.internal to
            io.millrace.engine,
            io.millrace.standby,
            io.millrace.store;
}
