package io.millrace.cli.replay;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import io.millrace.engine.Counters;
import io.millrace.parser.DropReason;
import java.io.IOException;
import java.io.StringWriter;
import java.util.Map;
import java.util.TreeMap;

/** A replay's counts: the engine's, with the frames that it never saw, and with punts as drops. */
public record Totals(
        long sent,
        long generated,
        Map<String, Long> drops,
        long punted,
        long l1Hits,
        long l2Hits,
        long slowPath,
        long duplicated,
        long connectionsCreated,
        long connectionsOpen,
        long elapsedNanos) {

    /** {@code ownDrops} are those that the engine has not counted: some it never processed, and the rest it forwarded. */
    static Totals of(
            Counters counters,
            int open,
            Map<String, Long> ownDrops,
            long neverProcessed,
            long neverSent,
            long elapsedNanos) {
        Map<String, Long> drops = new TreeMap<>(ownDrops);
        for (DropReason reason : DropReason.values()) {
            drops.merge(reason.label(), counters.drops(reason), Long::sum);
        }
        drops.put("punted", counters.punted());
        drops.values().removeIf(count -> count == 0);
        return new Totals(
                counters.sent() - neverSent,
                counters.generated(),
                drops,
                counters.punted(),
                counters.l1Hits(),
                counters.l2Hits(),
                counters.slowPath() + neverProcessed,
                counters.duplicated(),
                counters.connectionsCreated(),
                open,
                elapsedNanos);
    }

    public long received() {
        return l1Hits + l2Hits + slowPath;
    }

    long dropped() {
        return drops.values().stream().mapToLong(Long::longValue).sum();
    }

    /** One line. It leaves out what the machine or the table's random key can change: the time, and the level of a hit. */
    public String toJson() throws IOException {
        StringWriter text = new StringWriter();
        try (JsonGenerator json = new JsonFactory().createGenerator(text)) {
            json.writeStartObject();
            json.writeNumberField("received", received());
            json.writeNumberField("sent", sent);
            json.writeNumberField("dropped", dropped());
            json.writeObjectFieldStart("drops");
            for (Map.Entry<String, Long> drop : drops.entrySet()) {
                json.writeNumberField(drop.getKey(), drop.getValue());
            }
            json.writeEndObject();
            json.writeNumberField("fast_path", l1Hits + l2Hits);
            json.writeNumberField("slow_path", slowPath);
            json.writeNumberField("duplicated", duplicated);
            json.writeNumberField("punted", punted);
            json.writeNumberField("generated", generated);
            json.writeNumberField("connections_created", connectionsCreated);
            json.writeNumberField("connections_open", connectionsOpen);
            json.writeEndObject();
        }
        return text + "\n";
    }
}
