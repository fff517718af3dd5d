package io.millrace.engine.internal.judge;

import io.millrace.parser.DropReason;

/**
 * A drop that a later layer can lift, so that the order of the layers does not matter. It stands if the end of the packet that
 * it is about is unchanged when the port's last layer has been asked.
 */
public enum Proviso {
    /** For a NAT's own address, on a port that is a forward's. */
    FORWARD(DropReason.NO_CONNECTION),
    /** For a virtual address, and not for this service. */
    OTHER_SERVICE(DropReason.NO_LISTENER),
    /** For an address that a NAT hides. A rule that allows the packet lifts it too. */
    HIDDEN(DropReason.HIDDEN_ADDRESS),
    /** From a backend's service port, with no connection to say which client it answers. It is about the source. */
    STRAY_ANSWER(DropReason.NO_CONNECTION);

    final DropReason reason;

    Proviso(DropReason reason) {
        this.reason = reason;
    }
}
