package io.millrace.standby.internal;

import static io.millrace.standby.Gateway.client;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.standby.ConnectionSync.Peer;
import io.millrace.standby.Gateway;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which side forwards, and with whose connections. */
class ElectionTest {
    @AutoClose
    private final Pair pair = Pair.running(Gateway::nat);

    private final Pair.Side a = pair.a;
    private final Pair.Side b = pair.b;

    @ParameterizedTest
    @ValueSource(longs = {0, -3_600_000_000L, 3_600_000_000L})
    void aSwitchLosesNoConnectionAndNeverHasBothForwardingWhateverTheDates(long dateError) {
        b.dateErrorMicros = dateError;
        int clients = 0;
        for (Pair.Side next : List.of(b, a, b)) {
            Pair.Side last = next == a ? b : a;
            next.agent.promote();
            for (; last.forwarding; pair.run(1)) {
                last.gateway.call(client(clients++));
            }
            pair.until(() -> next.forwarding);
            assertThat(next.connections()).hasSize(clients);
            pair.settle();
        }

        assertThat(pair.bothHaveForwarded).isFalse();
        assertThat(a.agent.view().peer()).isEqualTo(Peer.ACTIVE);
        assertThat(a.metric("sync_faults") + b.metric("sync_faults")).isZero();
    }

    @Test
    void aSideThatReturnsEmptyAndIsPromotedAtOnceTakesOverOnlyWithEverything() {
        a.kill();
        b.agent.promote();
        pair.until(() -> b.forwarding);
        IntStream.range(0, 2000).forEach(i -> b.gateway.call(client(i)));
        List<String> all = b.connections();

        a.start().agent.promote();
        assertThat(a.agent.view().ready()).isFalse();
        pair.until(() -> a.forwarding);

        assertThat(a.connections()).isEqualTo(all);
        assertThat(pair.bothHaveForwarded).isFalse();
    }

    @Test
    void aSideThatRestartsGetsItsConnectionsBackFromAStandbyThatWasNeverPromoted() {
        String outside = a.gateway.call(client(1));
        pair.run(20);

        a.start().agent.promote();
        pair.until(() -> a.forwarding);

        assertThat(a.gateway.answer(outside)).isEqualTo(client(1));
    }

    @Test
    void twoStandbysForwardNothingAndKeepTheConnectionsForTheNextPromotion() {
        String outside = a.gateway.call(client(1));
        a.agent.demote();
        assertThat(a.forwarding).isFalse();
        pair.run(3000).skip(600);
        assertThat(a.forwarding || b.forwarding).isFalse();

        b.agent.promote();
        pair.until(() -> b.forwarding);

        assertThat(b.gateway.answer(outside)).isEqualTo(client(1));
    }

    @Test
    void aStandbyIsNotPromotedByItsPeersDeath() {
        a.kill();
        pair.run(5000);

        assertThat(b.forwarding).isFalse();
        assertThat(b.agent.view().peer()).isEqualTo(Peer.ABSENT);
        assertThat(b.agent.view().ready()).isTrue();
    }

    @Test
    void afterBothHaveForwardedTheLaterPromotionKeepsAContestedPortAndTheRestIsMerged() {
        String shared = a.gateway.handshake(client(1));
        pair.run(20).cut(true).run(3000);
        b.agent.promote();
        pair.until(() -> b.forwarding);
        String contested = a.gateway.call(client(2));
        assertThat(b.gateway.call(client(3))).isEqualTo(contested);
        String uncontested = a.gateway.call("10.0.9.9:5555");
        b.gateway.reset(client(1));

        pair.cut(false).settle();

        assertThat(List.of(a.forwarding, b.forwarding)).containsExactly(false, true);
        assertThat(a.connections()).hasSize(3).isEqualTo(b.connections());
        assertThat(b.connections()).anyMatch(line -> line.contains(shared) && line.contains("RESET"));
        assertThat(b.gateway.answer(contested)).isEqualTo(client(3));
        assertThat(b.gateway.answer(uncontested)).isEqualTo("10.0.9.9:5555");
        assertThat(b.announcements).isPositive();
    }

    @Test
    void aSideThatWasDemotedBeforeTheyMeetHandsItsConnectionsToTheOneThatStillForwards() {
        pair.cut(true).run(3000);
        b.agent.promote();
        pair.until(() -> b.forwarding);
        String onB = b.gateway.call("10.0.0.2:2222");
        b.agent.demote();
        String onA = a.gateway.call("10.0.0.1:1111");
        int announcements = a.announcements;

        pair.cut(false).settle();

        assertThat(a.forwarding).isTrue();
        assertThat(a.gateway.answer(onA)).isEqualTo("10.0.0.1:1111");
        assertThat(a.gateway.answer(onB)).isEqualTo("10.0.0.2:2222");
        assertThat(a.announcements).isGreaterThan(announcements);
    }

    @Test
    void aSideThatGaveWayForwardsAgainWhenThePeerIsDemotedOrDiesUnlessItWasDemotedItself() {
        b.agent.promote();
        pair.settle();
        String outside = b.gateway.call(client(1));
        b.agent.demote();
        pair.until(() -> a.forwarding);
        assertThat(a.gateway.answer(outside)).isEqualTo(client(1));

        b.agent.promote();
        pair.settle().until(() -> b.forwarding).b.kill();
        pair.until(() -> a.forwarding);

        b.start().agent.promote();
        pair.settle().until(() -> b.forwarding).a.agent.demote();
        b.kill();
        assertThat(pair.run(5000).a.forwarding).isFalse();
        assertThat(pair.bothHaveForwarded).isFalse();
    }

    @Test
    void theOldSideKeepsItsOwnConnectionsUntilItHasPreparedAndThePeerDoesNotWaitForThat() {
        a.gateway.call(client(1));
        a.preparation = new CompletableFuture<>();
        b.agent.promote();
        pair.until(() -> b.forwarding).b.gateway.remove(client(1));

        assertThat(pair.run(5000).a.connections()).hasSize(1);
        assertThat(b.agent.view().peer()).isEqualTo(Peer.STANDBY);
        a.preparation.complete(null);
        assertThat(pair.settle().a.connections()).isEmpty();
    }

    @Test
    void anUpgradedProcessForwardsAtOnceAndKeepsItsPlaceInTheOrder() {
        b.agent.promote();
        pair.settle();
        b.gateway.call(client(1));

        b.startAgent(b.agent.view().role());

        assertThat(b.forwarding).isTrue();
        assertThat(pair.run(500).settle().a.connections()).hasSize(1);
        assertThat(pair.bothHaveForwarded).isFalse();
    }

    @Test
    void aPauseOfBothProcessesIsNotTakenForThePeersDeath() {
        pair.skip(30).run(50);

        assertThat(a.metric("sync_copies")).isOne();
        assertThat(a.agent.view().whole()).isTrue();
    }
}
