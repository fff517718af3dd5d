package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Verdict;
import io.millrace.tcp.TcpState;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class RejudgingTest extends Rig {
    @ParameterizedTest
    @EnumSource
    void aConnectionStillAllowedIsJudgedOnceAsItsFirstPacketAndKeepsEverything(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan"));
        establish(CLIENT);
        long handle = connections(Connection::handle).get(0);
        List<String> asked = new ArrayList<>();
        engine.port("lan")
                .replace(DENY_IN, decision -> asked.add(decision.source().toString()));
        assertThat(asked).isEmpty();

        for (int i = 0; i < 2; i++) {
            in(Frame.tcp(SERVER, CLIENT).seq(501).ack(101)).leaves("lan");
            out(data(CLIENT)).leaves("wan");
        }
        assertThat(asked).containsExactly(CLIENT);
        assertThat(connections(c -> List.of(c.handle(), c.tcpState(), c.clientPackets(), c.serverPackets())))
                .containsExactly(List.of(handle, TcpState.ESTABLISHED, 4L, 3L));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aConnectionNowRefusedEndsAtItsNextPacketInEitherDirection(boolean reply) {
        start();
        out(REQUEST);
        in(REPLY);
        engine.port("lan").replace(decision -> {
            if (decision.isOutbound()) {
                decision.drop();
            }
        });
        (reply ? in(REPLY) : out(REQUEST)).isDropped(DropReason.DENIED);
        assertThat(ends).containsExactly(EndReason.REVOKED);
        assertThat(open()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void aConnectionThatMovesKeepsItsWindowCountersAndRoom(KeyProfile profile) {
        start(builder()
                .keyProfile(profile)
                .maxConnections(1)
                .port(PortPolicy.named("lan").strictTcp(true).maxConnections(1)));
        establish(CLIENT);
        long created = now;
        pass(10);
        engine.port("lan").replace(DENY_IN, decision -> decision.setSource(Endpoint.of("192.0.2.1:1")));

        in(Frame.tcp(SERVER, CLIENT).seq(501).ack(101)).isDropped(DropReason.CONNECTION_MOVED);
        out(data(CLIENT)).leavesAs("wan", data("192.0.2.1:1"));
        out(data(CLIENT).seq(900_000_000)).isDropped(DropReason.OUT_OF_WINDOW);
        assertThat(connections(c -> List.of(c.tcpState(), c.clientPackets(), c.serverPackets(), c.createdNanos())))
                .containsExactly(List.of(TcpState.ESTABLISHED, 3L, 1L, created));
        assertThat(ends).isEmpty();
        assertThat(engine.port("lan").connections()).isEqualTo(1);
    }

    @Test
    void aConnectionThatWouldNowBePuntedIs() {
        start();
        out(REQUEST);
        engine.port("lan").replace(Decision::punt);
        assertThat(out(REQUEST).verdict()).isEqualTo(Verdict.PUNT);
        assertThat(ends).containsExactly(EndReason.REVOKED);
    }

    @Test
    void aStaleConnectionGivesUpAReplyKeyThatItsNewPolicyDoesNotWant() {
        start(decision -> decision.setSource(Endpoint.of("192.0.2.1:1")));
        out(udp(1));
        engine.port("lan")
                .replace(decision -> decision.setSource(
                        Endpoint.of(decision.source().equals(Endpoint.of(client(1))) ? "192.0.2.1:2" : "192.0.2.1:1")));
        out(udp(2)).leaves("wan");
        in(Frame.udp(SERVER, "192.0.2.1:1")).leavesAs("lan", Frame.udp(SERVER, client(2)));
        in(Frame.udp(SERVER, "192.0.2.1:2")).leavesAs("lan", Frame.udp(SERVER, client(1)));
    }

    @Test
    void aChangeToOnePortLeavesAnothersFlowsHitting() {
        start(builder()
                .port("lan")
                .port(PortPolicy.named("other").owns(Match.any().dst("10.9.0.0/16"))));
        out(REQUEST);
        engine.port("other").replace(DENY);
        out(REQUEST);
        assertThat(engine.counters().fastPath()).isEqualTo(1);
    }

    @Test
    void aConnectionOutlivesThePlansThatPushItsOwnOut() {
        start(builder()
                .port("lan", DENY_IN)
                .port(PortPolicy.named("busy").owns(Match.any().dst("10.9.0.0/16"))));
        out(REQUEST);
        byte[] arp = Frame.arp().bytes();
        Burst burst = new Burst();
        for (int change = 0; change < 66_000; change++) {
            engine.port("busy").replace();
            worker.process(add(burst.clear(), "busy", arp), now);
        }
        in(REPLY).leaves("lan");
        assertThat(engine.counters().connectionsCreated()).isEqualTo(1);
    }
}
