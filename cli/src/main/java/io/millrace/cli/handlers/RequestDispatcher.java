package io.millrace.cli.handlers;

import io.millrace.cli.CommandException;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.cli.socket.RequestHandler;
import java.io.IOException;
import java.util.Map;

/** Passes each control request to its handler. It serves both a running engine and an offline one built from files. */
public final class RequestDispatcher implements RequestHandler {
    private final Map<String, RequestHandler> verbs;

    public RequestDispatcher(ManagedEngine managed) {
        var service = new ServiceHandler(managed);
        var migration = new MigrationHandler(managed);
        verbs = Map.of(
                "explain",
                new ExplainHandler(managed),
                "connections",
                new ConnectionsHandler(managed),
                "preview",
                new PreviewHandler(managed),
                "capture",
                new CaptureHandler(managed),
                "backend",
                new BackendHandler(managed),
                "fast-path",
                service::setFastPath,
                "grow",
                service::grow,
                "dump",
                service::dump,
                "export",
                migration::exportConnections,
                "import",
                migration::importConnections);
    }

    @Override
    public void handle(Request request, Reply reply) throws IOException {
        RequestHandler handler = verbs.get(request.verb());
        if (handler == null) {
            throw new CommandException("the running process is of a release that has no '" + request.verb() + "'");
        }
        handler.handle(request, reply);
    }
}
