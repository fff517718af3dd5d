package io.millrace.engine.internal.persist;

/** Why a saved connection was not restored. */
public enum Refusal {
    /** It has been idle past its timeout. */
    EXPIRED,
    /** The engine has no port of that name. */
    NO_PORT,
    /** Today's policy refuses it. */
    DENIED,
    /** The engine has that connection, or another with its reply's addresses. */
    EXISTS,
    /** Another endpoint has its NAT port. */
    NAT_PORT_TAKEN,
    /** The engine, the port or the NAT pool is full. */
    NO_ROOM,
    /** It has a value that no packet could. */
    MALFORMED
}
