package io.millrace.standby.internal;

import static io.millrace.standby.Gateway.SERVER;
import static io.millrace.standby.Gateway.SNAT;
import static io.millrace.standby.Gateway.client;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Connection;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Layer;
import io.millrace.engine.PortBlock;
import io.millrace.policy.Acl;
import io.millrace.policy.Balancer;
import io.millrace.policy.Snat;
import io.millrace.standby.Gateway;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What the standby has. */
class CopyTest {
    @AutoClose
    private Pair pair;

    @Test
    void aStandbyThatJoinsGetsEverythingUnderTrafficAndThenTheChanges() {
        pair = new Pair(Gateway::nat);
        pair.a.start().agent.promote();
        pair.until(() -> pair.a.forwarding);
        IntStream.range(0, 1500).forEach(i -> pair.a.gateway.handshake(client(i)));

        pair.b.start();
        for (int i = 0; i < 100; i++) {
            pair.run(1);
            pair.a.gateway.call(client(2000 + i));
            pair.a.gateway.reset(client(i));
            pair.a.gateway.remove(client(1499 - i));
        }
        pair.settle();

        assertThat(pair.b.connections()).hasSize(1500).isEqualTo(pair.a.connections());
        assertThat(pair.b.metric("sync_copies")).isOne();
        assertThat(pair.b.metric("sync_faults")).isZero();
    }

    @Test
    void aServerMaySpeakFirstAfterACrashThoughItsWindowHasMoved() {
        pair = Pair.running(Gateway::nat);
        pair.a.gateway.call(client(1));
        String datagrams = pair.a.gateway.call(client(2));
        String stream = pair.a.gateway.handshake(client(3));
        pair.run(20);

        failOver();

        assertThat(pair.b.gateway.answer(datagrams)).isEqualTo(client(2));
        assertThat(pair.b.gateway.deliver(
                        Frame.tcp(SERVER, stream).seq(1L << 30).ack(1).payload(1)))
                .isEqualTo(client(3));
        assertThat(pair.b.gateway.call(client(4))).isNotIn(datagrams, "203.0.113.1:40000");
    }

    @Test
    void aBusyConnectionCostsNoRecordAndNeverExpiresOnTheStandby() {
        pair = Pair.running(Gateway::nat);
        String outside = pair.a.gateway.call(client(1));
        pair.a.gateway.call(client(2));
        pair.run(20).a.wire.sent.clear();
        for (int minute = 0; minute < 60; minute++) {
            pair.skip(60).run(20);
            pair.a.gateway.call(client(1));
            pair.a.gateway.expire();
            pair.b.gateway.expire();
        }
        int status = pair.a.wire.sent.get(0).length;
        assertThat(pair.a.wire.sent).filteredOn(frame -> frame.length != status).hasSize(1); // the idle one's end
        assertThat(pair.b.connections()).hasSize(1);

        failOver();
        pair.skip(100).b.gateway.expire();
        assertThat(pair.b.gateway.answer(outside)).isEqualTo(client(1));
        pair.skip(121).b.gateway.expire();
        assertThat(pair.b.connections()).isEmpty();
    }

    @Test
    void aConnectionKeepsItsBackendAndItsLatestUserData() {
        var data = new AtomicLong(7);
        Layer mark =
                decision -> decision.setUserData(decision.userData() > data.get() ? decision.userData() : data.get());
        Layer farm = Balancer.udp("203.0.113.2:53", "10.3.0.1:53", "10.3.0.2:53", "10.3.0.3:53");
        pair = Pair.running(() -> Gateway.with(mark, farm));
        List<Frame> queries = IntStream.range(1, 30)
                .mapToObj(i -> Frame.udp("198.51.100." + i + ":5000", "203.0.113.2:53"))
                .toList();
        List<String> backends = queries.stream().map(pair.a.gateway::deliver).toList();
        pair.run(20);
        data.set(9);
        pair.a.gateway.engine.port("lan").replace(mark, farm, decision -> {});
        queries.forEach(pair.a.gateway::deliver);
        data.set(0);
        pair.run(20);

        failOver();

        assertThat(pair.b.gateway.each(Connection::userData)).hasSize(29).containsOnly(9L);
        assertThat(queries.stream().map(pair.b.gateway::deliver)).isEqualTo(backends);
    }

    @Test
    void aConfirmedConnectionDoesNotGiveWayToAFloodAfterAFailover() {
        pair = Pair.running(() -> Gateway.nat().maxConnections(16));
        String outside = pair.a.gateway.call(client(1));
        pair.run(20).a.gateway.answer(outside);
        pair.a.gateway.call(client(1));
        pair.run(20);

        failOver();
        IntStream.range(2, 200).forEach(i -> pair.run(10).b.gateway.call(client(i)));

        assertThat(pair.b.gateway.answer(outside)).isEqualTo(client(1));
    }

