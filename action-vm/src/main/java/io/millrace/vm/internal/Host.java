package io.millrace.vm.internal;

import io.millrace.parser.internal.Packet;

/** What the {@code call} instruction reaches: meters, mirrors and shapers. */
public interface Host {
    Host NONE = (index, packet) -> 0;

    /**
     * Handles the program's {@code index}th call, counted in the text from 0. It may edit the packet with another
     * interpreter, and leaves it parsed.
     *
     * @return 0 to go on, or a descriptor's result, which stops the program
     */
    int call(int index, Packet packet);
}
