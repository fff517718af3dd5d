package io.millrace.cli.socket;

import java.io.IOException;

/** Handles a control request, in this process or by sending it to another. */
public interface RequestHandler {
    /** Refuses with a {@code CommandException} or a {@code UsageException}. */
    void handle(Request request, Reply reply) throws IOException;
}
