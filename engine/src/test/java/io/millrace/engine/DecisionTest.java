package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.TunnelType;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a user's layer can read and ask for, beyond verdicts and rewrites. */
class DecisionTest extends Rig {
    private static final Step MARK = Step.of("set ip.ttl $0", "set ip.ttl $0");
    private static final NatPool ONE_PORT =
            NatPool.of(List.of(Prefix.of("203.0.113.1"))).withPorts(5000, 5000);
    private static final String LEASED = "203.0.113.1:5000";

    @ParameterizedTest
    @EnumSource(KeyProfile.class)
    void connectionsGiveASharedProgramTheirOwnOperands(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan", decision -> {
            int host = (int) decision.srcLow() & 0xff;
            decision.operands().putByte(host).putByte(100 + host).run(MARK);
        }));

        for (int round = 0; round < 3; round++) {
            for (int host = 1; host <= 3; host++) {
                Frame reply = Frame.udp(SERVER, client(host));
                explained("lan", udp(host)).leavesAs("wan", udp(host).ttl(host));
                explained("wan", reply).leavesAs("lan", reply.ttl(100 + host));
            }
        }
        assertThat(engine.counters().fastPath()).isGreaterThanOrEqualTo(12);
    }

    @Test
    void repliesMeetTheStepsAndTheirOperandsInReverse() {
        Step tag = Step.of("push_vlan $0", "pop_vlan\nset ip.ttl $0");
        start(
                decision -> decision.operands().putShort(7).putByte(11).run(tag),
                decision -> decision.operands().putShort(8).putByte(22).run(tag));

        assertThat(explained("lan", REQUEST).leaves("wan").vlans()).containsExactly(8, 7);
        explained("wan", REPLY.vlans(8, 7)).leavesAs("lan", REPLY.ttl(11));
    }

    @ParameterizedTest
    @EnumSource(KeyProfile.class)
    void aConnectionHas72BytesOfOperandsEachWay(KeyProfile profile) {
        Step wide = Step.of("set ip.ttl $71", "set ip.ttl $71");
        start(builder().keyProfile(profile).port("lan", decision -> {
            Operands operands = decision.operands();
            IntStream.range(0, 144).forEach(operands::putByte);
            operands.run(wide);
            if (decision.dstPort() == 1) {
                decision.operands().putByte(1).putByte(1).run(MARK);
            }
        }));

        for (int round = 0; round < 3; round++) {
            out(REQUEST).leavesAs("wan", REQUEST.ttl(71));
            in(REPLY).leavesAs("lan", REPLY.ttl(143));
        }
        explained("lan", Frame.udp(CLIENT, "198.51.100.7:1")).isDropped(DropReason.TOO_MANY_ACTIONS);
    }

    @Test
    void aLayerSeesEachTunnelAndWhatIsInside() {
        List<Object> seen = new ArrayList<>();
        start(decision -> {
            Headers middle = decision.inner();
            seen.addAll(List.of(decision.tunnelType(), decision.tunnelId(), middle.tunnelType(), middle.tunnelId()));
            seen.addAll(List.of(
                    middle.inner().source(),
                    middle.inner().tunnelId(),
                    middle.inner().hasInner()));
        });

        out(REQUEST.inGtpu("192.0.2.1", "192.0.2.2", 0xffffffff).inVxlan("192.0.2.3", "192.0.2.4", 9))
                .leaves("wan");

        assertThat(seen)
                .containsExactly(TunnelType.VXLAN, 9L, TunnelType.GTPU, 0xffffffffL, Endpoint.of(CLIENT), -1L, false);
        assertThat(connections(Connection::tunnelId)).containsExactly(9L);
    }

    @Test
    void aClassifierFindsTheFirstMatchOfAnInnerGroup() {
        Classifier classes = Classifier.of(List.of(
                Match.any().dstPort(53), Match.any().dstPort(80), Match.any().dstPort(80)));
        start(decision -> decision.setUserData(classes.first(decision.inner())));

        out(REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 9));

        assertThat(connections(Connection::userData)).containsExactly(1L);
        assertThat(classes.shadowed()).extracting(Classifier.Shadowed::index).containsExactly(2);
    }

    @Test
    void userDataAndTheLastAnswerAreSeenAtARevalidation() {
        List<Object> seen = new ArrayList<>();
        start(decision -> {
            seen.addAll(List.of(decision.isRevalidation(), decision.userData(), decision.previous() == null));
            decision.setUserData(Long.MIN_VALUE);
            decision.setDestination(Endpoint.of("10.9.0.1:81"));
        });
        out(REQUEST);

        engine.port("lan").replace(decision -> {
            seen.addAll(List.of(
                    decision.isRevalidation(),
                    decision.userData(),
                    decision.previous().destination()));
            decision.setUserData(decision.userData() + 1);
        });
        out(REQUEST).leavesAs("wan", REQUEST);

        assertThat(seen).containsExactly(false, 0L, true, true, Long.MIN_VALUE, Endpoint.of("10.9.0.1:81"));
        assertThat(connections(Connection::userData)).containsExactly(Long.MIN_VALUE + 1);
    }

    @Test
    void userDataOutlastsGrowthAndIsSeenAtTheEndButNotByTheNextConnection() {
        List<Long> ended = new ArrayList<>();
        start(builder()
                .onConnectionEnd((connection, why) -> ended.add(connection.userData()))
                .port("lan", decision -> decision.setUserData(42)));
        out(REQUEST);
        engine.port("lan").replace();
        out(REQUEST);
        engine.grow(128);
        pass(1000);
        poll();
        out(REQUEST);

        assertThat(ended).containsExactly(42L);
        assertThat(connections(Connection::userData)).containsExactly(0L);
    }

    @Test
    void exceptionPacketsCarryTheUserData() {
        start(decision -> {
            decision.setUserData(decision.protocol());
            if (decision.protocol() == 17) {
                decision.punt();
                decision.setUserData(-1);
            }
        });
        out(REQUEST);
        establishAndClose(CLIENT);

        List<Long> seen = new ArrayList<>();
        engine.exceptions().poll(packet -> seen.add(packet.userData()), 10);
        assertThat(seen).containsExactly(17L, 6L, 6L, 6L, 6L);
    }

    @Test
    void aLeaseLastsAsLongAsItsConnection() {
        start(decision -> decision.translateSource(ONE_PORT));

        explained("lan", udp(1)).leavesAs("wan", Frame.udp(LEASED, SERVER));
        explained("wan", Frame.udp(SERVER, LEASED)).leavesAs("lan", Frame.udp(SERVER, client(1)));
        explained("lan", udp(2)).isDropped(DropReason.NAT_PORTS_EXHAUSTED);
        engine.port("lan").replace(decision -> decision.translateSource(ONE_PORT));
        explained("lan", udp(1)).leavesAs("wan", Frame.udp(LEASED, SERVER));
        pass(1000);
        poll();
        explained("lan", udp(2)).leavesAs("wan", Frame.udp(LEASED, SERVER));
    }

    @Test
    void aMirrorCopiesBothDirections() {
        startWithTap(decision -> decision.mirror(engine.port("tap")));

        out(REQUEST).leavesAs("wan", REQUEST);
        in(REPLY).leavesAs("lan", REPLY);

        List<Fate> copies = poll();
        assertThat(copies).hasSize(2);
        copies.get(0).leavesAs("tap", REQUEST);
        copies.get(1).leavesAs("tap", REPLY);
    }

    @Test
    void anOutboundPacketCrossesItsChosenPortsLayersAndIsAnsweredFromThere() {
        startWithTap(
                decision -> decision.forwardTo(engine.port("tap")),
                decision -> decision.operands().putByte(1).putByte(2).run(MARK));

        for (int round = 0; round < 3; round++) {
            explained("lan", REQUEST).leavesAs("tap", REQUEST.ttl(1));
            explained("tap", REPLY).leavesAs("lan", REPLY.ttl(2));
        }
        assertThat(open()).isEqualTo(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"tap", "wan"})
    void anInboundPacketCanBeSentElsewhere(String egress) {
        startWithTap(decision -> decision.forwardTo(engine.port(egress)));

        for (int round = 0; round < 3; round++) {
            explained("wan", REPLY).leavesAs(egress, REPLY);
            explained(egress, REQUEST).leavesAs("wan", REQUEST);
        }
        assertThat(open()).isEqualTo(1);
    }

    @Test
    void theChosenPortsLayersCanRefuseAtAReload() {
        startWithTap(decision -> decision.forwardTo(engine.port("tap")));
        out(REQUEST).leaves("tap");

        engine.port("tap").replace(DENY);

        explained("lan", REQUEST).isDropped(DropReason.DENIED);
        assertThat(ends).containsExactly(EndReason.REVOKED);
    }

    @Test
    void nothingGoesToARemovedPortNorToItsSuccessor() {
        startWithTap(DENY);
        Port tap = engine.port("tap");
        engine.port("lan").replace(decision -> decision.forwardTo(tap));
        out(REQUEST).leaves("tap");

        tap.remove();
        explained("lan", REQUEST).isDropped(DropReason.UNKNOWN_PORT);
        poll();
        engine.addPort(PortPolicy.named("tap").owns(Match.any().dst("10.9.0.0/16")));

        explained("lan", udp(1)).isDropped(DropReason.UNKNOWN_PORT);
        assertThat(open()).isZero();
        assertThat(engine.port("lan").connections()).isZero();
    }

    @Test
    void noPacketIsTakenForAReplyToAOneWayConnection() {
        start(DENY_IN, Decision::expectNoReplies);

        explained("lan", REQUEST).leavesAs("wan", REQUEST);
        explained("wan", REPLY).isDropped(DropReason.DENIED);
        explained("lan", REQUEST).leavesAs("wan", REQUEST);
        assertThat(engine.counters().fastPath()).isEqualTo(1);
    }

    @Test
    void oneWayConnectionsMayLeaveAlike() {
        start(decision -> {
            decision.setSource(Endpoint.of(LEASED));
            decision.expectNoReplies();
        });

        explained("lan", udp(1)).leavesAs("wan", Frame.udp(LEASED, SERVER));
        explained("lan", udp(2)).leavesAs("wan", Frame.udp(LEASED, SERVER));
    }

    @Test
    void aNamedDropIsCountedAndExplainedByItsName() {
        start(decision -> {
            decision.drop("no-session");
            decision.drop("too-late");
        });

        assertThat(worker.explain(engine.port("lan"), REQUEST.buffer(), now).toString())
                .contains("no-session");
        explained("lan", REQUEST).isDropped(DropReason.DENIED);

        assertThat(engine.counters().drops("no-session")).isEqualTo(1);
        assertThat(engine.counters().drops(DropReason.DENIED)).isEqualTo(1);
        assertThat(engine.metrics().toString()).contains("no-session").doesNotContain("too-late");
    }

    @Test
    void aNamedDropThatEndsAConnectionIsCountedToo() {
        start();
        out(REQUEST);

        engine.port("lan").replace(decision -> decision.drop("no-session"));

        explained("lan", REQUEST).isDropped(DropReason.DENIED);
        assertThat(engine.counters().drops("no-session")).isEqualTo(1);
    }

    @Test
    void aPortHas256NamesForDrops() {
        start(decision -> decision.drop("host-" + decision.srcLow()));

        IntStream.range(0, 256).forEach(host -> out(udp(host)).isDropped(DropReason.DENIED));

        out(udp(256)).isDropped(DropReason.LAYER_FAILED);
        out(udp(0)).isDropped(DropReason.DENIED);
    }

    private void startWithTap(Layer layer, Layer... tapLayers) {
        start(builder()
                .port(PortPolicy.named("lan")
                        .owns(Match.any().dst("10.0.0.0/16"))
                        .layers(layer))
                .port(PortPolicy.named("tap")
                        .owns(Match.any().dst("10.9.0.0/16"))
                        .layers(tapLayers)));
    }
}
