/** Connections that outlive their process: restart, handover and migration. */
@org.jspecify.annotations.NullMarked
module io.millrace.store {
    requires transitive io.millrace.engine;
    requires chronicle.bytes;
    requires chronicle.map;
    requires org.slf4j;

    exports io.millrace.store;
}
