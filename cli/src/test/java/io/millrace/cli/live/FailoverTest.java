package io.millrace.cli.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.live.GatewayPair.Machine;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A transfer, and connections that come and go, through a pair of gateways. */
@Live(tools = {"curl", "keepalived", "nft", "ping"})
@Tag("slow")
class FailoverTest {
    /** The age from which a connection is promised to outlive its gateway. */
    private static final int PROMISED_MILLIS = 100;

    @AutoClose
    private final GatewayPair pair = new GatewayPair();

    private final Machine first = pair.first;
    private final Machine second = pair.second;
    private Transfer transfer;
    private Child listener;
    private Child callers;
    private int rolls;

    FailoverTest() throws IOException {}

    @ParameterizedTest
    @ValueSource(ints = {0, 5})
    void connectionsOutliveAKillAndTheKilledSideReturnsAndTakesOverAgain(int lossPercent) throws IOException {
        if (lossPercent > 0) {
            List.of(first, second).forEach(machine -> machine.lose("eth2", lossPercent));
        }
        startWithKeepalived();

        killFirstAndBringItBack(false);

        transfer.finishWithTheRightDigest();
        if (lossPercent > 0) {
            assertThat(second.host.run("nft list ruleset")).containsPattern("packets [1-9]\\d+");
        }
    }

    @Test
    void afterAPartitionInWhichBothForwardedThePairIsWholeAgain() throws IOException {
        startWithKeepalived();

        long cutAt = System.currentTimeMillis();
        partition(100);
        second.await("sync_active", 1);
        assertThat(first.metric("sync_active")).isOne();
        churn();
        partition(0);
        awaitFirstActiveAndSecondInStep();
        requireAllToAnswer(cutAt - PROMISED_MILLIS);
        killFirstAndBringItBack(true);

        transfer.finishWithTheRightDigest();
    }

    @Test
    void byHandAStandbyIsSilentASwitchLosesNothingAndAnUpgradeKeepsEachRole() throws IOException {
        first.run("--standby");
        second.run("--standby");
        assertThat(first.process.out()).contains(", standby, pid");
        assertThat(pair.client.host().start("ping -n -c 1 -W 1 10.0.0.1").exitStatus())
                .isNotZero();
        assertThat(pair.client.host().run("ip neighbour show 10.0.0.1")).doesNotContain("lladdr");
        pair.client.host().ip("neighbour flush all");

        assertThat(second.start("promote").succeed()).isEqualTo("active\n");
        startTraffic();
        for (Machine machine : List.of(first, second)) {
            Child old = machine.process;
            machine.run("--standby");
            old.succeed();
            assertThat(machine.process.out()).contains(machine == second ? ", active, pid" : ", standby, pid");
            first.await("sync_in_step", 1);
            transfer.advance();
        }
        assertThat(first.start("stat").succeed()).containsPattern("standby +active +in step, lag \\d+ ms");
        assertThat(first.metric("packets_sent_total{port=\"wan\"}")).isZero();

        first.start("promote").succeed();
        assertThat(second.start("demote").succeed()).isEqualTo("standby\n");
        churn();
        second.process.signal("TERM").succeed();
        second.run(); // without --standby it takes over, but not before it has everything
        requireAllToAnswer(System.currentTimeMillis());

        assertThat(first.metric("sync_active")).isZero();
        transfer.finishWithTheRightDigest();
    }

    private void startWithKeepalived() throws IOException {
        for (Machine machine : List.of(first, second)) {
            machine.run("--standby").startKeepalived();
        }
        awaitFirstActiveAndSecondInStep();
        startTraffic();
    }

    private void startTraffic() {
        listener = pair.internet.server().startJava(Callers.class, List.of(), "serve", pair.lab.path(""));
        listener.await("listening");
        callers = pair.client.host().startJava(Callers.class, List.of(), "call", Internet.SERVER_V4);
        transfer = new Transfer(pair.client, pair.server);
        churn();
    }

    private void killFirstAndBringItBack(boolean unheard) {
        churn();
        long killedAt = System.currentTimeMillis();
        first.process.signal("KILL");
        second.await("sync_active", 1);
        requireAllToAnswer(killedAt - PROMISED_MILLIS);

        churn();
        if (unheard) {
            first.lose("eth2", 100);
        }
        first.run("--standby");
        if (unheard) { // it must not take over with an empty table, in the time that keepalived would need
            first.await("sync_ready", 1);
            churn();
            churn();
            assertThat(first.metric("sync_promoted")).isZero();
            first.lose("eth2", 0);
        }
        awaitFirstActiveAndSecondInStep();
        second.process.signal("STOP"); // so that only the first can be forwarding
        requireAllToAnswer(System.currentTimeMillis());
        second.process.signal("CONT");
    }

    private void awaitFirstActiveAndSecondInStep() {
        first.await("sync_active", 1);
        second.await("sync_promoted", 0).await("sync_in_step", 1);
        first.await("sync_active", 1);
    }

    private void partition(int percent) {
        for (Machine machine : List.of(first, second)) {
            List.of("eth2", "eth3").forEach(device -> machine.lose(device, percent));
        }
    }

    /** Waits for at least a hundred more connections, and more of the transfer. */
    private void churn() {
        long goal = callers.out().lines().count() + 2;
        Patience.until(() -> callers.out().lines().count() >= goal, () -> "more connections from " + callers);
        transfer.advance();
    }

    /** The server speaks first on every silent connection that it has had since before a time. */
    private void requireAllToAnswer(long beforeMillis) {
        pair.lab.write("roll-" + ++rolls, Long.toString(beforeMillis));
        Matcher result =
                Pattern.compile("roll " + rolls + ": (\\d+) of (\\d+)\\.").matcher("");
        Patience.until(() -> result.reset(listener.out()).find(), listener::toString);
        assertThat(result.group(1))
                .as("%s%s%s", listener, first.process, second.process)
                .isEqualTo(result.group(2));
        assertThat(Integer.parseInt(result.group(2))).isGreaterThan(30);
        transfer.advance();
    }
}
