package io.millrace.standby.internal;

import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** What the user's program does for the agent, on the agent's thread. */
public record Hooks(
        Runnable startForwarding,
        Runnable stopForwarding,
        Runnable announce,
        Supplier<CompletableFuture<?>> beforeCopy,
        Consumer<String> log) {}
