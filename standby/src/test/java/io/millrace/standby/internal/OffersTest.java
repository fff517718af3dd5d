package io.millrace.standby.internal;

import static io.millrace.standby.Gateway.SERVER;
import static io.millrace.standby.Gateway.SNAT;
import static io.millrace.standby.Gateway.client;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.standby.ConnectionSync.Role;
import io.millrace.standby.Gateway;
import io.millrace.testkit.Frame;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of the connections of a side that meets a peer with others. */
class OffersTest {
    @AutoClose
    private Pair pair = Pair.running(Gateway::nat);

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whatTheWinnerHasEndedStaysEnded(boolean upgraded) {
        pair.a.gateway.handshake(client(1));
        pair.a.gateway.handshake(client(2));
        pair.run(50).cut(true).run(100);
        pair.a.gateway.send("lan", Frame.tcp(client(1), SERVER).seq(1).ack(1).payload(1));
        pair.a.agent.demote();
        promoteB();
        pair.b.gateway.remove(client(1));
        pair.b.gateway.remove(client(2));
        if (upgraded) {
            pair.b.startAgent(pair.b.agent.view().role());
        }

        pair.run(3000).cut(false).settle();

        assertThat(pair.b.connections()).isEmpty();
        assertThat(pair.a.connections()).isEmpty();
    }

    @Test
    void aSharedConnectionThatWentOnAtTheLoserIsBroughtUpToDateOrBackIfItIsInUse() {
        pair.a.gateway.handshake(client(1));
        String outside = pair.a.gateway.call(client(2));
        pair.run(50).cut(true);
        promoteB();
        pair.a.gateway.reset(client(1));
        pair.b.gateway.remove(client(2));
        pair.run(3000).a.gateway.call(client(2));

        pair.cut(false).settle();

        assertThat(pair.b.connections()).hasSize(2).anyMatch(line -> line.contains("RESET"));
        assertThat(pair.b.gateway.answer(outside)).isEqualTo(client(2));
    }

    @Test
    void aBlockThatBothGaveOutStaysWithTheWinnersHostAlone() {
        pair.close();
        pair = Pair.running(() -> Gateway.with(SNAT.ports(1024, 1087).block(64)));
        pair.cut(true);
        promoteB();
        pair.b.gateway.call(client(2));
        for (int port = 1; port < 10; port++) {
            pair.a.gateway.call("10.0.0.1:" + port);
        }

        pair.cut(false).settle();

        assertThat(pair.b.gateway.each(c -> c.client().toString())).containsExactly(client(2));
    }

    @Test
    void storedConnectionsJoinAPeerThatBeganEmpty() {
        String outside = pair.a.gateway.handshake(client(1));
        pair.a.frozen = true;
        pair.run(3000).b.start();
        promoteB();
        pair.a.frozen = false;

        pair.a.startAgent(Role.STANDBY);

        assertThat(pair.settle().b.connections()).singleElement().asString().contains(outside);
    }

    @Test
    void aStandbysCopyJoinsAPeerThatRestartedAndForwardedWithoutHearingIt() {
        String outside = pair.a.gateway.handshake(client(1));
        pair.run(50).cut(true).a.start().agent.promote();
        pair.until(() -> pair.a.forwarding).run(3000);
        assertThat(pair.a.log)
                .containsOnlyOnce("the peer has not answered; if it is running, check both addresses and the link");

        assertThat(pair.cut(false).settle().a.connections())
                .singleElement()
                .asString()
                .contains(outside);
    }

    @Test
    void aCopyIsKeptForADayWithoutThePeerAndNoLonger() {
        pair.a.gateway.call(client(1));
        pair.run(50).a.kill();

        assertThat(pair.run(3000).skip(86_000).b.connections()).hasSize(1);
        assertThat(pair.skip(1000).b.connections()).isEmpty();
    }

    private void promoteB() {
        pair.b.agent.promote();
        pair.until(() -> pair.b.forwarding);
    }
}
