package io.millrace.cli.handlers;

import static io.millrace.cli.report.Formats.label;

import com.fasterxml.jackson.core.JsonGenerator;
import io.millrace.cli.policy.SourceMap;
import io.millrace.cli.report.ConnectionRow;
import io.millrace.cli.report.DropAdvice;
import io.millrace.cli.report.Formats;
import io.millrace.cli.report.Json;
import io.millrace.cli.report.Table;
import io.millrace.engine.Explanation;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** An explanation with its policy's lines, for a person or as JSON. */
record ExplanationReport(
        Explanation explanation,
        Optional<ConnectionRow> connection,
        List<String> caveats,
        SourceMap sourceMap,
        long epochNanos) {

    String toText() {
        var table = new Table("ll").add("Arrives", "on " + explanation.ingress().name());
        section(table, "Headers", explanation.groups());
        table.add("Lookup", lookup());
        connection.ifPresent(row -> section(table, "Connection", describe(row)));
        section(
                table,
                "Policy",
                explanation.rulings().stream().flatMap(this::describe).toList());
        section(table, "Program", explanation.program().lines().toList());
        section(
                table,
                "Changes",
                explanation.changes().stream().map(Object::toString).toList());
        section(table, "Notes", notes());
        return table.add("Verdict", verdict()).take();
    }

    String toJson() throws IOException {
        return Json.line(json -> {
            json.writeStringField("from", explanation.ingress().name());
            Json.writeStrings(json, "groups", explanation.groups());
            json.writeStringField("lookup", label(explanation.lookup()));
            if (connection.isPresent()) {
                json.writeObjectFieldStart("connection");
                connection.get().writeWithIdleTime(json, epochNanos);
                json.writeEndObject();
            }
            writeAnswers(json);
            Json.writeStrings(json, "program", explanation.program().lines().toList());
            writeChanges(json);
            Json.writeStrings(json, "notes", notes());
            writeVerdict(json);
        });
    }

    private void writeAnswers(JsonGenerator json) throws IOException {
        json.writeArrayFieldStart("rulings");
        for (Explanation.Ruling answer : explanation.rulings()) {
            json.writeStartObject();
            json.writeStringField("port", answer.port());
            json.writeStringField("direction", answer.outbound() ? "out" : "in");
            json.writeNumberField("layer", answer.layer());
            json.writeStringField("name", answer.name());
            if (answer.rule() > 0) {
                json.writeNumberField("rule", answer.rule());
            }
            json.writeStringField("outcome", answer.outcome());
            Optional<SourceMap.Location> location = locationOf(answer);
            if (location.isPresent()) {
                json.writeStringField("at", location.get().at());
            }
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private void writeChanges(JsonGenerator json) throws IOException {
        json.writeArrayFieldStart("changes");
        for (Explanation.Change change : explanation.changes()) {
            json.writeStartObject();
            json.writeStringField("field", change.field());
            json.writeStringField("before", change.before());
            json.writeStringField("after", change.after());
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private void writeVerdict(JsonGenerator json) throws IOException {
        json.writeStringField("verdict", label(explanation.verdict()));
        if (explanation.dropReason().isPresent()) {
            json.writeStringField("drop_reason", explanation.dropReason().get().label());
        }
        if (explanation.egress().isPresent()) {
            json.writeStringField("egress", explanation.egress().get().name());
            json.writeStringField("result", HexFormat.of().formatHex(explanation.result()));
        }
    }

    private List<String> notes() {
        return Stream.concat(explanation.notes().stream(), caveats.stream()).toList();
    }

    private String lookup() {
        return switch (explanation.lookup()) {
            case L1 -> "hit in the L1 cache";
            case L2 -> "hit in the flow table (L2)";
            case STALE -> "hit, but the policy has changed, so its connection is revalidated";
            case NEW_FLOW ->
                "its connection is known, but not yet in this direction or with these MACs or outer headers";
            case MISS -> "miss: it has no connection, so the policy decides";
            case BYPASSED -> "its connection is known, and the fast path is off";
            case RELATED -> "it follows the connection that it quotes or is a fragment of";
            case NONE -> "none: it is malformed, not IP, or ahead of its first fragment";
        };
    }

    private String verdict() {
        return explanation
                .dropReason()
                .map(reason -> "drop, " + reason.label() + ": " + DropAdvice.of(reason))
                .orElse(label(explanation.verdict())
                        + explanation.egress().map(port -> " to " + port.name()).orElse(""));
    }

    private List<String> describe(ConnectionRow row) {
        return List.of(
                row.tuple() + (row.translation().isEmpty() ? "" : ", leaving " + row.translation()),
                "%s, idle %s, %s sent and %s in reply%s"
                        .formatted(
                                row.state(),
                                Formats.span(epochNanos - row.lastSeenNanos()),
                                Formats.count(row.clientPackets(), "packet"),
                                Formats.number(row.serverPackets()),
                                row.lastDrop() == null ? "" : ", last drop " + row.lastDropAt(epochNanos)));
    }

    private Stream<String> describe(Explanation.Ruling answer) {
        return Stream.concat(
                Stream.of(answer.toString()),
                locationOf(answer).map(location -> "  " + location.at() + ": " + location.text()).stream());
    }

    private Optional<SourceMap.Location> locationOf(Explanation.Ruling answer) {
        return sourceMap.of(answer);
    }

    private static void section(Table table, String heading, List<String> lines) {
        for (int index = 0; index < lines.size(); index++) {
            table.add(index == 0 ? heading : "", lines.get(index));
        }
    }
}
