package io.millrace.vm.internal;

/**
 * A program compiled for one shape of frame. It writes the bytes that the {@link Interpreter} would, which a property test holds it
 * to. At a step that it cannot take for a packet, it leaves that packet for the interpreter to go on with.
 *
 * <p>A class, since a call through an interface costs more where there are many kinds.
 */
public abstract class Routine {
    /**
     * Runs the packets of a batch that have a bit in {@code packets}. A program with a {@code call} stops at the first that it leaves,
     * so that its host meets them in order.
     */
    public abstract void run(long packets, Batch batch);
}
