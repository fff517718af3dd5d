package io.millrace.cli.live;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Namespace;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** nfdump's collector, on a namespace's loopback. */
final class Collector {
    static final String URL = "udp://127.0.0.1:4739";

    private final Namespace host;
    private final Path folder;
    private final Child process;

    Collector(Lab lab, Namespace host) throws IOException {
        this.host = host;
        folder = Files.createDirectory(lab.path("flows"));
        process = host.start("nfcapd -b 127.0.0.1 -p 4739 -w", folder);
        Patience.until(() -> !socket().isEmpty(), () -> "a listener from " + process);
    }

    /** Stops it once it has read all that was sent, and returns the records as nfdump shows them. */
    List<JsonNode> stop() throws IOException {
        Patience.until(() -> socket().matches("(?s)UNCONN +0 .*"), () -> "an empty socket of " + process);
        process.signal("TERM").succeed();
        assertThat(process.out() + process.err()).contains("Bad Packets: 0");
        List<JsonNode> records = new ArrayList<>();
        new ObjectMapper().readTree(host.run("nfdump -o json -R", folder)).forEach(records::add);
        return records;
    }

    /** What it has logged, which after the stop includes its count of sequence errors. */
    String log() {
        return process.out() + process.err();
    }

    private String socket() {
        return host.run("ss -Hlun sport = 4739").strip();
    }
}
