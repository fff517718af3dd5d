package io.millrace.cli.replay;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.junit.jupiter.api.Test;

class ClockTest {
    private final List<Long> polls = new ArrayList<>();
    private final Queue<Long> deadlines = new ArrayDeque<>();
    private final Clock clock = new Clock(() -> deadlines.isEmpty() ? Long.MAX_VALUE : deadlines.element(), now -> {
        polls.add(now);
        deadlines.remove();
        return 1;
    });

    @Test
    void itPollsAtEachDeadlineUpToTheTimeAndNeverGoesBack() throws IOException {
        deadlines.addAll(List.of(3L, 3L, 7L, 2L, 10L, 11L));

        clock.advanceTo(10);
        clock.advanceTo(1);

        assertThat(polls).containsExactly(3L, 3L, 7L, 7L, 10L);
    }

    @Test
    void itRunsOnOnlyWhileSomethingIsHeld() throws IOException {
        deadlines.addAll(List.of(5L, 6L, 900L));

        clock.drainHeld(() -> deadlines.size() - 1);

        assertThat(polls).containsExactly(5L, 6L);
    }

    @Test
    void aDeadlineThatDoesNotMoveIsSteppedOver() throws IOException {
        Clock stuck = new Clock(() -> 3, now -> {
            polls.add(now);
            return 0;
        });

        stuck.advanceTo(10);
        stuck.drainHeld(() -> 1);

        assertThat(polls).containsExactly(3L, 10L, 10L);
    }

    @Test
    void workThatNeverEndsIsLeft() throws IOException {
        int[] count = {0};

        new Clock(() -> 3, now -> ++count[0]).advanceTo(3);

        assertThat(count[0]).isEqualTo(Clock.MAX_POLLS_IN_PLACE);
    }
}
