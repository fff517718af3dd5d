package io.millrace.cli;

import io.millrace.cli.handlers.CaptureFlags;
import io.millrace.cli.socket.Request;
import io.millrace.engine.CaptureFilter;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags with which {@code replay} captures. */
final class TraceOptions {
    @Option(
            names = "--trace",
            paramLabel = "FILE",
            description = "Write packets to pcapng, each with its trace as its comment.")
    @Nullable
    FileName file;

    @Option(
            names = "--trace-at",
            paramLabel = "POINT",
            split = ",",
            description = "ingress, egress or drop (default: all).")
    List<String> points = new ArrayList<>();

    @Option(names = "--trace-port", paramLabel = "NAME", description = "Trace only on this port or uplink.")
    @Nullable
    String port;

    @Option(names = "--trace-match", paramLabel = "MATCH", description = "As in a policy: 'proto: tcp, dst_port: 443'.")
    @Nullable
    String match;

    @Option(names = "--trace-one-in", paramLabel = "N", description = "Trace one in N of the packets that match.")
    @Nullable
    String oneIn;

    /** Throws {@link UsageException} for a bad flag. */
    CaptureFilter filter() {
        if (file == null && (!points.isEmpty() || port != null || match != null || oneIn != null)) {
            throw new UsageException("--trace-at, --trace-port, --trace-match and --trace-one-in need --trace FILE");
        }
        if (file != null && file.isStandardStream()) {
            throw new UsageException("--trace needs a file, since standard output has the summary");
        }
        var flags = new Request("trace")
                .with("--trace-at", points)
                .with("--trace-port", port)
                .with("--trace-match", match)
                .with("--trace-one-in", oneIn);
        return CaptureFlags.filter(flags, "--trace-");
    }
}
