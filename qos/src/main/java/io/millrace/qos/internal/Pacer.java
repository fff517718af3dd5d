package io.millrace.qos.internal;

/** The buckets of a shaper's flows, and of the port that they share. Other threads' schedulers may use the same ones. */
public interface Pacer {
    /** Takes the tokens from the flow's bucket and the port's, if both have them. */
    boolean tryTake(long high, long low, int ipBytes, long now);

    /** As {@link Marker#reserve}; {@code now} if the flow has no rate of its own. */
    long reserveFlow(long high, long low, int ipBytes, long now);

    /** As {@link Marker#reserve}; {@code now} if the port has no rate. */
    long reservePort(int ipBytes, long now);
}
