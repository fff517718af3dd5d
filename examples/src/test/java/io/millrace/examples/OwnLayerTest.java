package io.millrace.examples;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.parser.Verdict;
import io.millrace.policy.Snat;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A user's test of a layer. It needs only {@code millrace-policy}, {@code millrace-testkit} and JUnit. */
class OwnLayerTest {
    @Test
    void telnetIsRefusedAndTheWebIsTranslated() {
        Layer noTelnet = decision -> {
            if (decision.dstPort() == 23) {
                decision.reject();
            }
        };
        var builder = Engine.builder().uplink("wan").port("lan", noTelnet, Snat.to("203.0.113.1"));
        try (var engine = builder.build();
                var worker = engine.newWorker()) {
            var telnet = Frame.tcp("10.0.0.5:40000", "198.51.100.7:23").flags("S");
            assertEquals(Verdict.DROP, worker.process(engine.port("lan"), telnet.buffer(), 0));

            var web = Frame.tcp("10.0.0.5:40000", "198.51.100.7:80").flags("S").buffer();
            assertEquals(Verdict.FORWARD, worker.process(engine.port("lan"), web, 0));

            var sent = Dissection.ofBuffer(web);
            assertTrue(sent.source().startsWith("203.0.113.1:"));
            assertEquals(List.of(), sent.badChecksums());
        }
    }
}
