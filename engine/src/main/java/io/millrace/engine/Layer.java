package io.millrace.engine;

import java.util.Locale;

/**
 * One stage of a port's policy. It decides a connection's first packet, and what it asks for is then done to every
 * packet of the connection, and undone on every reply, without it.
 *
 * <pre>{@code
 * Layer members = decision -> {
 *     boolean leaving = decision.isOutbound() && decision.hasIp();
 *     if (leaving && !sessions.contains(decision.source().address())) {
 *         decision.drop();
 *     }
 * };
 * }</pre>
 *
 * <p>Workers call it, several at once, on the packet path: it must be thread-safe and should not block. If it throws, that
 * packet is dropped and what it threw goes to {@link Engine.Builder#onError}; only the JVM's {@link InternalError} escapes.
 *
 * <p>It may be asked again about a connection at any packet, and always is after the port's policy changes. Another answer moves
 * or ends the connection, so choose among backends by a hash of the source, not in turn. It is also asked about every packet that
 * belongs to no connection, such as a frame that is not IP, and about first packets that are then refused. So the number of calls
 * is no count of connections.
 *
 * <p>It may pass the decision to a built-in layer, whose {@link Traits} it then has too. Meters or shapers with equal settings that
 * it calls share their buckets.
 */
@FunctionalInterface
public interface Layer {
    /** Doing nothing passes the packet on to the next layer. */
    void decide(Decision decision);

    /** The addresses that it owns, the bytes that it adds and the like. Asked once for each policy that has it. */
    default Traits traits() {
        return Traits.UNKNOWN;
    }

    /** What explanations and metrics call it. By default its class's name in lower case, or "custom" for a lambda. */
    default String name() {
        Class<?> type = getClass();
        return type.isSynthetic() || type.isAnonymousClass()
                ? "custom"
                : type.getSimpleName().toLowerCase(Locale.ROOT);
    }
}
