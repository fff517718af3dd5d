package io.millrace.engine;

import java.util.Locale;

/**
 * One stage of a port's policy. It decides a connection's first packet, and what it asks for is then done to every
 * packet of the connection, and undone on every reply, without it.
 *
 * <pre>{@code
 * Layer members = decision -> {
 *     boolean leaving = decision.isOutbound() && decision.ipVersion() != 0;
 *     if (leaving && !sessions.contains(decision.source().address())) {
 *         decision.drop();
 *     }
 * };
 * }</pre>
 *
 * <p>Workers call it, several at once, on the packet path: it must be thread-safe and should not block. It is asked
 * again about a connection after the port's policy changes, and about every packet that belongs to no connection, such
 * as a frame that is not IP. If it throws, that packet is dropped and the exception goes to {@link
 * Engine.Builder#onError}.
 */
@FunctionalInterface
public interface Layer {
    /** Doing nothing passes the packet on to the next layer. */
    void decide(Decision decision);

    /** What explanations and metrics call it. By default its class's name in lower case, or "custom" for a lambda. */
    default String name() {
        Class<?> type = getClass();
        return type.isSynthetic() || type.isAnonymousClass()
                ? "custom"
                : type.getSimpleName().toLowerCase(Locale.ROOT);
    }
}
