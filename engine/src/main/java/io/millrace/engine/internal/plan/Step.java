package io.millrace.engine.internal.plan;

import io.millrace.engine.Address;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One effect of a layer on a connection: microcode for the direction of its first packet, and the inverse for replies.
 * Immutable, and shared among connections, which differ only in their operands.
 */
public final class Step {
    /** What the engine must know of a step beyond its microcode. */
    public enum Role {
        EDITS,
        /** The request goes into a tunnel, and the reply comes out. */
        WRAPS,
        UNWRAPS
    }

    public final Program request;
    public final Program reply;
    final Role role;
    final int requestOperandBytes;
    final int replyOperandBytes;
    final int hash;

    private final List<Address> addresses;

    public Step(Program request, Program reply) {
        this(request, reply, Role.EDITS, List.of());
    }

    private Step(Program request, Program reply, Role role, List<Address> addresses) {
        this.request = request;
        this.reply = reply;
        this.role = role;
        this.addresses = addresses;
        requestOperandBytes = Code.of(request).operandBytes();
        replyOperandBytes = Code.of(reply).operandBytes();
        hash = 31 * System.identityHashCode(request) + System.identityHashCode(reply);
    }

    public static Step of(String request, String reply) {
        return new Step(Program.assemble(request), Program.assemble(reply));
    }

    /** For a user's program, which has neither operands nor a host. */
    public static Program requireSelfContained(Program program) {
        if (Code.of(program).operandBytes() != 0 || Code.of(program).calls() != 0) {
            throw new IllegalArgumentException("a layer's own microcode may use neither operands ($N) nor call");
        }
        return program;
    }

    /** The same effect for a connection that begins from the other side. */
    public Step inverse() {
        Role opposite = role == Role.WRAPS ? Role.UNWRAPS : role == Role.UNWRAPS ? Role.WRAPS : role;
        return new Step(reply, request, opposite, addresses);
    }

    public Step as(Role newRole) {
        return new Step(request, reply, newRole, addresses);
    }

    /** With addresses of its own: a router's, from which to report an expired packet, or a tunnel's local end. */
    public Step at(List<Address> own) {
        return new Step(request, reply, role, List.copyOf(own));
    }

    public @Nullable Address address(int ipVersion) {
        for (int i = 0; i < addresses.size(); i++) {
            if (addresses.get(i).version() == ipVersion) {
                return addresses.get(i);
            }
        }
        return null;
    }

    /** Not identity, since each worker makes its own step for a user's programs. */
    @SuppressWarnings("ReferenceEquality")
    boolean isSameAs(Step other) {
        return this == other
                || (request == other.request
                        && reply == other.reply
                        && role == other.role
                        && addresses == other.addresses);
    }
}
