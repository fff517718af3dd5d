/** Layers that decide a connection's first packet. */
@org.jspecify.annotations.NullMarked
module io.millrace.policy {
    requires transitive io.millrace.engine;
    requires transitive io.millrace.qos;
    requires io.millrace.flowtable;
    requires static org.jspecify;

    exports io.millrace.policy;
    exports io.millrace.policy.internal to
            io.millrace.cli,
            io.millrace.ports;
    exports io.millrace.policy.internal.link to
            io.millrace.ports;
}
