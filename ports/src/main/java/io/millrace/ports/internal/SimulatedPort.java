package io.millrace.ports.internal;

import io.millrace.ports.LivePort;
import io.millrace.ports.PortQueue;

/** A port with no interface behind it, for the command's warm-up and for tests. */
public non-sealed interface SimulatedPort extends LivePort {
    /** A simulated queue has no file descriptor to wait on, so a waiter polls it every millisecond. */
    non-sealed interface Queue extends PortQueue {}

    @Override
    default void stepAside() {}

    @Override
    default void stepIn() {}
}
