package io.millrace.cli.handlers;

import io.millrace.cli.UsageException;
import io.millrace.cli.policy.FlagValues;
import io.millrace.cli.report.ConnectionRow;
import io.millrace.cli.report.Protocols;
import io.millrace.cli.socket.Request;
import io.millrace.engine.Connection;
import io.millrace.engine.Endpoint;
import io.millrace.engine.Prefix;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** Reads the flags that select connections. A connection must pass every one that is given. */
final class ConnectionFilter {
    private ConnectionFilter() {}

    static Predicate<Connection> of(Request request, ManagedEngine managed) {
        List<Predicate<Connection>> tests = new ArrayList<>();
        request.value("--port").map(name -> managed.port("--port", name)).ifPresent(port -> {
            if (!port.name().equals(managed.policy().uplink())) { // the uplink has no connections of its own
                tests.add(connection -> connection.port().name().equals(port.name()));
            } else {
                throw new UsageException("--port names the uplink, but a connection belongs to a port with a policy");
            }
        });
        request.value("--proto")
                .map(Protocols::number)
                .ifPresent(protocol -> tests.add(connection -> connection.protocol() == protocol));
        request.values("--host").forEach(host -> tests.add(hasEnd(host(host))));
        request.value("--match")
                .map(text -> FlagValues.match("--match", text))
                .ifPresent(match -> tests.add(connection -> connection.matches(match)));
        request.value("--idle")
                .map(text -> managed.now() - FlagValues.duration("--idle", text).toNanos())
                .ifPresent(latest -> tests.add(connection -> connection.lastSeenNanos() <= latest));
        if (request.has("--in-state")) {
            tests.add(isIn(request.values("--in-state")));
        }
        if (request.has("--dropped")) {
            tests.add(connection -> connection.lastDrop() != null);
        }
        return connection -> tests.stream().allMatch(test -> test.test(connection));
    }

    private static Predicate<Connection> isIn(List<String> states) {
        for (String state : states) {
            if (!ConnectionRow.states().contains(state)) {
                throw new UsageException(
                        "--in-state takes %s, not '%s'".formatted(String.join(", ", ConnectionRow.states()), state));
            }
        }
        return connection -> states.contains(ConnectionRow.stateOf(connection));
    }

    private static Predicate<Connection> hasEnd(Predicate<Endpoint> test) {
        return connection -> test.test(connection.client())
                || test.test(connection.server())
                || test.test(connection.translatedClient())
                || test.test(connection.translatedServer());
    }

    private static Predicate<Endpoint> host(String text) {
        try {
            if (Tuple.hasPort(text)) {
                return Endpoint.of(text)::equals;
            }
            Prefix prefix = Prefix.of(text);
            return end -> prefix.contains(end.address());
        } catch (IllegalArgumentException e) {
            throw new UsageException("--host", e);
        }
    }
}
