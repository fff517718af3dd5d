package io.millrace.engine.internal.conntrack;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class BlockPoolTest {
    private final Arena arena = new Arena("test pool");
    private final BlockPool pool = new BlockPool(arena, 3, 16);

    @AfterEach
    void close() {
        arena.close();
    }

    @Test
    void itGivesExactlyItsCapacityAndThenWhatCameBackLastFirst() {
        assertThat(take(4)).containsExactly(0, 1, 2, BlockPool.NONE);
        pool.giveBack(0);
        pool.giveBack(2);
        assertThat(take(3)).containsExactly(2, 0, BlockPool.NONE);
    }

    @Test
    void aUsedBlockGoesBeforeOneThatWasNeverTouched() {
        pool.giveBack(pool.take());
        assertThat(pool.take()).isZero();
        assertThat(pool.everUsed()).isOne();
    }

    @Test
    void aFreeBlockKeepsAllButItsLastFourBytesAndSparesItsNeighbours() {
        take(3);
        IntStream.range(0, 12).forEach(i -> Memory.putInt(pool.at(0) + 4L * i, 77));
        pool.giveBack(1);
        assertThat(IntStream.range(0, 12).filter(i -> Memory.getInt(pool.at(0) + 4L * i) != 77))
                .containsExactly(7);
    }

    private int[] take(int count) {
        return IntStream.range(0, count).map(i -> pool.take()).toArray();
    }
}
