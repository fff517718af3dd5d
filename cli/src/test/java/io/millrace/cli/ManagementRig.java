package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;

/** A gateway for tests of the management commands, and its traffic. */
abstract class ManagementRig extends ReplayRig {
    static final String POLICY = """
            uplink: wan
            ports:
              lan:
                layers:
                  - acl:
                      in:
                        - deny: {}
                      out:
                        - allow: {proto: udp}
                        - deny: {proto: tcp, dst_port: 25}
                  - snat: {match: {src: 10.0.0.0/8}, pool: 203.0.113.1}
            """;
    static final String OUTSIDE = "203.0.113.1:40000";
    static final String WEB = "198.51.100.8:443";
    static final Frame SYN = Frame.tcp(HOST, WEB).flags("S");
    static final Frame MAIL = Frame.tcp(HOST, "198.51.100.25:25").flags("S");
    static final Frame ANSWER = Frame.udp(SERVER, OUTSIDE);

    private final List<ManagedGateway> all = new ArrayList<>();

    @AfterEach
    void closeAll() {
        all.forEach(ManagedGateway::close);
    }

    Path control() {
        return folder.resolve("control");
    }

    ManagedGateway gateway(String... flags) throws IOException {
        return kept(ManagedGateway.forwarding(control(), POLICY, flags));
    }

    /** It is closed after the test. */
    ManagedGateway kept(ManagedGateway served) {
        all.add(served);
        return served;
    }

    /** A JSON object's values by path, such as {@code /rulings/0/at}. */
    static Map<String, String> fields(String json) {
        Map<String, String> fields = new LinkedHashMap<>();
        try (JsonParser parser = new JsonFactory().createParser(json)) {
            for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                if (token.isScalarValue()) {
                    fields.put(parser.getParsingContext().pathAsPointer().toString(), parser.getText());
                }
            }
        } catch (IOException e) {
            throw new AssertionError(json, e);
        }
        return fields;
    }

    /** With each run of spaces as one. */
    static List<String> lines(Run run) {
        assertThat(run.status()).as(run.err()).isZero();
        return run.out().lines().map(line -> line.strip().replaceAll(" +", " ")).toList();
    }

    static void assertRefused(Run run, int status, String cause) {
        assertThat(run.status()).as(run.err()).isEqualTo(status);
        assertThat(run.out()).isEmpty();
        assertThat(run.err()).hasLineCount(status).contains(cause);
    }
}
