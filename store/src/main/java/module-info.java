/** Connections that outlive their process: restart, handover and migration. */
@org.jspecify.annotations.NullMarked
module io.millrace.store {
    requires transitive io.millrace.engine;
    requires chronicle.map;
    requires org.slf4j;
    requires static org.jspecify;

    exports io.millrace.store;
    exports io.millrace.store.internal to
            io.millrace.cli;
}
