package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Preview;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PreviewTest extends Gateway {
    @Test
    void itListsWhatWouldEndAndMoveAndThatThenHappens() {
        Snat pool = Snat.to(POOL);
        start(pool);
        List<Frame> calls = IntStream.range(0, 3)
                .mapToObj(i -> Frame.udp("10.0.0." + i + ":500" + i, SERVER))
                .toList();
        calls.forEach(this::out);
        PortPolicy next = PortPolicy.named("lan")
                .layers(
                        Acl.builder()
                                .out(Acl.Action.DENY, Match.any().srcPort(5000))
                                .build(),
                        Snat.to("203.0.113.9").match(Match.any().srcPort(5001)),
                        pool.match(Match.any().srcPort(5002)));

        assertThat(effects(next))
                .containsExactlyInAnyOrder(
                        "10.0.0.0:5000 ENDS lan out, layer 1 (acl), rule 1: drops it, as denied",
                        "10.0.0.1:5001 MOVES it would leave as udp 203.0.113.9:5001 > 198.51.100.7:80");
        assertThat(out(calls.get(1)).leaves("wan").source()).isEqualTo(POOL + ":5001");

        engine.replacePorts(List.of(next));
        out(calls.get(0)).isDropped(DropReason.DENIED);
        assertThat(out(calls.get(1)).leaves("wan").source()).isEqualTo("203.0.113.9:5001");
        assertThat(out(calls.get(2)).leaves("wan").source()).isEqualTo(POOL + ":5002");
    }

    @Test
    void aRemovedPortsConnectionsEndAndANewPortTakesNoId() {
        start();
        out(REQUEST);

        assertThat(effects(PortPolicy.named("dmz"))).containsExactly(CLIENT + " ENDS its port is removed");
        assertThat(engine.addPort(PortPolicy.named("dmz").owns(Match.any().dstPort(1)))
                        .id())
                .isEqualTo(2);
    }

    @Test
    void portsThatCannotStandTogetherAreRefused() {
        start();
        assertThatThrownBy(() -> effects(PortPolicy.named("a"), PortPolicy.named("a")))
                .hasMessageContaining("two ports");
    }

    private List<String> effects(PortPolicy... policies) {
        List<String> lines = new ArrayList<>();
        Preview preview = engine.preview(List.of(policies));
        while (!preview.isDone()) {
            worker.preview(
                    preview,
                    now,
                    1,
                    effect -> lines.add(effect.connection().client() + " " + effect.kind() + " " + effect.why()));
        }
        assertThat(preview.kept() + lines.size()).isEqualTo(open());
        return lines;
    }
}
