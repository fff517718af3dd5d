package io.millrace.vm.internal;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Packet;
import io.millrace.vm.Program;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;

/** A packet and operands in native memory, as the engine holds them. */
final class Rig {
    private static final int HEADROOM = 256;

    final Packet packet = new Packet();
    final Interpreter interpreter = new Interpreter();
    private final Scratch memory = new Scratch(1 << 14);
    private final Scratch operands = new Scratch(Program.MAX_OPERAND_BYTES);

    static Code sequence(String... parts) {
        List<Program> programs = Stream.of(parts).map(Program::assemble).toList();
        return Code.of(Program.sequence(programs));
    }

    Rig operands(String hex) {
        byte[] bytes = HexFormat.of().parseHex(hex.replace(" ", ""));
        Memory.copy(bytes, 0, operands.address, bytes.length);
        return this;
    }

    long operandsAddress() {
        return operands.address;
    }

    Rig load(byte[] frame) {
        Memory.copy(frame, 0, memory.address + HEADROOM, frame.length);
        packet.wrap(memory.address + HEADROOM, frame.length, HEADROOM, true);
        packet.parse();
        return this;
    }

    int run(Code code, int fromPart, Host host) {
        return interpreter.run(code, fromPart, packet, operands.address, host);
    }

    byte[] bytes() {
        byte[] bytes = new byte[packet.length];
        Memory.copy(packet.address, bytes, 0, bytes.length);
        return bytes;
    }
}
