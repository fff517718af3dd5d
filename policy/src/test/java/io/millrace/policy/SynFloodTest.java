package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Counters;
import io.millrace.parser.KeyProfile;
import io.millrace.testkit.Frame;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SynFloodTest extends Gateway {
    private static final int SYNS = 20_000;

    @ParameterizedTest
    @EnumSource
    void aFloodCostsEstablishedConnectionsNoPacketAndLocksNobodyOut(KeyProfile profile) {
        start(builder().maxConnections(1000).keyProfile(profile).port("lan", Acl.denyIn(), Snat.to(POOL)));
        List<String> outside =
                IntStream.range(0, 10).mapToObj(i -> establish(client(i))).toList();

        for (int sent = 0; sent < SYNS; sent++, now += 1000) {
            out(Frame.tcp("11.0.%d.%d:40000".formatted(sent >> 8, sent & 0xff), SERVER)
                    .flags("S"));
            if (sent % 1000 == 0) {
                int i = sent / 1000 % 10;
                out(Frame.tcp(client(i), SERVER).seq(101).ack(501)).leaves("wan");
                in(Frame.tcp(SERVER, outside.get(i)).seq(501).ack(101)).leaves("lan");
            }
        }
        Counters counters = engine.counters();
        assertThat(counters.connectionsOpen()).isEqualTo(1000);
        assertThat(counters.dropped()).isZero();
        assertThat(poll()).isEmpty();

        establish(CLIENT);
    }

    private String establish(String client) {
        String outside =
                out(Frame.tcp(client, SERVER).flags("S").seq(100)).leaves("wan").source();
        in(Frame.tcp(SERVER, outside).flags("SA").seq(500).ack(101)).leaves("lan");
        out(Frame.tcp(client, SERVER).seq(101).ack(501)).leaves("wan");
        return outside;
    }
}
