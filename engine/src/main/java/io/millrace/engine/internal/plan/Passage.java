package io.millrace.engine.internal.plan;

import io.millrace.parser.internal.Packet;

/** One packet's way through a plan, as an {@link Action} may see and steer it. Valid during the action's call. */
public interface Passage {
    /** The most that {@link #saveContext} writes. */
    int MAX_CONTEXT_BYTES = 160;

    long now();

    /** The number of the worker, from 0. */
    int worker();

    /** The same for all of a connection's life, and never another's; 0 for a packet that has none. */
    long connection();

    /** This worker's holder of a kind, made at its first use. */
    <H extends Holder> H holder(Holder.Kind<H> kind);

    /** Sends a copy out through a port's layers, to leave on that port. */
    void mirror(Packet packet, String port);

    /** Sends a copy through the rest of the plan, with these bytes in place of the next step's first operands. */
    void fork(Packet packet, byte[] operands);

    /** With the saved context, what {@link Holder.Resumer} needs to take the packet on from the next step. */
    Plan plan();

    /** A multiple of 8. */
    int contextBytes();

    void saveContext(long to);
}
