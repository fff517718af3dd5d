/** A standby on another machine that has the connections. */
@org.jspecify.annotations.NullMarked
module io.millrace.standby {
    requires transitive io.millrace.engine;
    requires io.aeron.client;
    requires io.aeron.driver;
    requires static org.jspecify;

    exports io.millrace.standby;
}
