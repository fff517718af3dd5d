package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import io.millrace.vm.Machine;
import io.millrace.vm.Program;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class MisuseTest extends Rig {
    @Test
    void aDecisionThatIsKeptRefusesEveryUse() {
        List<Decision> kept = new ArrayList<>();
        start(kept::add);
        out(REQUEST).leaves("wan");

        Decision late = kept.get(0);
        List<Runnable> uses = List.of(
                late::drop,
                late::reject,
                late::punt,
                late::source,
                late::port,
                late::hasIp,
                () -> late.setSource(Address.of("192.0.2.1")),
                () -> late.run(Program.EMPTY, Program.EMPTY));
        uses.forEach(
                use -> assertThatIllegalStateException().isThrownBy(use::run).withMessageContaining("punt"));
    }

    @Test
    void aDecisionRefusesAnotherThreadEvenWhileItsLayerWaits() {
        start(decision -> CompletableFuture.runAsync(decision::drop, work -> new Thread(work).start())
                .join());

        out(REQUEST).isDropped(DropReason.LAYER_FAILED);
        assertThat(errors.get(0)).hasCauseInstanceOf(IllegalStateException.class);
    }

    @Test
    void anErrorFromALayerCostsOnlyItsPacket() {
        start(decision -> {
            if (decision.dstPort() == 1) {
                throw new Error("not written yet");
            }
        });
        Burst burst = add(add(new Burst(), "lan", Frame.udp(CLIENT, "198.51.100.7:1")), "lan", REQUEST);

        List<Fate> fates = process(burst);
        fates.get(0).isDropped(DropReason.LAYER_FAILED);
        fates.get(1).leavesAs("wan", REQUEST);
        assertThat(errors).extracting(Throwable::getMessage).containsExactly("not written yet");
    }

    @Test
    void anErrorFromAFilterFailsItsRemoval() {
        start();
        out(REQUEST);
        var removal = engine.removeConnections(connection -> {
            throw new Error("not written yet");
        });
        poll();

        assertThat(removal).isCompletedExceptionally();
    }

    @Test
    void aLayerThatGrowsTheEngineFailsAndDoesNotHang() {
        start(decision -> engine.grow(1000));

        out(REQUEST).isDropped(DropReason.LAYER_FAILED);
        assertThat(errors.get(0)).hasMessageContaining("cannot grow");
        engine.grow(1000);
        assertThat(engine.maxConnections()).isEqualTo(1000);
    }

    @Test
    void aMachineRefusesTheBurstThatIsBeingProcessed() {
        Burst burst = new Burst();
        start(decision -> new Machine().run(Program.assemble("push_vlan 7"), burst));

        process(add(burst, "lan", REQUEST)).get(0).isDropped(DropReason.LAYER_FAILED);
        assertThat(burst.toArray(0)).isEqualTo(REQUEST.bytes());
    }

    @Test
    void anotherEnginesPortsAndHandlesAreRefused() {
        start();
        out(REQUEST);
        long handle = connections(Connection::handle).get(0);
        try (Engine other = builder().seed(2).port("lan").build();
                Worker stranger = other.newWorker()) {
            stranger.process(other.port("lan"), ByteBuffer.wrap(REQUEST.bytes()), now);

            assertThat(stranger.remove(handle, now)).isFalse();
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> stranger.process(engine.port("lan"), ByteBuffer.wrap(REQUEST.bytes()), now))
                    .withMessageContaining("another engine's");
        }
    }

    @Test
    void aFreshWorkersDeadlineCanHaveTheTimeSubtracted() {
        start();
        var unused = engine.removeConnections(connection -> true);

        assertThat(worker.nextDeadline() - now).isNegative();
    }

    @Test
    void aQueuedFrameCannotBeAddedToABurstInPlace() {
        start(Decision::punt);
        out(REQUEST);
        assertThatNullPointerException().isThrownBy(() -> engine.exceptions().poll(null, 1));

        assertThatIllegalArgumentException()
                .isThrownBy(() -> engine.exceptions().poll(packet -> new Burst().add(packet.frame(), 0, 42), 1))
                .withMessageContaining("copy it");
    }
}
