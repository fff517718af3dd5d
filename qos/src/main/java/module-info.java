/** Three-colour meters, and a per-flow shaper with priorities and ECN marking. */
@org.jspecify.annotations.NullMarked
module io.millrace.qos {
    requires transitive io.millrace.hash;
    requires static org.jspecify;

    exports io.millrace.qos;
    exports io.millrace.qos.internal to
            io.millrace.policy;
}
