package io.millrace.cli.replay;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.FileName;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.junit.jupiter.api.Test;

class ProgressTest {
    private static final List<Inputs.Source> SAMPLE =
            List.of(new Inputs.Source("lan", new FileName("../samples/office.pcap")));

    @Test
    void aLongReplayDrawsItsShareAndThenWipesTheLine() throws IOException {
        assertThat(screen(true, Progress.REDRAW_NANOS))
                .isEqualTo("\r[########################] 100%  1,024 packets\033[K\r\033[K");
    }

    @Test
    void aShortReplayOrOneWithoutATerminalDrawsNothing() throws IOException {
        assertThat(screen(true, 1)).isEmpty();
        assertThat(screen(false, Progress.REDRAW_NANOS)).isEmpty();
    }

    private static String screen(boolean terminal, long elapsedNanos) throws IOException {
        StringWriter screen = new StringWriter();
        long[] now = {0};
        try (Inputs inputs = Inputs.open(SAMPLE, null);
                Progress progress = new Progress(new PrintWriter(screen), terminal, inputs, () -> now[0])) {
            now[0] = elapsedNanos;
            for (int frame = 0; frame < 2 * Progress.FRAMES_PER_CLOCK_READ; frame++) {
                inputs.next();
                progress.step();
            }
        }
        return screen.toString();
    }
}
