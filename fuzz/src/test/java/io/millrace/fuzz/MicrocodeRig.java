package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Packet;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import java.util.Arrays;

/** A packet and its operands in native memory, with a guard byte repeated all around them. */
final class MicrocodeRig {
    private static final int START = 1024;
    private static final int USUAL_FRAME_BYTES = 3072;

    final Packet packet = new Packet();
    private final Interpreter interpreter = new Interpreter();
    private final int size;
    private final Scratch memory;
    private final Scratch operandMemory = new Scratch(Program.MAX_OPERAND_BYTES);
    final long operands = operandMemory.address;
    private final byte guard;
    private int lowest;
    private int end;

    MicrocodeRig(int guard) {
        this(guard, USUAL_FRAME_BYTES);
    }

    MicrocodeRig(int guard, int maxFrameBytes) {
        this.guard = (byte) guard;
        size = START + maxFrameBytes;
        memory = new Scratch(size);
    }

    MicrocodeRig load(byte[] frame) {
        return load(frame, true, START / 2, 0);
    }

    MicrocodeRig load(byte[] frame, boolean ethernet, int headroom, int missing) {
        Memory.fill(memory.address, size, guard);
        Memory.copy(frame, 0, memory.address + START, frame.length);
        lowest = START - headroom;
        end = START + frame.length;
        packet.wrap(memory.address + START, frame.length, headroom, ethernet);
        packet.missing = missing;
        packet.parse();
        return this;
    }

    int run(Code code, byte[] operandBytes) {
        return run(code, operandBytes, Host.NONE);
    }

    /** Only the operands that the code declares are given. */
    int run(Code code, byte[] operandBytes, Host host) {
        setOperands(code, operandBytes);
        return interpreter.run(code, 0, packet, operands, host);
    }

    void setOperands(Code code, byte[] operandBytes) {
        Memory.fill(operands, Program.MAX_OPERAND_BYTES, guard);
        Memory.copy(operandBytes, 0, operands, code.operandBytes());
    }

    byte[] bytes() {
        return read(packet.address, packet.length);
    }

    void assertWithinBounds() {
        assertThat(packet.address - packet.headroom).isEqualTo(memory.address + lowest);
        assertThat(Math.min(packet.headroom, Math.min(packet.length, packet.missing)))
                .isNotNegative();
        assertThat(packet.address + packet.length).isLessThanOrEqualTo(memory.address + end);
        byte[] guards = new byte[size];
        Arrays.fill(guards, guard);
        byte[] all = read(memory.address, size);
        Arrays.fill(all, lowest, end, guard);
        assertThat(Arrays.mismatch(all, guards))
                .as("first guard byte overwritten")
                .isEqualTo(-1);
    }

    static byte[] read(long address, int length) {
        byte[] bytes = new byte[length];
        Memory.copy(address, bytes, 0, length);
        return bytes;
    }
}
