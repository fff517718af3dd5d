package io.millrace.cli.ops;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import io.millrace.cli.CommandException;
import io.millrace.cli.Console;
import io.millrace.cli.Main;
import io.millrace.cli.UsageException;
import io.millrace.cli.control.ControlDirectory;
import io.millrace.cli.counters.CounterFile;
import io.millrace.cli.report.Dashboard;
import io.millrace.cli.report.Formats;
import io.millrace.cli.report.Json;
import io.millrace.cli.report.Sample;
import io.millrace.engine.Metric;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Reads the counters file alone, so it works even when the process is stopped or stuck. */
@Command(
        name = "stat",
        description = "Show a running process's drops, traffic and decisions, with their rates.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class StatCommand implements Callable<Integer> {
    private static final long RATE_MILLIS = 500;
    private static final long WATCH_MILLIS = 1000;
    /** Counters older than this are stale. A healthy process always publishes more often. */
    private static final long STALE_MILLIS = 3000;

    private static final String CLEAR_SCREEN = "\033[H\033[2J";

    private final Console console;

    @Option(names = "--watch", description = "Show it again every second, following an upgrade, until interrupted.")
    private boolean watch;

    @Option(
            names = {"-c", "--count"},
            paramLabel = "N",
            description = "As --watch, N times.")
    private @Nullable Integer count;

    @Option(names = "--all", description = "List every counter.")
    private boolean all;

    @Option(names = "--json", description = "Print every counter, as one JSON object a line.")
    private boolean json;

    @Mixin
    private ProcessOptions process = new ProcessOptions();

    StatCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        if (count != null && count < 1) {
            throw new UsageException("--count must be 1 or more");
        }
        long times = count != null ? count : watch ? Long.MAX_VALUE : 1;
        boolean redraws = times > 1 && !json && console.outIsTerminal();
        CounterFile.Reading before = process.find().reading();
        for (long shown = 0; shown < times; shown++) {
            long gap = shown > 0 ? WATCH_MILLIS : json ? 1 : RATE_MILLIS;
            CounterFile.Reading now = next(before, gap);
            String view = json ? toJson(now) : (redraws ? CLEAR_SCREEN : shown > 0 ? "\n" : "") + toText(before, now);
            console.out().write(view.getBytes(UTF_8));
            console.out().flush();
            before = now;
        }
        return Main.DONE;
    }

    /**
     * Waits for a reading that is published after this call and at least {@code gapMillis} after the last one. If none
     * comes in time, returns the latest.
     */
    private CounterFile.Reading next(CounterFile.Reading last, long gapMillis) throws CommandException {
        long wanted = Math.max(last.publishedMillis() + gapMillis, System.currentTimeMillis());
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(STALE_MILLIS);
        while (true) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
            boolean late = System.nanoTime() - deadline > 0;
            try {
                CounterFile.Reading now = process.find().reading();
                if (late || now.publishedMillis() >= wanted) {
                    return now;
                }
            } catch (CommandException perhapsUpgrading) {
                if (late) {
                    throw perhapsUpgrading;
                }
            }
        }
    }

    private String toText(CounterFile.Reading before, CounterFile.Reading now) {
        long elapsed = before.pid() == now.pid() ? now.publishedMillis() - before.publishedMillis() : 0;
        var sample = new Sample(now.metrics(), before.metrics(), elapsed);
        long started = now.metrics().stream()
                .filter(metric -> metric.name().equals(ControlDirectory.START_TIME))
                .mapToLong(metric -> 1000 * metric.value())
                .findFirst()
                .orElse(now.publishedMillis());
        var text = new StringBuilder("Process " + now.pid() + ", up " + span(now.publishedMillis() - started) + "\n");
        long age = System.currentTimeMillis() - now.publishedMillis();
        if (age >= STALE_MILLIS) {
            text.append("!  these counters are ").append(span(age)).append(" old: the process is stopped or stuck\n");
        }
        if (now.omitted() > 0) {
            text.append("!  ")
                    .append(Formats.count(now.omitted(), "counter"))
                    .append(" did not fit, and are missing\n");
        }
        return text + "\n" + (all ? Dashboard.inFull(sample) : Dashboard.of(sample));
    }

    private static String span(long millis) {
        return Formats.span(TimeUnit.MILLISECONDS.toNanos(millis));
    }

    private static String toJson(CounterFile.Reading reading) throws IOException {
        return Json.line(json -> {
            json.writeNumberField("pid", reading.pid());
            Json.writeSeconds(json, "time", TimeUnit.MILLISECONDS.toNanos(reading.publishedMillis()));
            json.writeNumberField("omitted", reading.omitted());
            json.writeArrayFieldStart("metrics");
            for (Metric metric : reading.metrics()) {
                write(metric, json);
            }
            json.writeEndArray();
        });
    }

    private static void write(Metric metric, JsonGenerator json) throws IOException {
        json.writeStartObject();
        json.writeStringField("name", metric.name());
        json.writeStringField("kind", Formats.label(metric.kind()));
        json.writeObjectFieldStart("labels");
        for (Map.Entry<String, String> label : metric.labels().entrySet()) {
            json.writeStringField(label.getKey(), label.getValue());
        }
        json.writeEndObject();
        json.writeNumberField("value", metric.value());
        json.writeEndObject();
    }
}
