package io.millrace.cli;

import io.millrace.cli.report.HeaderText;
import io.millrace.parser.Headers;
import io.millrace.ports.CaptureReader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;

/** For a person: a frame's number, time (UTC), length and outermost group, and under that any inner groups. */
final class TextPrinter implements FramePrinter {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private final OutputStream out;
    private final StringBuilder line = new StringBuilder();

    TextPrinter(OutputStream out) {
        this.out = out;
    }

    @Override
    public void print(CaptureReader capture, Headers headers) throws IOException {
        int margin = startFrame(capture);
        HeaderText.append(line, headers, margin, index -> FramePrinter.vlans(capture, headers, index));
        endFrame();
    }

    @Override
    public void printOpaque(CaptureReader capture) throws IOException {
        startFrame(capture);
        line.append(" neither Ethernet nor IP");
        endFrame();
    }

    @Override
    public void flush() throws IOException {
        out.flush();
    }

    private int startFrame(CaptureReader capture) {
        line.setLength(0);
        appendColumn(capture.frameNumber());
        TIME.formatTo(Instant.ofEpochSecond(0, capture.timeNanos()), line.append("  "));
        line.append(' ');
        appendColumn(capture.wireLength());
        return line.append(" B ").length();
    }

    private void endFrame() throws IOException {
        out.write(line.append('\n').toString().getBytes(StandardCharsets.US_ASCII));
    }

    private void appendColumn(long number) {
        String digits = Long.toString(number);
        line.append(" ".repeat(Math.max(0, 5 - digits.length()))).append(digits);
    }
}
