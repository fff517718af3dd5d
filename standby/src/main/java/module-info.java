/** A standby on another machine that has the connections. */
@org.jspecify.annotations.NullMarked
module io.millrace.standby {
    requires transitive io.millrace.engine;
    requires static org.jspecify;
}
