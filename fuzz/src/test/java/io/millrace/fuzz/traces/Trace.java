package io.millrace.fuzz.traces;

import io.millrace.parser.Burst;
import io.millrace.ports.CaptureReader;
import io.millrace.tcp.TcpState;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** One tuple's segments, as {@code fuzz/record-traces} saw them, and the state in which its sockets ended. */
record Trace(String name, TcpState end, List<Segment> segments) {
    static List<Trace> readAll() throws IOException, URISyntaxException {
        List<Trace> traces = new ArrayList<>();
        try (var files = Files.list(Path.of(Trace.class.getResource("/traces").toURI()))) {
            for (Path file : files.sorted().toList()) {
                traces.add(read(file));
            }
        }
        return traces;
    }

    @Override
    public String toString() {
        return name;
    }

    private static Trace read(Path file) throws IOException {
        List<Segment> segments = new ArrayList<>();
        try (var reader = CaptureReader.open(file)) {
            var burst = new Burst(1);
            while (reader.next()) {
                byte[] headers = burst.toArray(reader.addTo(burst.clear()));
                segments.add(new Segment(headers, reader.wireLength()));
            }
        }
        String[] name = file.getFileName().toString().split("\\.", -1);
        return new Trace(name[0], TcpState.valueOf(name[1].toUpperCase(Locale.ROOT)), segments);
    }
}
