package io.millrace.cli.replay;

import java.io.PrintWriter;
import java.util.function.LongSupplier;

/** One line of a terminal, redrawn in place and wiped at the end. A short replay never shows it. */
public final class Progress implements AutoCloseable {
    static final int FRAMES_PER_CLOCK_READ = 1 << 10;
    static final long REDRAW_NANOS = 200_000_000;

    private static final int BAR_COLUMNS = 24;
    private static final String ERASE_REST_OF_LINE = "\033[K";

    private final PrintWriter terminal;
    private final boolean enabled;
    private final Inputs inputs;
    private final LongSupplier nanoTime;
    private long frames;
    private long lastDrawn;
    private boolean shown;

    public Progress(PrintWriter terminal, boolean enabled, Inputs inputs) {
        this(terminal, enabled, inputs, System::nanoTime);
    }

    Progress(PrintWriter terminal, boolean enabled, Inputs inputs, LongSupplier nanoTime) {
        this.terminal = terminal;
        this.enabled = enabled;
        this.inputs = inputs;
        this.nanoTime = nanoTime;
        lastDrawn = nanoTime.getAsLong();
    }

    /** Counts a frame. */
    void step() {
        if (enabled && ++frames % FRAMES_PER_CLOCK_READ == 0 && nanoTime.getAsLong() - lastDrawn >= REDRAW_NANOS) {
            lastDrawn = nanoTime.getAsLong();
            shown = true;
            draw(bar(inputs.shareRead()) + TextSummary.number(frames) + " packets");
        }
    }

    @Override
    public void close() {
        if (shown) {
            draw("");
        }
    }

    private void draw(String line) {
        terminal.print("\r" + line + ERASE_REST_OF_LINE);
        terminal.flush();
    }

    private static String bar(double share) {
        if (Double.isNaN(share)) {
            return "";
        }
        int full = (int) (share * BAR_COLUMNS);
        return TextSummary.format(
                "[%s%s] %3d%%  ", "#".repeat(full), "-".repeat(BAR_COLUMNS - full), (int) (share * 100));
    }
}
