/** Layers that decide a connection's first packet. */
@org.jspecify.annotations.NullMarked
module io.millrace.policy {
    requires transitive io.millrace.engine;

    exports io.millrace.policy;
}
