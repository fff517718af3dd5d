package io.millrace.cli.handlers;

import io.millrace.cli.report.ConnectionRow;
import io.millrace.cli.report.Formats;
import io.millrace.cli.report.Json;
import io.millrace.cli.report.Protocols;
import io.millrace.cli.report.Table;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.cli.socket.RequestHandler;
import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Lists connections, or counts them by kind. */
final class ConnectionsHandler implements RequestHandler {
    private record Kind(String port, String direction, int protocol, String state, String lastDrop) {
        Kind(ConnectionRow row) {
            this(
                    row.port(),
                    row.direction(),
                    row.protocol(),
                    row.state(),
                    row.lastDrop() == null ? "" : row.lastDrop().label());
        }
    }

    private interface Rows {
        void accept(ConnectionRow row) throws IOException;
    }

    private static final int BATCH_ROWS = 1000;

    private final ManagedEngine managed;

    ConnectionsHandler(ManagedEngine managed) {
        this.managed = managed;
    }

    @Override
    public void handle(Request request, Reply reply) throws IOException {
        if (request.has("--summary")) {
            summarise(request, reply);
        } else if (request.has("--json")) {
            walk(
                    request,
                    reply,
                    row -> reply.print(Json.line(json -> row.writeWithIdleTime(json, managed.epochNow()))));
        } else {
            tabulate(request, reply);
        }
    }

    private void tabulate(Request request, Reply reply) throws IOException {
        Table table = new Table("llllrrrl")
                .add("PORT", "CONNECTION", "LEAVES", "STATE", "IDLE", "SENT", "REPLIES", "LAST DROP");
        long listed = walk(request, reply, row -> {
            long now = managed.epochNow();
            table.add(
                    row.port() + " " + row.direction(),
                    row.tuple(),
                    row.translation().isEmpty() ? "unchanged" : row.translation(),
                    row.state(),
                    Formats.span(now - row.lastSeenNanos()),
                    Formats.number(row.clientPackets()),
                    Formats.number(row.serverPackets()),
                    row.lastDropAt(now));
            if (table.size() == BATCH_ROWS) {
                reply.print(table.take());
            }
        });
        reply.print(listed == 0 ? "" : table.take());
        reply.note("listed " + Formats.number(listed) + " of "
                + Formats.count(managed.engine().counters().connectionsOpen(), "connection"));
    }

    private void summarise(Request request, Reply reply) throws IOException {
        Map<Kind, Long> counts = new HashMap<>();
        walk(request, reply, row -> counts.merge(new Kind(row), 1L, Long::sum));
        List<Kind> kinds = new ArrayList<>(counts.keySet());
        kinds.sort(Comparator.<Kind>comparingLong(kind -> -counts.getOrDefault(kind, 0L))
                .thenComparing(Kind::toString));
        Table table = new Table("rllll").add("CONNECTIONS", "PORT", "PROTO", "STATE", "LAST DROP");
        for (Kind kind : kinds) {
            long count = counts.getOrDefault(kind, 0L);
            if (request.has("--json")) {
                reply.print(toJson(kind, count));
            } else {
                table.add(
                        Formats.number(count),
                        kind.port + " " + kind.direction,
                        Protocols.name(kind.protocol),
                        kind.state,
                        kind.lastDrop);
            }
        }
        reply.print(request.has("--json") ? "" : table.take());
    }

    private static String toJson(Kind kind, long count) throws IOException {
        return Json.line(json -> {
            json.writeNumberField("connections", count);
            json.writeStringField("port", kind.port);
            json.writeStringField("direction", kind.direction);
            json.writeNumberField("proto", kind.protocol);
            json.writeStringField("state", kind.state);
            if (!kind.lastDrop.isEmpty()) {
                json.writeStringField("last_drop", kind.lastDrop);
            }
        });
    }

    /** Returns how many rows it gave. */
    private long walk(Request request, Reply reply, Rows rows) throws IOException {
        Predicate<Connection> filter = ConnectionFilter.of(request, managed);
        long limit = request.number("--limit", 1, Integer.MAX_VALUE).orElse(Long.MAX_VALUE);
        var cursor = new ConnectionCursor();
        long given = 0;
        while (!cursor.isDone() && given < limit) {
            for (ConnectionRow row : managed.step(cursor, filter)) {
                if (given < limit) {
                    rows.accept(row);
                    given++;
                }
            }
            reply.checkConnected();
        }
        return given;
    }
}
