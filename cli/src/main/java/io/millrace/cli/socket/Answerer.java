package io.millrace.cli.socket;

import java.io.IOException;

/** An engine that a command can question, in this process or another. */
public interface Answerer {
    /** Refuses with a {@code CommandException} or a {@code UsageException}. */
    void answer(Request request, Reply reply) throws IOException;
}
