package io.millrace.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.policy.Balancer;
import io.millrace.policy.DirectReturn;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DirectReturnStateTest {
    private static final String VIP = "203.0.113.2:80";
    private static final Frame SYN = Frame.tcp(Gateway.SERVER, VIP).flags("S").seq(1000);
    private static final Frame ACK = SYN.flags("A").seq(1001).ack(7001);

    @Test
    void anIdleConnectionComesBackConfirmedAndWithItsBackendThoughThatIsUnlisted(@TempDir Path state)
            throws IOException {
        try (var first = farm("10.0.0.7");
                var second = farm("10.0.0.8").after(Duration.ofHours(1))) {
            try (var store = first.store(state).open()) {
                first.send("wan", SYN);
                first.send("wan", ACK);
                StateFiles.drain(store);
            }

            assertThat(second.store(state).load().restored()).isOne();
            Frame other = Frame.tcp(Gateway.client(1), VIP).flags("S");
            assertThat(second.send("wan", other)).as("with the table full").isNull();
            assertThat(second.send("wan", ACK).destination()).isEqualTo("10.0.0.7");

            second.send("wan", ACK.flags("FA"));
            assertThat(second.send("wan", other).destination()).isEqualTo("10.0.0.8");
        }
    }

    private static Gateway farm(String backend) {
        Balancer balancer = Balancer.builder(DirectReturn.of(DirectReturn.Type.IPIP, "10.0.0.1"))
                .tcp(VIP)
                .backend(backend)
                .build();
        return new Gateway(Engine.builder().maxConnections(1).uplink("wan").port("farm", balancer));
    }
}
