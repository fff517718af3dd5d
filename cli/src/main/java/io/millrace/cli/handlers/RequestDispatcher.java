package io.millrace.cli.handlers;

import io.millrace.cli.CommandException;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.cli.socket.RequestHandler;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Passes each control request to its handler. It serves both a running engine and an offline one built from files. */
public final class RequestDispatcher implements RequestHandler {
    private final Map<String, RequestHandler> verbs = new ConcurrentHashMap<>();

    public RequestDispatcher(ManagedEngine managed) {
        var service = new ServiceHandler(managed);
        var migration = new MigrationHandler(managed);
        serve("explain", new ExplainHandler(managed));
        serve("connections", new ConnectionsHandler(managed));
        serve("preview", new PreviewHandler(managed));
        serve("capture", new CaptureHandler(managed));
        serve("backend", new BackendHandler(managed));
        serve("fast-path", service::setFastPath);
        serve("grow", service::grow);
        serve("dump", service::dump);
        serve("export", migration::exportConnections);
        serve("import", migration::importConnections);
    }

    /** Any thread may call it. */
    public void serve(String verb, RequestHandler handler) {
        verbs.put(verb, handler);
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
