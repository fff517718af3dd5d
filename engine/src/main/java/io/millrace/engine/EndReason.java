package io.millrace.engine;

import java.util.Locale;

/** Why a connection ended. Later releases may add reasons. */
public enum EndReason {
    /** It was idle past its timeout. */
    EXPIRED,
    /** It had closed, and a new connection took its addresses and ports. */
    REUSED,
    /** It had closed, and a new connection needed its room or its NAT port. */
    RECLAIMED,
    /** A new policy refuses it, or its port was removed. */
    REVOKED,
    /** The embedder removed it. */
    REMOVED,
    /** It was unconfirmed, and a new connection needed the room. */
    EVICTED,
    /** The engine was closed. */
    SHUTDOWN;

    /** The name in reports, such as {@code expired}. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
