package io.millrace.ports.internal.live.vhost;

/** Why a socket cannot be had now: the cause and the remedy, in one line. */
public final class Unavailable extends Exception {
    private static final long serialVersionUID = 1;

    /** Whether another process has it, and so may release it soon. */
    public final boolean busy;

    Unavailable(String line, boolean busy) {
        super(line, null, false, false);
        this.busy = busy;
    }
}
