package io.millrace.cli.handlers;

import io.millrace.cli.CommandException;
import io.millrace.cli.UsageException;
import io.millrace.cli.report.Formats;
import io.millrace.cli.socket.Reply;
import io.millrace.cli.socket.Request;
import io.millrace.cli.socket.RequestHandler;
import io.millrace.policy.BackendHealth;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;

/** Handles {@code millrace backend}. */
final class BackendHandler implements RequestHandler {
    /** Workers do the resets, and there may be none yet. A health checker must not hang on that. */
    private static final int PATIENCE_SECONDS = 5;

    private static final int UNFINISHED = -1;

    private final BackendHealth health;

    BackendHandler(ManagedEngine managed) {
        health = BackendHealth.of(managed.engine());
    }

    @Override
    public void handle(Request request, Reply reply) throws IOException {
        try {
            if (request.has("down")) {
                markDown(request.value("down").orElseThrow(), reply);
            } else if (request.has("up")) {
                markUp(request.value("up").orElseThrow(), reply);
            } else {
                for (String backend : health.down()) {
                    reply.print(backend + " is down\n");
                }
            }
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()));
        } catch (IllegalStateException e) {
            throw new CommandException(String.valueOf(e.getMessage()), e);
        } catch (CompletionException e) {
            throw new CommandException("the process stopped before the backend's connections were reset", e);
        }
    }

    private void markDown(String backend, Reply reply) throws IOException {
        CompletableFuture<Integer> resets = health.markDown(backend);
        warnIfUnlisted(backend, reply);
        // A copy, since completing the original would end the walk.
        int count = resets.copy()
                .completeOnTimeout(UNFINISHED, PATIENCE_SECONDS, TimeUnit.SECONDS)
                .join();
        reply.print(backend + " is down; "
                + (count == UNFINISHED
                        ? "its TCP connections are still being reset\n"
                        : Formats.count(count, "TCP connection") + " reset\n"));
    }

    private void markUp(String backend, Reply reply) throws IOException {
        health.markUp(backend);
        warnIfUnlisted(backend, reply);
        if (health.isDown(backend)) {
            throw new CommandException(backend + " stays down, since its whole address is; mark that up, with no port");
        }
        reply.print(backend + " is up\n");
    }

    private void warnIfUnlisted(String backend, Reply reply) throws IOException {
        if (!health.isListed(backend)) {
            reply.note("warning: no balancer lists " + backend + " now");
        }
    }
}
