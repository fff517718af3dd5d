package io.millrace.engine.internal.conntrack;

/** One worker's time, and the timeouts as they were when its call began. */
public final class Clock {
    public long now = Long.MIN_VALUE;
    public IdleLimits limits;

    public Clock(IdleLimits limits) {
        this.limits = limits;
    }

    public void advanceTo(long nowNanos) {
        if (nowNanos > now) {
            now = nowNanos;
        }
    }

    /** A flow seen since then is alive, whichever timeout it has. */
    public long surelyAliveSince() {
        return Math.max(now, Long.MIN_VALUE + limits.shortest) - limits.shortest;
    }
}
