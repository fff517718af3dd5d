package io.millrace.cli.socket;

import java.io.IOException;

/** An engine that a command can question, in this process or another. */
public interface RequestHandler {
    /** Refuses with a {@code CommandException} or a {@code UsageException}. */
    void handle(Request request, Reply reply) throws IOException;
}
