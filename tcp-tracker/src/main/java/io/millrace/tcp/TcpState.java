package io.millrace.tcp;

/** Where a connection is in its life, as seen from between its endpoints. */
public enum TcpState {
    /** A SYN is unanswered, or no valid segment has been seen yet. */
    SYN_SENT("syn-sent"),
    /** A SYN has been answered, and the handshake is not complete. */
    SYN_RECEIVED("syn-received"),
    /** Both SYNs are acknowledged, or the connection was met mid-stream. */
    ESTABLISHED("established"),
    /** One side has sent a FIN; the other may go on sending. */
    HALF_CLOSED("half-closed"),
    /** Both sides have sent a FIN. */
    CLOSED("closed"),
    /** A RST that its receiver would obey came before the second FIN. */
    RESET("reset");

    private final String label;

    TcpState(String label) {
        this.label = label;
    }

    /** The name in reports, such as {@code half-closed}. */
    public String label() {
        return label;
    }
}
