package io.millrace.engine.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Timeouts;
import io.millrace.engine.internal.base.Settings;
import io.millrace.parser.KeyProfile;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class WorkerPoolTest {
    private final Core grown = core(1000);
    private final Core keepingBoth = core(1000);

    @AfterEach
    void close() {
        grown.close();
        keepingBoth.close();
    }

    @Test
    void aGrowthFreesTheTableThatItOutgrew() {
        new WorkerPool(grown).grow(2000);
        keepingBoth.tables.newTable(2000);
        keepingBoth.nat.grow(2000);
        assertThat(grown.arena.reservedBytes()).isLessThan(keepingBoth.arena.reservedBytes());
    }

    private static Core core(int connections) {
        var settings = new Settings(
                connections, 1, KeyProfile.FULL, 1 << 14, Settings.NO_VLAN, true, null, null, List.of(), null);
        return new Core(settings, Timeouts.DEFAULT, null, List.of(), new SplittableRandom(1));
    }
}
