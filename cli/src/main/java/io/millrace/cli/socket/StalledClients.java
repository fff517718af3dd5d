package io.millrace.cli.socket;

import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.Optional;

/** Chooses which client to disconnect when every slot is taken. */
public final class StalledClients {
    static final Duration STALLED = Duration.ofMillis(500);

    private StalledClients() {}

    /** Cuts off the client that has been stalled longest, if any has stalled, and returns it. */
    public static <T extends Reply> Optional<T> disconnectLongestStalled(Collection<T> clients) {
        Optional<T> worst = clients.stream()
                .max(Comparator.comparingLong(Reply::stalledNanos))
                .filter(slowest -> slowest.stalledNanos() > STALLED.toNanos());
        worst.ifPresent(Reply::disconnect);
        return worst;
    }
}