    @Test
    void aPortAndABlockThatChangeHandsBetweenTwoRecordsReachTheirNewOwner() {
        List<PortBlock> blocks = new ArrayList<>();
        Snat oneBlock = SNAT.ports(1024, 1087).block(64);
        pair = new Pair(() -> Gateway.with(oneBlock));
        pair.b.policy = () -> Gateway.with(oneBlock).onPortBlock(blocks::add);
        pair.a.start().agent.promote();
        pair.b.start();
        pair.settle();
        for (int host = 1; host < 40; host++) {
            pair.a.gateway.remove(client(host - 1));
            pair.skip(121); // the ports have rested
            assertThat(pair.a.gateway.handshake(client(host))).isNotNull();
            pair.run(50);
            assertThat(pair.b.connections()).isEqualTo(pair.a.connections());
        }

        failOver();

        assertThat(blocks.get(blocks.size() - 1).toString()).contains("10.0.0.39");
        assertThat(pair.b.gateway.handshake(client(99)))
                .as("the only block is taken")
                .isNull();
    }

    @Test
    void aFullTableStaysInStepThoughEndsComeLast() {
        pair = Pair.running(() -> Gateway.nat().maxConnections(64));
        for (int i = 0; i < 1000; i++) {
            pair.a.gateway.remove(client(i - 64));
            pair.a.gateway.handshake(client(i));
            pair.run(i % 3);
        }
        pair.settle();

        assertThat(pair.b.connections()).hasSize(64).isEqualTo(pair.a.connections());
        assertThat(pair.b.metric("sync_left_out")).isZero();
        assertThat(pair.b.log).allMatch(line -> line.startsWith("the peer is"));
    }

    @Test
    void eitherTableMayGrowAndTheStandbysFollowsThePeers() {
        pair = Pair.running(() -> Gateway.nat().maxConnections(64));
        IntStream.range(0, 50).forEach(i -> pair.a.gateway.handshake(client(i)));
        pair.settle().b.gateway.engine.grow(100);
        pair.a.gateway.remove(client(0));
        pair.settle().a.gateway.engine.grow(1000);
        assertThat(pair.settle().b.gateway.engine.maxConnections()).isEqualTo(100);
        assertThat(pair.b.connections()).hasSize(49).isEqualTo(pair.a.connections());

        IntStream.range(50, 500).forEach(i -> pair.a.gateway.handshake(client(i)));

        assertThat(pair.settle().b.connections()).hasSize(499).isEqualTo(pair.a.connections());
        assertThat(pair.b.log).contains("the table has grown from 100 connections to the peer's 1000");
    }

    @Test
    void whatAnotherPolicyLeavesOutIsCountedAndComesOnceThePoliciesAgree() {
        pair = Pair.running(Gateway::nat);
        pair.b.gateway.engine.port("lan").replace(Acl.denyIn(), Snat.to("203.0.113.9"));
        pair.a.gateway.call(client(1));
        pair.a.gateway.call(client(2));
        pair.settle();
        assertThat(pair.b.connections()).isEmpty();
        assertThat(pair.b.metric("sync_left_out")).isEqualTo(2);
        assertThat(pair.b.log).filteredOn(line -> line.contains("(denied)")).hasSize(1);

        pair.b.gateway.engine.port("lan").replace(Acl.denyIn(), SNAT);

        assertThat(pair.settle().b.connections()).hasSize(2).isEqualTo(pair.a.connections());
        assertThat(pair.b.metric("sync_left_out")).isZero();
    }

    @Test
    void aStandbyThatReturnsKeepsItsOldCopyUntilTheNewOneIsWhole() {
        pair = Pair.running(Gateway::nat);
        IntStream.range(0, 2000).forEach(i -> pair.a.gateway.call(client(i)));
        pair.settle().cut(true).run(3000);
        pair.a.gateway.remove(client(5));
        pair.cut(false);

        pair.until(() -> {
            assertThat(pair.b.gateway.engine.counters().connectionsOpen()).isBetween(1999, 2000);
            return pair.b.agent.view().whole();
        });

        assertThat(pair.b.connections()).hasSize(1999).isEqualTo(pair.a.connections());
    }

    @Test
    void aSlowStandbyShowsAsLagQueuesNothingAndCatchesUp() {
        pair = Pair.running(Gateway::nat);
        assertThat(pair.a.metric("sync_lag_microseconds")).isBetween(1L, 30_000L);
        pair.b.frozen = true;
        for (int i = 0; i < 1500; i++) {
            pair.run(1).a.gateway.call(client(i));
        }
        assertThat(pair.a.metric("sync_lag_microseconds")).isGreaterThan(1_400_000);
        assertThat(pair.b.wire.arrived).hasSizeLessThanOrEqualTo(64);

        pair.b.frozen = false;

        assertThat(pair.settle().b.connections()).hasSize(1500).isEqualTo(pair.a.connections());
        assertThat(pair.a.metric("sync_copies")).isOne();
        assertThat(pair.b.metric("sync_lag_microseconds")).isBetween(1L, 40_000L);
    }

    @Test
    void aConnectionThatAReloadMovesIsReplacedOnTheStandby() {
        Layer[] moved = {decision -> decision.setSource(Endpoint.of("192.0.2.1:1"))};
        pair = Pair.running(Gateway::with);
        pair.a.gateway.call(client(1));
        pair.run(20).a.gateway.engine.port("lan").replace(moved);
        pair.b.gateway.engine.port("lan").replace(moved);
        pair.a.gateway.call(client(1));

        assertThat(pair.settle().b.connections()).singleElement().asString().contains("192.0.2.1:1");
    }

    private void failOver() {
        pair.a.kill();
        pair.b.agent.promote();
        pair.until(() -> pair.b.forwarding);
    }
}
