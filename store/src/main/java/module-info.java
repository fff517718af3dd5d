/** Connections that outlive their process: restart, handover and migration. */
@org.jspecify.annotations.NullMarked
module io.millrace.store {
    requires transitive io.millrace.engine;

    exports io.millrace.store;
}
