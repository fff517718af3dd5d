package io.millrace.store;

import static io.millrace.store.Gateway.POOL;
import static io.millrace.store.Gateway.client;
import static io.millrace.store.StateFiles.drain;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.policy.Snat;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
@SuppressWarnings("try") // some close a store early, to see what that writes
@Tag("slow")
class HandoverTest {
    private static final Duration PATIENCE = ofSeconds(30);

    private final Gateway old = new Gateway(Gateway.nat(Snat.to(POOL), 16_384));
    private final Gateway next = new Gateway(Gateway.nat(Snat.to(POOL), 16_384));
    private final List<String> events = new CopyOnWriteArrayList<>();
    private final CountDownLatch resumed = new CountDownLatch(1);

    @TempDir
    Path state;

    @AfterEach
    void close() {
        old.close();
        next.close();
    }

    @Test
    void aSuccessorRestoresBeforeItAsksAndThenGetsTheLastChanges() throws IOException {
        String stream = old.handshake(client(1));
        old.call(client(2));
        Runnable lastPackets = () -> {
            old.remove(client(2));
            old.call(client(3));
            old.answer(stream, 1);
        };
        try (var owner = willingOwner(lastPackets);
                var successor = next.store(state)
                        .onPredecessorStopped(() -> events.add("seen"))
                        .open()) {
            owner.start();
            assertThat(successor.isOwner()).isFalse();
            assertThat(next.open()).isEqualTo(2);
            assertThat(events).isEmpty();

            successor.takeOver(PATIENCE);
            owner.handedOver().join();

            assertThat(events).containsExactly("stopped", "seen");
            assertThat(owner.isOwner()).isFalse();
            assertThat(successor.isOwner()).isTrue();
            assertThat(successor.restoration()).isEqualTo(new Restoration(2, Map.of()));
            assertThat(next.connections()).isEqualTo(old.connections());
            assertThat(next.answer(stream, 1_000_000)).isEqualTo("OUT_OF_WINDOW");
            var before = StateFiles.fingerprint(state);
            owner.close();
            assertThat(StateFiles.fingerprint(state)).isEqualTo(before);
        }
        assertThat(old.errors).isEmpty();
    }

    @Test
    void portsThatChangeHandsWhileTheSuccessorWaitsGoToTheirLastHolders() throws IOException {
        IntStream.range(0, 12_000).forEach(i -> old.call(client(i)));
        try (var owner = willingOwner(() -> {})) {
            drain(owner);
            try (var successor = next.store(state).open()) {
                old.after(ofSeconds(121)).expire();
                List<String> outside = IntStream.range(12_000, 24_000)
                        .mapToObj(i -> old.call(client(i)))
                        .toList();
                owner.poll();
                owner.start();
                successor.takeOver(PATIENCE);

                assertThat(successor.restoration()).isEqualTo(new Restoration(12_000, Map.of()));
                for (int i = 0; i < outside.size(); i++) {
                    assertThat(next.answer(outside.get(i))).isEqualTo(client(12_000 + i));
                }
            }
        }
    }

    @Test
    void anOwnerThatStopsByItselfLeavesItsLastStateToTheWaitingProcess() throws IOException {
        old.call(client(1));
        var owner = old.store(state).open();
        try (var successor = next.store(state).open()) {
            old.remove(client(1));
            old.call(client(2));
            owner.close();
            successor.takeOver(PATIENCE);

            assertThat(next.connections()).hasSize(1).isEqualTo(old.connections());
        }
    }

    @Test
    void anOwnerThatDoesNotHandOverIsLeftAlone() throws IOException {
        try (var owner = old.store(state).open();
                var successor = next.store(state).open()) {
            var before = StateFiles.fingerprint(state);

            assertThatThrownBy(() -> successor.takeOver(PATIENCE))
                    .isInstanceOf(StateException.class)
                    .hasMessage("cannot have the state in " + state
                            + ": another process owns it, and does not hand it over; stop that process first");
            successor.close();
            assertThat(owner.isOwner()).isTrue();
            assertThat(StateFiles.fingerprint(state)).isEqualTo(before);
        }
    }

