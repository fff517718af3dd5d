package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ClosingTest extends Rig {
    @Test
    void aClosedEngineRefusesEveryCallThatWouldTouchItsMemory() {
        start();
        out(REQUEST);
        engine.close();
        List<Runnable> calls = List.of(
                () -> out(REQUEST),
                this::poll,
                worker::nextDeadline,
                engine::newWorker,
                () -> worker.remove(1, now),
                () -> worker.next(new ConnectionCursor()));

        calls.forEach(
                call -> assertThatIllegalStateException().isThrownBy(call::run).withMessage("the engine is closed"));
        worker.close();
        assertThat(open()).isEqualTo(1);
    }

    @Test
    void closingReportsEachOpenConnectionOnceThoughEveryWorkersSlotIsTaken() {
        start(builder().maxWorkers(1).port("lan"));
        out(udp(1));
        establishAndClose(CLIENT);
        engine.close();
        engine.close();
        assertThat(ends).containsExactly(EndReason.SHUTDOWN, EndReason.SHUTDOWN);
    }

    @Test
    void aBurstInHandIsFinishedThoughALayerClosesTheEngine() {
        start(decision -> engine.close());
        Burst burst = add(add(new Burst(), "lan", udp(1)), "lan", udp(2));
        assertThat(process(burst)).extracting(Fate::port).containsExactly("wan", "wan");
    }

    @Test
    void closingUnderTrafficStopsTheWorkerWithAnError() throws InterruptedException {
        start();
        var running = new CountDownLatch(100);
        var traffic = CompletableFuture.runAsync(() -> {
            for (int i = 0; i < 10_000_000; i++, running.countDown()) {
                out(udp(i % 500));
            }
        });
        assertThat(running.await(1, TimeUnit.MINUTES)).isTrue();
        engine.close();
        assertThatThrownBy(traffic::join).hasRootCauseMessage("the engine is closed");
    }

    @Test
    void aClosedWorkerDropsWhatItHeldAndLeavesItsPlaceAndItsConnections() {
        start(builder().maxWorkers(1).port("lan", DENY_IN));
        out(REQUEST);
        send("wan", REPLY.payload(100).fragments(68).get(1));
        assertThatIllegalStateException().isThrownBy(engine::newWorker).withMessageContaining("maxWorkers");

        worker.close();
        assertThatIllegalStateException().isThrownBy(this::poll).withMessage("this worker is closed");
        worker = engine.newWorker();
        in(REPLY).leaves("lan");
        assertThat(engine.counters().drops(DropReason.WORKER_CLOSED)).isEqualTo(1);
    }

    @Test
    void aJvmWithoutTheFlagIsToldOfItInOneLine() throws IOException {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process child = new ProcessBuilder(java, "-cp", System.getProperty("java.class.path"), Embedder.class.getName())
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        assertThat(new String(child.getInputStream().readAllBytes(), StandardCharsets.UTF_8).lines())
                .hasSize(2)
                .containsOnly("Millrace needs the JVM flag --add-exports java.base/jdk.internal.misc=ALL-UNNAMED");
    }

    static final class Embedder {
        public static void main(String[] args) {
            List<Runnable> firstUses =
                    List.of(() -> Engine.builder().port("lan").build(), Burst::new);
            for (Runnable use : firstUses) {
                try {
                    use.run();
                } catch (IllegalStateException e) {
                    System.out.println(e.getMessage());
                }
            }
        }
    }
}
