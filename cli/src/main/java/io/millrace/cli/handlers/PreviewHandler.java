package io.millrace.cli.handlers;

import io.millrace.cli.CommandException;
import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.cli.report.ConnectionRow;
import io.millrace.cli.report.Formats;
import io.millrace.cli.report.Json;
import io.millrace.cli.report.Table;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.cli.socket.RequestHandler;
import io.millrace.engine.Preview;
import io.millrace.engine.Timeouts;
import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** Tells which connections a policy would end or move, and applies nothing. */
final class PreviewHandler implements RequestHandler {
    private record Effect(ConnectionRow connection, boolean ends, String why) {
        String verb() {
            return ends ? "ends" : "moves";
        }
    }

    private static final long DEFAULT_TEXT_LIMIT = 50;

    private final ManagedEngine managed;

    PreviewHandler(ManagedEngine managed) {
        this.managed = managed;
    }

    @Override
    public void handle(Request request, Reply reply) throws IOException {
        boolean asJson = request.has("--json");
        long limit =
                request.number("--limit", 0, Integer.MAX_VALUE).orElse(asJson ? Long.MAX_VALUE : DEFAULT_TEXT_LIMIT);
        String name = request.value("name").orElseThrow();
        Policy running = managed.policy();
        Policy next = PolicyFile.read(request.body(), name).reusingPortsOf(running);
        Preview preview = begin(name, running, next);
        Table table = new Table("llll");
        long ends = 0;
        long moves = 0;
        while (!preview.isDone()) {
            for (Effect effect : step(preview)) {
                if (ends + moves < limit && asJson) {
                    reply.print(toJson(effect));
                } else if (ends + moves < limit) {
                    table.add(effect.verb(), effect.connection.port(), effect.connection.tuple(), effect.why);
                }
                ends += effect.ends ? 1 : 0;
                moves += effect.ends ? 0 : 1;
            }
            reply.print(table.size() < 1000 ? "" : table.take());
            reply.checkConnected();
        }
        reply.print(table.take());
        reply.print(asJson ? toJson(ends, moves, preview.kept()) : toText(name, ends, moves, preview.kept(), limit));
        warnOfShorterTimeouts(running.timeouts(), next.timeouts(), reply);
    }

    private Preview begin(String name, Policy running, Policy next) throws CommandException {
        try {
            if (!next.uplink().equals(running.uplink()) || next.uplinkLink() != running.uplinkLink()) {
                throw new IllegalArgumentException("a reload cannot change the uplink");
            }
            next.requireUplinkOf(running);
            return managed.engine().preview(next.ports());
        } catch (IllegalArgumentException e) {
            throw new CommandException(name + " would be refused: " + e.getMessage(), e);
        }
    }

    private List<Effect> step(Preview preview) {
        List<Effect> effects = new ArrayList<>();
        long offset = managed.epochOffset();
        managed.withWorker(worker -> worker.preview(
                preview,
                managed.now(),
                ManagedEngine.STEP,
                effect -> effects.add(new Effect(
                        ConnectionRow.of(effect.connection(), offset),
                        effect.kind() == Preview.Kind.ENDS,
                        effect.why()))));
        return effects;
    }

    private String toJson(Effect effect) throws IOException {
        return Json.line(json -> {
            json.writeStringField("effect", effect.verb());
            json.writeStringField("why", effect.why);
            effect.connection.writeWithIdleTime(json, managed.epochNow());
        });
    }

    private static String toJson(long ends, long moves, long kept) throws IOException {
        return Json.line(json -> {
            json.writeNumberField("ends", ends);
            json.writeNumberField("moves", moves);
            json.writeNumberField("keeps", kept);
        });
    }

    private static String toText(String name, long ends, long moves, long kept, long limit) {
        String more = ends + moves > limit
                ? "and " + Formats.number(ends + moves - limit) + " more; --limit N lists N\n"
                : "";
        return more
                + "%s would end %s, move %s and keep %s\n"
                        .formatted(
                                Messages.printable(name),
                                Formats.count(ends, "connection"),
                                Formats.number(moves),
                                Formats.number(kept));
    }

    private static void warnOfShorterTimeouts(Timeouts before, Timeouts after, Reply reply) throws IOException {
        Map<String, Function<Timeouts, Duration>> kinds = new TreeMap<>(Map.of(
                "udp", Timeouts::udp,
                "icmp", Timeouts::icmp,
                "tcp_opening", Timeouts::tcpOpening,
                "tcp_established", Timeouts::tcpEstablished,
                "tcp_closing", Timeouts::tcpClosing));
        for (Map.Entry<String, Function<Timeouts, Duration>> kind : kinds.entrySet()) {
            Duration shorter = kind.getValue().apply(after);
            if (shorter.compareTo(kind.getValue().apply(before)) < 0) {
                reply.note("the shorter %s timeout also ends those of its kind in 'millrace connections --idle %dms'"
                        .formatted(kind.getKey(), shorter.toMillis()));
            }
        }
    }
}
