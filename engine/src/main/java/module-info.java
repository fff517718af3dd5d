/** The pipeline: workers, connections, expiry, the exception queue and counters. */
@org.jspecify.annotations.NullMarked
module io.millrace.engine {
    requires transitive io.millrace.tcp;
    requires transitive io.millrace.vm;
    requires io.millrace.flowtable;
    requires org.jctools.core;
    requires static org.jspecify;

    exports io.millrace.engine;
    exports io.millrace.engine.internal.base to
            io.millrace.cli;
    exports io.millrace.engine.internal.export to
            io.millrace.cli,
            io.millrace.ipfix;
    exports io.millrace.engine.internal.conntrack to
            io.millrace.policy;
    exports io.millrace.engine.internal.persist to
            io.millrace.standby,
            io.millrace.store;
    exports io.millrace.engine.internal.plan to
            io.millrace.policy;
    exports io.millrace.engine.internal.slowpath to
            io.millrace.policy,
            io.millrace.ports;
}
