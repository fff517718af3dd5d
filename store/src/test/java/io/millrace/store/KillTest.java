package io.millrace.store;

import static io.millrace.store.Gateway.POOL;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Address;
import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Endpoint;
import io.millrace.store.Restoration.Reason;
import io.millrace.tcp.TcpState;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/**
 * Kills real processes under churn. On Linux they all share the clock of {@link System#nanoTime}. The bound on a lost
 * connection's age holds only if the cores are otherwise idle.
 */
@Tag("slow")
@EnabledOnOs(OS.LINUX)
@Timeout(value = 20, unit = TimeUnit.MINUTES)
class KillTest {
    private static final int KILLS = 20;
    private static final Duration BOUND = Duration.ofMillis(Long.getLong("kill.boundMillis", 100));
    private static final int KILLED_BY_SIGKILL = 128 + 9;

    private final SplittableRandom random = new SplittableRandom();
    private Path state;
    private GroundTruth truth;
    private Process child;

    @TempDir
    Path folder;

    @BeforeEach
    void prepare() throws IOException {
        state = folder.resolve("state");
        truth = new GroundTruth(folder.resolve("ground-truth"));
    }

    @AfterEach
    void endChild() throws InterruptedException {
        child.destroyForcibly().waitFor();
    }

    @Test
    void twentyKillsLoseOnlyTheYoungestConnectionsAndACleanStopLosesNone() throws Exception {
        List<Duration> oldestLost = new ArrayList<>();
        for (int kill = 1; kill <= KILLS; kill++) {
            long startUpMillis = startChurning();
            // Some children live long enough to fill segments, and to reuse every port of the pool.
            awaitConnections(kill % 5 == 0 ? random.nextInt(40_000, 120_000) : random.nextInt(10_000));
            oldestLost.add(checkResumption(kill()));
            // Kill one more child while it restores or begins to write.
            if (kill % 5 == 0) {
                start();
                Thread.sleep(random.nextLong(startUpMillis / 2, startUpMillis));
                oldestLost.add(checkResumption(kill()));
            }
        }
        startChurning();
        child.getOutputStream().write('\n');
        child.getOutputStream().flush();

        assertThat(child.waitFor()).isZero();
        assertThat(checkResumption(System.nanoTime())).isZero();
        System.out.printf(
                "%d connections; the oldest that a kill lost was %d ms old%n",
                truth.count(), Collections.max(oldestLost).toMillis());
        assertThat(oldestLost).allMatch(age -> age.compareTo(BOUND) < 0, "within the bound");
    }

