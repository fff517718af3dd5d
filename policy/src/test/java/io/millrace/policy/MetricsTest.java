package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.Match;
import io.millrace.engine.Metric;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.HexFormat;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MetricsTest extends Gateway {
    private static final Acl FILTER = Acl.builder()
            .in(Acl.Action.ALLOW, Match.any().dstPort(22))
            .in(Acl.Action.DENY, Match.any())
            .build();

    @Test
    void portsCountBothPathsAndRulesCountOnlyDecisions() {
        start(FILTER, Route.of("02:00:00:00:00:0a", "02:00:00:00:00:0b", "02:00:00:00:00:0c"));
        Frame allowed = Frame.udp(SERVER, "10.0.0.5:22");
        IntStream.range(0, 5).forEach(i -> in(allowed).leaves("lan"));
        IntStream.range(0, 2).forEach(i -> in(REPLY).isDropped(DropReason.DENIED));

        assertThat(values())
                .containsEntry("packets_received[wan]", 7L)
                .containsEntry("packets_sent[lan]", 5L)
                .containsEntry("bytes_sent[lan]", 5L * allowed.bytes().length)
                .containsEntry("packets_sent[wan]", 0L)
                .containsEntry("port_drops[wan, denied]", 2L)
                .containsEntry("drops[denied]", 2L)
                .containsEntry("lookups[miss]", 3L)
                .containsEntry("port_connections[lan]", 1L)
                .containsEntry("rule_matches[lan, 1, acl, in, 1]", 1L)
                .containsEntry("rule_matches[lan, 1, acl, in, 2]", 2L)
                .containsEntry("layer_decisions[lan, 1, acl, in, stopped]", 2L)
                .containsEntry("layer_decisions[lan, 2, route, in, passed]", 3L);
    }

    @Test
    void aNewPolicyStartsItsLayersCountsAgainAndCountsWhatItEnds() {
        start(FILTER);
        out(REQUEST);
        replace(Acl.denyAll());
        out(REQUEST);

        assertThat(values())
                .containsEntry("layer_decisions[lan, 1, acl, out, passed]", 0L)
                .containsEntry("rule_matches[lan, 1, acl, out, 1]", 1L)
                .containsEntry("packets_received[lan]", 2L);
    }

    @Test
    void anErrorThatEscapesAWorkerCarriesTheEnginesState() {
        start(FILTER, decision -> {
            throw new InternalError("broken");
        });

        assertThatThrownBy(() -> out(REQUEST))
                .hasMessage("broken")
                .satisfies(error -> assertThat(error.getSuppressed()[0])
                        .hasMessageContainingAll(
                                "layers [acl, custom]",
                                "in a call",
                                HexFormat.of().formatHex(REQUEST.bytes())));
        engine.close();
        assertThat(engine.dump()).contains("engine: closed", "connections_limit 1000");
    }

    @Test
    void aPacketThatIsSplitIsHeldAndOnlyItsPiecesCountAsSent() {
        start(Overlay.vxlan().mtu(600).build());
        assertThat(out(Frame.udp(Overlay.HOST, Overlay.SERVER).payload(1400)).outcome())
                .isEqualTo("HOLD");
        assertThat(poll()).hasSize(3);
        assertThat(values()).containsEntry("packets_sent[wan]", 3L).containsEntry("packets_received[lan]", 1L);
    }

    private Map<String, Long> values() {
        return engine.metrics().stream()
                .collect(Collectors.toMap(
                        metric -> metric.name() + metric.labels().values(), Metric::value));
    }
}
