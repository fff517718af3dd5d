/** Builds frames for a test and reads them back. It shares no code with the rest of Millrace, and needs only the JDK. */
@org.jspecify.annotations.NullMarked
module io.millrace.testkit {
    requires static org.jspecify;
    // Only for the package "live", which serves Millrace's own tests and is not exported.
    requires static org.junit.jupiter.api;

    exports io.millrace.testkit;
}