    @Test
    void aTakeoverUnderChurnLosesNone() throws Exception {
        startChurning();
        awaitConnections(2 * Churner.PORTS);
        var stoppedAt = new AtomicLong();
        try (var next = new Gateway(Churner.engine());
                var store = ConnectionStore.builder(next.engine, state)
                        .onPredecessorStopped(() -> stoppedAt.set(System.nanoTime()))
                        .open()) {
            awaitConnections(Churner.PORTS);
            assertThat(store.isOwner()).isFalse();
            store.takeOver(Duration.ofSeconds(30));
            System.out.printf(
                    "the gap was %d ms%n", TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - stoppedAt.get()));

            assertThat(child.waitFor()).isZero();
            assertThat(check(next, store.restoration(), System.nanoTime())).isZero();
        }
    }

    @Test
    void aWaitingProcessTakesOverFromOneThatIsKilled() throws Exception {
        startChurning();
        try (var next = new Gateway(Churner.engine());
                var store = ConnectionStore.builder(next.engine, state).open()) {
            awaitConnections(Churner.PORTS);
            assertThat(store.isOwner()).isFalse();
            long killedAt = kill();
            store.takeOver(Duration.ZERO);

            assertThat(check(next, store.restoration(), killedAt)).isLessThan(BOUND);
        }
    }

    private void start() throws IOException {
        child = ChildJvm.start(ChildJvm.flags(), Churner.class, state, folder.resolve("ground-truth"));
    }

    private long startChurning() throws IOException {
        long began = System.nanoTime();
        start();
        String firstLine = child.inputReader().readLine();
        assertThat(firstLine)
                .as(() -> "the first line of this output:\n" + firstLine + "\n" + remainingOutput())
                .isEqualTo("churning");
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began);
    }

    /** Gives the child time to finish its message, then kills it so that its output ends. */
    private String remainingOutput() {
        child.onExit().completeOnTimeout(child, 5, TimeUnit.SECONDS).join();
        child.toHandle().destroyForcibly(); // Process.destroyForcibly would also close the output
        return child.inputReader().lines().collect(Collectors.joining("\n"));
    }

    /** Waits for a number of connections, not for a time, so that a slow machine tests as much as a fast one. */
    private void awaitConnections(int count) throws InterruptedException {
        int goal = truth.count() + count;
        while (truth.count() < goal) {
            assertThat(child.isAlive()).as("the child is alive").isTrue();
            Thread.sleep(1);
        }
    }

    private long kill() throws InterruptedException {
        long time = System.nanoTime();
        assertThat(child.destroyForcibly().waitFor()).isEqualTo(KILLED_BY_SIGKILL);
        return time;
    }

    private Duration checkResumption(long stoppedAt) throws IOException {
        try (var next = new Gateway(Churner.engine())) {
            return check(next, ConnectionStore.builder(next.engine, state).load(), stoppedAt);
        }
    }

    /** Returns the age of the oldest live connection that did not resume, and marks all such connections as ended. */
    private Duration check(Gateway next, Restoration restoration, long stoppedAt) {
        assertThat(restoration.refused()).doesNotContainKeys(Reason.MALFORMED, Reason.DENIED, Reason.NO_ROOM);
        next.now = System.nanoTime();
        Map<Integer, Integer> holders = new HashMap<>();
        Set<Integer> established = readWholeConnections(next, holders);
        var packets = new Packets(next);
        Address pool = Address.of(POOL);
        long oldestLost = 0;
        for (int id : truth.live()) {
            if (established.contains(id)) {
                var outside = new Endpoint(pool, truth.port(id));
                assertThat(packets.send("wan", Packets.ACK, GroundTruth.server(id), outside))
                        .extracting(Packets.Ends::destination)
                        .isEqualTo(GroundTruth.client(id));
            } else {
                oldestLost = Math.max(oldestLost, Math.max(1, stoppedAt - truth.establishedAt(id)));
                truth.ending(id);
            }
        }
        assertNewcomersGetOnlyOtherPorts(packets, holders.keySet());
        return Duration.ofNanos(oldestLost);
    }

    private Set<Integer> readWholeConnections(Gateway next, Map<Integer, Integer> holders) {
        Set<Integer> established = new HashSet<>();
        var cursor = new ConnectionCursor();
        for (Connection each = next.worker.next(cursor); each != null; each = next.worker.next(cursor)) {
            int id = (int) each.client().address().low() & 0xff_ffff;
            int port = each.translatedClient().port();
            assertThat(id).isLessThan(truth.count());
            assertThat(each.client()).isEqualTo(GroundTruth.client(id));
            assertThat(each.server()).isEqualTo(GroundTruth.server(id));
            assertThat(truth.port(id)).as("the port of %s", each.client()).isIn(port, 0);
            // Reset connections may expire during the check, so their ports are not counted.
            if (each.tcpState() != TcpState.RESET) {
                assertThat(holders.put(port, id))
                        .as("a second holder of port %d", port)
                        .isNull();
            }
            if (each.tcpState() == TcpState.ESTABLISHED) {
                established.add(id);
            }
        }
        return established;
    }

    /** Opens enough new connections to ask for every port of the pool. */
    private static void assertNewcomersGetOnlyOtherPorts(Packets packets, Set<Integer> resumedPorts) {
        Address newcomer = Address.of("172.16.0.1");
        Set<Integer> given = new HashSet<>();
        for (int port = 2000; port < 2000 + Churner.PORTS; port++) {
            Packets.Ends syn = packets.send("lan", Packets.SYN, new Endpoint(newcomer, port), GroundTruth.server(0));
            if (syn != null) {
                given.add(syn.source().port());
            }
        }
        assertThat(given).isNotEmpty().noneMatch(resumedPorts::contains);
    }
}
