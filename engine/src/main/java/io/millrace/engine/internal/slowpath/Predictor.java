package io.millrace.engine.internal.slowpath;

import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;

/** Learns what a program does to a packet's header values, by running it on an example. */
final class Predictor {
    /** For experiments (RFC 3692), so no parser looks inside. */
    private static final int OPAQUE_PROTOCOL = 253;

    private final PacketWriter writer = new PacketWriter();
    private final Interpreter interpreter = new Interpreter();
    private final TupleStack simplified = new TupleStack();

    /** Returns the program's result. One that stops the example leaves the stack as it is. */
    int predict(Program program, long operands, TupleStack stack) {
        Tuple inner = stack.innermost();
        Packet example = writer.example(stack);
        boolean opaque = example.status.isMalformed() || example.depth != stack.depth;
        if (opaque) { // such as a fragment of GRE, whose protocol promises headers that no example can have
            simplified.copyFrom(stack.groups, stack.depth);
            simplified.innermost().proto = OPAQUE_PROTOCOL;
            simplified.innermost().setTunnel(TunnelType.NONE);
            example = writer.example(simplified);
        }
        int result = interpreter.run(Code.of(program), 0, example, operands, Host.NONE);
        if (result != 0 || example.parse().isMalformed()) {
            return result;
        }
        Tuple after = example.innermost();
        if (opaque && after.proto == OPAQUE_PROTOCOL) {
            after.proto = inner.proto;
            after.srcPort = inner.srcPort;
            after.dstPort = inner.dstPort;
            after.setTunnel(inner.tunnel);
            after.tunnelId = inner.tunnelId;
        }
        for (int fromInside = 1; fromInside <= Math.min(example.depth, stack.depth); fromInside++) {
            example.groups[example.depth - fromInside].marks = stack.groups[stack.depth - fromInside].marks;
        }
        stack.copyFrom(example.groups, example.depth);
        return result;
    }
}
