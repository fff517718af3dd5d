package io.millrace.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Address;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Step;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.policy.Meter;
import io.millrace.policy.Snat;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;

class LayersPageTest {
    private static final Frame QUERY = Frame.udp("10.0.0.5:40000", "198.51.100.7:53");

    @Test
    void revalidatingAnAccountCutsItOff() {
        Map<Address, Long> accounts = new ConcurrentHashMap<>(Map.of(Address.of("10.0.0.5"), 42L));
        Meter rate = Meter.out(10_000_000, 64_000);
        Layer members = decision -> {
            if (!decision.isOutbound() || !decision.hasIp()) {
                return; // doing nothing passes the packet on
            }
            Address host = decision.source().address();
            Long account = accounts.get(host);
            if (account == null) {
                decision.drop("no-account");
                return;
            }
            decision.dependOn(account);
            rate.apply(decision, account);
        };
        var builder = Engine.builder().uplink("wan").port("lan", members, Snat.to("203.0.113.1"));
        try (var engine = builder.build();
                var worker = engine.newWorker()) {
            assertThat(worker.process(engine.port("lan"), QUERY.buffer(), 0)).isEqualTo(Verdict.FORWARD);

            accounts.clear();
            engine.revalidate(42);

            assertThat(worker.process(engine.port("lan"), QUERY.buffer(), 0)).isEqualTo(Verdict.DROP);
            assertThat(engine.counters().drops("no-account")).isOne();
        }
    }

    @Test
    void stepsTakeOperandsAndCallActions() {
        Step tag = Step.of("push_vlan $0", "pop_vlan");
        Step smallRequests = Step.calling(call -> call.ipBytes() > 512 ? DropReason.DENIED : null, null);
        Layer layer = decision -> {
            decision.operands().putShort(7).run(tag);
            decision.run(smallRequests);
        };
        try (var engine = Engine.builder().uplink("wan").port("lan", layer).build();
                var worker = engine.newWorker()) {
            var small = QUERY.buffer();
            worker.process(engine.port("lan"), small, 0);
            worker.process(engine.port("lan"), QUERY.payload(512).buffer(), 0);

            assertThat(Dissection.ofBuffer(small).vlans()).containsExactly(7);
            assertThat(worker.lastDropReason()).isEqualTo(DropReason.DENIED);
        }
    }

    @Test
    void thePageOpensWithTheLayerAsItIsRun() throws IOException {
        String page = Files.readString(Path.of("../docs/layers.md"));
        int start = page.indexOf("```java") + "```java".length();
        String shown = page.substring(start, page.indexOf("```", start));

        assertThat(shown).contains("Layer members");
        assertThat(Files.readString(Path.of("src/test/java/io/millrace/examples/LayersPageTest.java")))
                .containsIgnoringWhitespaces(shown);
    }
}