    @Test
    void aStuckOwnerIsGivenUpOnAndCanBeAskedAgain() throws IOException {
        try (var owner = willingOwner(() -> {});
                var successor = next.store(state).open()) {
            assertThatThrownBy(() -> successor.takeOver(ofMillis(20)))
                    .hasMessageContaining("did not hand it over within 20 ms");
            owner.poll();
            assertThat(events).isEmpty();

            owner.start();
            successor.takeOver(PATIENCE);
            assertThat(events).containsExactly("stopped");
        }
    }

    @Test
    void theOwnerForwardsOnIfItsSuccessorFailsAndCanStillHandOverLater() throws Exception {
        String stream = old.handshake(client(1));
        try (var owner = willingOwner(() -> {});
                var failing = new Gateway(Gateway.nat(Snat.to(POOL), 8));
                var failure = failing.store(state)
                        .onPredecessorStopped(() -> {
                            throw new IllegalStateException("no ports");
                        })
                        .open();
                var successor = next.store(state).open()) {
            owner.start();
            assertThatThrownBy(() -> failure.takeOver(PATIENCE)).hasMessage("no ports");
            assertThat(resumed.await(30, TimeUnit.SECONDS)).isTrue();
            drain(owner);
            assertThat(owner.isSaving()).isTrue();
            assertThat(owner.handedOver()).isNotDone();
            assertThat(old.errors).singleElement().asString().contains("did not take it; this process forwards on");

            old.answer(stream, 1);
            old.call(client(2));
            successor.takeOver(PATIENCE);
            assertThat(events).containsExactly("stopped", "resumed", "stopped");
            assertThat(next.connections()).hasSize(2).isEqualTo(old.connections());
        }
    }

    @Test
    void anOwnerThatCannotStopKeepsTheState() throws Exception {
        try (var owner = willingOwner(() -> {
                    throw new IllegalStateException("a worker is stuck");
                });
                var successor = next.store(state).open()) {
            owner.start();

            assertThatThrownBy(() -> successor.takeOver(ofMillis(500))).isInstanceOf(StateException.class);
            assertThat(resumed.await(30, TimeUnit.SECONDS)).isTrue();
            drain(owner);
            assertThat(owner.isOwner()).isTrue();
            assertThat(old.errors).singleElement().asString().contains("a worker is stuck");
        }
    }

    private ConnectionStore willingOwner(Runnable lastPackets) throws StateException {
        Runnable stop = () -> {
            lastPackets.run();
            events.add("stopped");
        };
        Runnable resume = () -> {
            events.add("resumed");
            resumed.countDown();
        };
        return old.store(state).onHandover(stop, resume).open();
    }

    @Test
    void anOwnerThatRunsOutOfHeapAsItHandsOverForwardsAndSavesAgain() throws Exception {
        var starved = new AtomicBoolean();
        try (var store = old.store(state)
                .epochClock(() -> {
                    if (starved.getAndSet(false)) {
                        throw new OutOfMemoryError("Java heap space");
                    }
                    return old.now;
                })
                .onHandover(() -> starved.set(true), resumed::countDown)
                .open()) {
            starved.set(true);
            store.poll();
            assertThat(store.isSaving()).isFalse();
            store.start();
            while (!store.isSaving()) {
                Thread.sleep(5);
            }

            try (var successor = next.store(state).open()) {
                assertThatThrownBy(() -> successor.takeOver(ofSeconds(1))).isInstanceOf(StateException.class);
            }
            resumed.await();
            while (!store.isSaving()) {
                Thread.sleep(5);
            }
            assertThat(old.errors).hasSize(2).allMatch(line -> line.contains("Out of memory (Java heap space)"));
        }
    }
}
