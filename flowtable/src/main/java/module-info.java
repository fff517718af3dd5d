/** A lock-free off-heap table from keys to fixed-size values, with expiry. */
@org.jspecify.annotations.NullMarked
module io.millrace.flowtable {
    requires transitive io.millrace.hash;
    requires static org.jspecify;

    exports io.millrace.flowtable;
    exports io.millrace.flowtable.internal to
            io.millrace.engine,
            io.millrace.policy;
}
