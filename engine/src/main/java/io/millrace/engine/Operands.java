package io.millrace.engine;

import io.millrace.engine.internal.slowpath.OperandWriter;
import io.millrace.vm.Program;

/**
 * The values that one connection gives to a shared program, in network order: first all that the request's program reads, and
 * then all that the reply's does. It is part of a {@link Decision}, and allocates nothing.
 *
 * <pre>{@code
 * decision.operands().putAddress(session.baseStation()).putInt(session.downlinkId()).run(UNWRAP, WRAP);
 * }</pre>
 *
 * <p>All of a connection's steps together have 72 bytes each way; with more it is dropped as {@code TOO_MANY_ACTIONS}.
 */
public sealed interface Operands permits OperandWriter {
    Operands putByte(int value);

    Operands putShort(int value);

    Operands putInt(int value);

    Operands putLong(long value);

    /** 4 bytes, or 16. */
    default Operands putAddress(Address address) {
        return putAddress(address.version(), address.high(), address.low());
    }

    /** As the other form, from the parts of an {@link Address}. */
    default Operands putAddress(int version, long high, long low) {
        return version == 4 ? putInt((int) low) : putLong(high).putLong(low);
    }

    /**
     * As {@link Decision#run(Program, Program)}, with these operands.
     *
     * @throws IllegalArgumentException unless the two programs read exactly the bytes that were put, or if either uses {@code
     *     call}
     */
    void run(Program request, Program reply);

    /** As the other form, for a step. */
    void run(Step step);
}
