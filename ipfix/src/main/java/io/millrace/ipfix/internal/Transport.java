package io.millrace.ipfix.internal;

import java.io.Closeable;
import java.io.IOException;

/** Carries whole messages to a destination. For one thread, which it may block. */
public abstract class Transport implements Closeable {
    Transport() {}

    abstract int maxMessageBytes();

    /** Whether a failure means that nothing arrived, and success that all did. A message is then worth keeping. */
    abstract boolean isReliable();

    /** How often the templates must be repeated; {@link Long#MAX_VALUE} for never. */
    abstract long templateIntervalNanos();

    /**
     * Sends a message, unless it has no records. The templates go before it if they are asked for, or if the transport
     * has reason to think that the reader lacks them.
     */
    abstract void send(Message message, boolean withTemplates) throws IOException;
}
