package io.millrace.cli.policy;

import static io.millrace.cli.policy.Policies.withLayers;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BalancerKeysTest {
    private static final String DIRECT = """
            - balancer:
                proto: tcp
                vip: 203.0.113.2:80
                backends: [10.0.0.7]
                direct_return: {type: ipip, local: 10.0.0.1}
            """;

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0.0.0.0:80     | 10.0.0.7:80        | 7 | that clients call
            [::]:80        | [fd00::7]:80       | 7 | that clients call
            203.0.113.2:0  | 10.0.0.7:80        | 7 | that clients call
            [ff02::1]:80   | [fd00::7]:80       | 7 | give a unicast address
            203.0.113.2:80 | 0.0.0.0:80         | 8 | at which the backend listens
            203.0.113.2:80 | 10.0.0.7:0         | 8 | at which the backend listens
            203.0.113.2:80 | 224.0.0.1:80       | 8 | give a unicast address
            203.0.113.2:80 | 255.255.255.255:80 | 8 | give a unicast address
            """)
    void anEndpointThatNothingCanReachIsRefusedAtItsLine(String vip, String backend, int line, String remedy) {
        String layer = "- balancer:\n    proto: tcp\n    vip: '%s'\n    backends: ['%s']".formatted(vip, backend);

        assertThat(new Policies(folder).refusal(withLayers(layer)))
                .startsWith("p.yaml:" + line + ": ")
                .contains(remedy);
    }

    @Test
    void directReturnNeedsASourceThatBackendsTake() {
        assertThat(new Policies(folder).refusal(withLayers(DIRECT.replace("10.0.0.1", "0.0.0.0"))))
                .startsWith("p.yaml:9: ")
                .contains("a unicast address of this host");
    }

    @Test
    void anInboundFilterDrawsAWarningOnlyAboveDirectReturn() throws IOException {
        Policies files = new Policies(folder);
        String filter = "- acl: {in: [{allow: {dst_port: 80}}, {deny: {}}]}\n";

        assertThat(files.warnings(withLayers(filter + DIRECT)))
                .singleElement()
                .asString()
                .contains("p.yaml:5: warning: ", "move it below the balancer");
        assertThat(files.warnings(withLayers(DIRECT + filter))).isEmpty();
        assertThat(files.warnings(withLayers(filter.replace("in:", "out:") + DIRECT)))
                .isEmpty();
    }
}
