package io.millrace.standby.internal;

import java.util.function.Consumer;

/** What the user's program does for the agent, on the agent's thread. */
public record Hooks(
        Runnable startForwarding,
        Runnable stopForwarding,
        Runnable announce,
        Runnable beforeCopy,
        Consumer<String> log) {}
