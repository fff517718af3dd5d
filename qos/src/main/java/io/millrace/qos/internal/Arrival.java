package io.millrace.qos.internal;

/** What a {@link Scheduler} must know of a packet. Its owner reuses one. */
public final class Arrival {
    /** With {@link #low}, the name of the packet's flow, which has a bucket. */
    public long high;

    public long low;
    /** From 0 to 255. Each part of a flow has its own queue. */
    public int part;
    /** 0 is served first. A queue keeps the priority of the packet that began it. */
    public int priority;

    public int ipBytes;
}
