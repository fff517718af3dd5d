package io.millrace.cli.handlers;

import io.millrace.cli.UsageException;
import io.millrace.cli.policy.FlagValues;
import io.millrace.cli.report.Formats;
import io.millrace.cli.socket.Request;
import io.millrace.engine.CaptureFilter;
import io.millrace.engine.CapturedPacket;
import java.util.Arrays;
import java.util.List;

/** Reads the flags that choose what to capture, which {@code capture} and {@code replay} spell with different prefixes. */
public final class CaptureFlags {
    private CaptureFlags() {}

    /** The caller checks the port's name. */
    public static CaptureFilter filter(Request flags, String prefix) {
        List<String> points = flags.values(prefix + "at");
        CaptureFilter filter = CaptureFilter.at(
                points.isEmpty()
                        ? CapturedPacket.Point.values()
                        : points.stream()
                                .map(text -> point(prefix + "at", text))
                                .toArray(CapturedPacket.Point[]::new));
        filter = flags.value(prefix + "port").map(filter::port).orElse(filter);
        filter = flags.value(prefix + "match")
                .map(text -> FlagValues.match(prefix + "match", text))
                .map(filter::match)
                .orElse(filter);
        return filter.oneIn(
                flags.number(prefix + "one-in", 1, 1 << 30).orElse(1L).intValue());
    }

    private static CapturedPacket.Point point(String flag, String text) {
        return Arrays.stream(CapturedPacket.Point.values())
                .filter(point -> Formats.label(point).equals(text))
                .findFirst()
                .orElseThrow(() -> new UsageException(flag + " takes ingress, egress and drop, not '" + text + "'"));
    }
}
