package io.millrace.engine.internal.slowpath;

import io.millrace.engine.Operands;
import io.millrace.engine.Step;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.plan.StepParts;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;

/** Collects the operands of the next step. */
public final class OperandWriter implements Operands {
    private static final int CAPACITY = 2 * Program.MAX_OPERAND_BYTES;

    private final Draft draft;
    private final Scratch values = new Scratch(CAPACITY);
    private int size;

    OperandWriter(Draft draft) {
        this.draft = draft;
    }

    OperandWriter clear() {
        size = 0;
        return this;
    }

    @Override
    public Operands putByte(int value) {
        Memory.put8(next(Byte.BYTES), value);
        return this;
    }

    @Override
    public Operands putShort(int value) {
        Memory.put16(next(Short.BYTES), value);
        return this;
    }

    @Override
    public Operands putInt(int value) {
        Memory.put32(next(Integer.BYTES), value);
        return this;
    }

    @Override
    public Operands putLong(long value) {
        Memory.put64(next(Long.BYTES), value);
        return this;
    }

    OperandWriter putShortIf(boolean wanted, int value) {
        if (wanted) {
            putShort(value);
        }
        return this;
    }

    @Override
    public void run(Program request, Program reply) {
        if (Code.of(request).calls() + Code.of(reply).calls() != 0) {
            throw new IllegalArgumentException("a layer's own microcode may not use call; give it an Action");
        }
        draft.current().run(Shape.BARE, request, reply, take(request, reply));
    }

    @Override
    public void run(Step step) {
        Program request = StepParts.of(step).request().program();
        Program reply = StepParts.of(step).reply().program();
        draft.current().run(step, request, reply, take(request, reply));
    }

    /** Adds a step whose effect on the headers' values the caller knows, and sets. False if the packet is stopped. */
    public boolean add(Step step) {
        Program request = StepParts.of(step).request().program();
        Program reply = StepParts.of(step).reply().program();
        return draft.add(step, request, reply, take(request, reply));
    }

    private long take(Program request, Program reply) {
        if (size != request.operandBytes() + reply.operandBytes()) {
            throw new IllegalArgumentException(
                    "the programs read %d and %d bytes of operands ($N), and were given %d in all"
                            .formatted(request.operandBytes(), reply.operandBytes(), size));
        }
        size = 0;
        return values.address;
    }

    private long next(int bytes) {
        draft.current();
        if (size + bytes > CAPACITY) {
            throw new IllegalArgumentException(
                    "no pair of programs reads more than " + CAPACITY + " bytes of operands");
        }
        size += bytes;
        return values.address + size - bytes;
    }
}
