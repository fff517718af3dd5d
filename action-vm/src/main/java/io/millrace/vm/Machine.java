package io.millrace.vm;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Frames;
import io.millrace.parser.internal.Packet;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import java.lang.ref.Reference;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Runs programs on the packets of a burst, without an engine and without allocating. One thread uses a machine at a
 * time; a second, or a burst that a worker is processing, gets an {@link IllegalStateException}.
 *
 * <p>Packets are edited in place, and each gets a verdict in its burst. A malformed one is dropped unchanged; a
 * forwarded one has its own port as its egress. Header views made before a run are stale after it.
 */
public final class Machine {
    private static final byte[] NO_OPERANDS = {};

    private final Scratch operands = new Scratch(Program.MAX_OPERAND_BYTES);
    private final Interpreter interpreter = new Interpreter();
    private final Packet packet = new Packet();
    private final AtomicBoolean running = new AtomicBoolean();

    public Machine() {}

    /**
     * Runs a program on every packet.
     *
     * @throws IllegalArgumentException if the program needs operands
     */
    public void run(Program program, Burst burst) {
        run(program, Frames.of(burst), 0, burst.size(), NO_OPERANDS);
    }

    /**
     * Runs a program on one packet.
     *
     * @throws IllegalArgumentException if the program needs operands
     * @throws IndexOutOfBoundsException if there is no such packet
     */
    public Verdict run(Program program, Burst burst, int index) {
        return run(program, burst, index, NO_OPERANDS);
    }

    /**
     * Runs a program on one packet, with the bytes that its {@code $N} operands read.
     *
     * @throws IllegalArgumentException if they are fewer than {@link Program#operandBytes}
     * @throws IndexOutOfBoundsException if there is no such packet
     */
    public Verdict run(Program program, Burst burst, int index, byte[] operandBytes) {
        run(program, Frames.of(burst), Objects.checkIndex(index, burst.size()), index + 1, operandBytes);
        return burst.verdict(index);
    }

    private void run(Program program, Frames frames, int from, int to, byte[] operandBytes) {
        Code code = Code.of(program);
        if (operandBytes.length < code.operandBytes()) {
            throw new IllegalArgumentException("the program reads %d bytes of operands, but was given %d"
                    .formatted(code.operandBytes(), operandBytes.length));
        }
        frames.requireNotBusy();
        if (!running.compareAndSet(false, true)) {
            throw new IllegalStateException("this machine is in use; each thread needs its own");
        }
        try {
            run(code, frames, from, to, operandBytes);
        } finally {
            running.setRelease(false);
        }
    }

    private void run(Code code, Frames frames, int from, int to, byte[] operandBytes) {
        Memory.copy(operandBytes, 0, operands.address, code.operandBytes());
        frames.version++;
        for (int index = from; index < to; index++) {
            long at = frames.descriptor(index);
            Descriptor.setResult(at, process(code, at));
        }
        frames.writeBack();
        Reference.reachabilityFence(frames);
        Reference.reachabilityFence(operands);
    }

    private int process(Code code, long at) {
        Descriptor.load(at, packet);
        ParseStatus status = packet.parse();
        if (status.isMalformed()) {
            return Descriptor.dropped(DropReason.valueOf(status.name()));
        }
        int result = interpreter.run(code, 0, packet, operands.address, Host.NONE);
        Descriptor.store(at, packet);
        return result != 0 ? result : Descriptor.FORWARDED | Descriptor.port(at);
    }
}
