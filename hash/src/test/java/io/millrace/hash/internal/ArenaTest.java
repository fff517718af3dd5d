package io.millrace.hash.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class ArenaTest {
    private final Arena arena = new Arena("table");

    @Test
    void blocksAreAlignedZeroedAndCounted() {
        long small = arena.reserveZeroed(64);
        assertThat(small % 128).isZero();
        assertThat(Memory.getLong(small) | Memory.getLong(small + 56)).isZero();
        assertThat(arena.reserve(2 << 20) % (2 << 20)).isZero();
        assertThat(arena.reservedBytes()).isEqualTo(64 + (2 << 20));
        arena.close();
    }

    @Test
    void aClosedArenaIsFreedAndRefusesEntry() {
        arena.reserve(64);
        var gate = arena.newGate();
        arena.close();
        arena.close();
        assertThat(isFreed(arena)).isTrue();
        assertThatIllegalStateException().isThrownBy(gate::enter).withMessage("the table is closed");
        assertThatIllegalStateException().isThrownBy(arena::newGate).withMessage("the table is closed");
    }

    @Test
    void theLastOneOutFreesTheMemory() {
        arena.reserve(64);
        var first = arena.newGate();
        var last = arena.newGate();
        first.enter();
        last.enter();
        arena.close();
        first.leave();
        assertThat(isFreed(arena)).isFalse();
        last.leave();
        assertThat(isFreed(arena)).isTrue();
    }

    @Test
    void aGateAdmitsOneAtATime() {
        var gate = arena.newGate();
        gate.enter();
        assertThatIllegalStateException().isThrownBy(gate::enter).withMessageContaining("in use");
        gate.leave();
        gate.enter();
    }

    @Test
    void memoryThatTheSystemRefusesClosesTheArenaAndNamesTheRemedy() {
        arena.reserve(64);
        assertThatIllegalStateException()
                .isThrownBy(() -> arena.reserve(1L << 60))
                .withMessageContaining("lower its capacity");
        assertThat(isFreed(arena)).isTrue();
    }

    @Test
    void closingNeverFreesUnderAThreadThatIsInsideAndAlwaysFreesAfter() throws Exception {
        for (int round = 0; round < 200; round++) {
            var racing = new Arena("table");
            racing.reserve(64);
            var gate = racing.newGate();
            var started = new CountDownLatch(1);
            var sawFreedMemory = new FutureTask<>(() -> enterUntilRefused(racing, gate, started));
            new Thread(sawFreedMemory).start();
            started.await();
            racing.close();
            assertThat(sawFreedMemory.get()).isFalse();
            assertThat(isFreed(racing)).isTrue();
        }
    }

    @Test
    void aSectionIsCountedUntilItIsClosedAndClosesWithItsArena() {
        arena.reserve(64);
        Arena early = arena.section();
        Arena late = arena.section();
        early.reserve(100);
        late.reserve(1000);
        assertThat(arena.reservedBytes()).isEqualTo(1164);

        early.close();
        assertThat(arena.reservedBytes()).isEqualTo(1064);
        assertThat(late.isClosed()).isFalse();

        arena.close();
        assertThat(late.isClosed() && isFreed(late)).isTrue();
        assertThatIllegalStateException().isThrownBy(arena::section);
    }

    @Test
    void aRefusedEntryDoesNotKeepTheMemory() {
        arena.reserve(64);
        var inside = arena.newGate();
        var refused = arena.newGate();
        inside.enter();
        arena.close();
        assertThatIllegalStateException().isThrownBy(refused::enter);
        inside.leave();
        assertThat(isFreed(arena)).isTrue();
    }

    private static boolean enterUntilRefused(Arena arena, Arena.Gate gate, CountDownLatch started) {
        boolean sawFreedMemory = false;
        started.countDown();
        for (int entry = 0; entry < 100_000; entry++) {
            try {
                gate.enter();
            } catch (IllegalStateException closed) {
                break;
            }
            sawFreedMemory |= isFreed(arena);
            gate.leave();
        }
        return sawFreedMemory;
    }

    /** Freed memory cannot be probed safely, so this looks at the arena's own list. */
    private static boolean isFreed(Arena arena) {
        try {
            var blocks = Arena.class.getDeclaredField("blocks");
            blocks.setAccessible(true);
            synchronized (arena) {
                return ((List<?>) blocks.get(arena)).isEmpty();
            }
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("the arena no longer lists its blocks", e);
        }
    }
}
