package io.millrace.engine.internal.conntrack;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Arena;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TimeTreeTest {
    private final Arena arena = new Arena("test");

    @AfterEach
    void close() {
        arena.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 15, 16, 17, 256, 257, 4100})
    void itFindsWhatAScanFinds(int leaves) {
        TimeTree tree = new TimeTree(arena, leaves);
        long[] model = new long[leaves];
        Arrays.fill(model, TimeTree.NEVER);
        Random random = new Random(leaves);
        for (int step = 0; step < 3000; step++) {
            int leaf = random.nextInt(leaves);
            long time = random.nextInt(1000) - 500L;
            switch (random.nextInt(3)) {
                case 0 -> {
                    tree.set(leaf, time);
                    model[leaf] = time;
                }
                case 1 -> {
                    tree.change(leaf, model[leaf], time);
                    model[leaf] = model[leaf] == TimeTree.NEVER ? TimeTree.NEVER : time;
                }
                default -> {
                    tree.clear(leaf);
                    model[leaf] = TimeTree.NEVER;
                }
            }
            int from = random.nextBoolean() ? 0 : random.nextInt(leaves + 1);
            long limit = random.nextInt(1000) - 600L;
            assertThat(tree.next(from, limit))
                    .isEqualTo(IntStream.range(from, leaves)
                            .filter(i -> model[i] <= limit)
                            .findFirst()
                            .orElse(TimeTree.NONE));
            assertThat(tree.earliest())
                    .isLessThanOrEqualTo(Arrays.stream(model).min().orElseThrow());
        }
    }

    @Test
    void aSearchThatFindsNothingCorrectsTheRoot() {
        TimeTree tree = new TimeTree(arena, 1000);
        tree.set(700, 5);
        tree.change(700, 5, 50);
        tree.change(700, 5, 1);
        assertThat(tree.next(0, 10)).isEqualTo(TimeTree.NONE);
        assertThat(tree.earliest()).isEqualTo(50);
    }

    @Test
    void aTimeSetWhileAnotherThreadRaisesItsAncestorsIsNotLost() {
        TimeTree tree = new TimeTree(arena, 300);
        var done = new AtomicBoolean();
        var turns = new AtomicInteger();
        var raiser = CompletableFuture.runAsync(() -> {
            while (!done.get()) {
                tree.next(0, 10);
                turns.incrementAndGet();
            }
        });
        try {
            for (int round = 0; round < 100_000; round++) {
                int leaf = round * 7 % 300;
                tree.set(leaf, 1);
                // A raiser may hide it, but only until that call returns.
                if (tree.next(0, 10) != leaf) {
                    for (int turn = turns.get(); turns.get() == turn && !raiser.isDone(); ) {
                        Thread.onSpinWait();
                    }
                    assertThat(tree.next(0, 10)).isEqualTo(leaf);
                }
                tree.clear(leaf);
            }
        } finally {
            done.set(true);
            raiser.join();
        }
    }
}
