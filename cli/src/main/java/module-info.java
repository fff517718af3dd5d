/** The {@code millrace} command. It has no API. */
@org.jspecify.annotations.NullMarked
module io.millrace.cli {
    requires com.fasterxml.jackson.core;
    requires com.sun.jna;
    requires info.picocli;
    requires io.millrace.ipfix;
    requires io.millrace.policy;
    requires io.millrace.ports;
    requires io.millrace.standby;
    requires io.millrace.store;
    requires io.prometheus.metrics.exporter.httpserver;
    requires io.prometheus.metrics.model;
    requires jdk.net;
    requires jdk.unsupported;
    requires org.agrona;
    requires org.snakeyaml.engine;
    requires static org.jspecify;

    opens io.millrace.cli to
            info.picocli;
    opens io.millrace.cli.control to
            info.picocli;
    opens io.millrace.cli.ops to
            info.picocli;
    opens io.millrace.cli.run to
            info.picocli;
}
