package io.millrace.cli.run;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import org.junit.jupiter.api.Test;

class WarmUpTest {
    /** If the engine came to drop the made-up packets, the warm-up would warm the wrong code and nothing would show. */
    @Test
    void everyRequestIsAnswered() {
        int fullBursts = 2048 * 3 / 4;

        assertThat(WarmUp.run(Engine.builder())).isEqualTo(16L * fullBursts + 2048 / 4);
    }
}
