package io.millrace.engine.internal.plan;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import org.junit.jupiter.api.Test;

class PlansTest {
    private static final int SHAPES = 10_000;

    private final Plans plans = new Plans();

    /** A worker goes on using the plan that it last had, so a second plan for one shape would spread. */
    @Test
    void workersThatMeetAShapeTogetherShareOnePlan() {
        Phaser start = new Phaser(2);
        CompletableFuture<int[]> theirs =
                CompletableFuture.supplyAsync(() -> planIds(start), task -> new Thread(task).start());
        assertThat(Arrays.mismatch(planIds(start), theirs.join())).isNegative();
    }

    private int[] planIds(Phaser start) {
        Shape shape = new Shape();
        int[] ids = new int[SHAPES];
        start.arriveAndAwaitAdvance();
        for (int i = 0; i < SHAPES; i++) {
            shape.begin(i);
            ids[i] = Objects.requireNonNull(plans.of(shape, null)).id;
        }
        return ids;
    }
}
