package io.millrace.cli.desk;

import io.millrace.cli.CommandException;
import io.millrace.cli.socket.Answerer;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import java.io.IOException;
import java.util.Map;

/** Answers the operator's commands, in the same way for a running engine and for one built from files. */
public final class Desk implements Answerer {
    private final Map<String, Answerer> verbs;

    public Desk(Subject subject) {
        var servicing = new Servicing(subject);
        var moving = new Moving(subject);
        verbs = Map.of(
                "explain", new Explaining(subject),
                "connections", new Listing(subject),
                "preview", new Previewing(subject),
                "capture", new Capturing(subject),
                "fast-path", servicing::setFastPath,
                "grow", servicing::grow,
                "dump", servicing::dump,
                "export", moving::export,
                "import", moving::admit);
    }

    @Override
    public void answer(Request request, Reply reply) throws IOException {
        Answerer answerer = verbs.get(request.verb());
        if (answerer == null) {
            throw new CommandException("the running process is of a release that has no '" + request.verb() + "'");
        }
        answerer.answer(request, reply);
    }
}
