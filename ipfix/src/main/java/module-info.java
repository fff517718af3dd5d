/** Flow records and NAT events for an IPFIX collector. */
@org.jspecify.annotations.NullMarked
module io.millrace.ipfix {
    requires transitive io.millrace.engine;
    requires static org.jspecify;

    exports io.millrace.ipfix;
}
