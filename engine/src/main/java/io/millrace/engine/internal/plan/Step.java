package io.millrace.engine.internal.plan;

import io.millrace.engine.Address;
import io.millrace.parser.internal.Tuple;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import java.util.List;
import java.util.function.Predicate;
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
        UNWRAPS,
        /** It is a router's hop on a port that translates, so the uplink must not learn its addresses. */
        HIDDEN_HOP,
        /** It does nothing, and is the last step of a packet that a translator refuses: it lends the answer its addresses. */
        REFUSES,
        /** The same, for a protocol that the translator does not carry. */
        REFUSES_PROTOCOL
    }

    private static final Program CALL = Program.assemble("call");

    public final Program request;
    public final Program reply;
    public final Role role;
    final int requestOperandBytes;
    final int replyOperandBytes;
    final int hash;

    private final List<Address> addresses;

    /** Which outer groups a tunnel unwraps, by their source; null for any. */
    final @Nullable Predicate<Tuple> senders;

    private final @Nullable Action onRequest;
    private final @Nullable Action onReply;

    public Step(Program request, Program reply) {
        this(request, reply, Role.EDITS, List.of(), null, null, null);
    }

    private Step(
            Program request,
            Program reply,
            Role role,
            List<Address> addresses,
            @Nullable Predicate<Tuple> senders,
            @Nullable Action onRequest,
            @Nullable Action onReply) {
        this.onRequest = onRequest;
        this.onReply = onReply;
        this.request = request;
        this.reply = reply;
        this.role = role;
        this.addresses = addresses;
        this.senders = senders;
        requestOperandBytes = Code.of(request).operandBytes();
        replyOperandBytes = Code.of(reply).operandBytes();
        hash = 31 * System.identityHashCode(onRequest != null ? onRequest : request)
                + System.identityHashCode(onReply != null ? onReply : reply);
    }

    public static Step of(String request, String reply) {
        return new Step(Program.assemble(request), Program.assemble(reply));
    }

    /** A step that only calls an action, in either direction or both. */
    public static Step calling(@Nullable Action onRequest, @Nullable Action onReply) {
        return new Step(
                onRequest == null ? Program.EMPTY : CALL,
                onReply == null ? Program.EMPTY : CALL,
                Role.EDITS,
                List.of(),
                null,
                onRequest,
                onReply);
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
        return new Step(reply, request, opposite, addresses, senders, onReply, onRequest);
    }

    public Step as(Role newRole) {
        return new Step(request, reply, newRole, addresses, senders, onRequest, onReply);
    }

    /** With addresses of its own: a router's, from which to report a packet that it stops, or a tunnel's local end. */
    public Step at(List<Address> own) {
        return new Step(request, reply, role, List.copyOf(own), senders, onRequest, onReply);
    }

    public Step hearing(Predicate<Tuple> heard) {
        return new Step(request, reply, role, addresses, heard, onRequest, onReply);
    }

    public @Nullable Address address(int ipVersion) {
        for (int i = 0; i < addresses.size(); i++) {
            if (addresses.get(i).version() == ipVersion) {
                return addresses.get(i);
            }
        }
        return null;
    }

    @Nullable
    Action action(boolean isReply) {
        return isReply ? onReply : onRequest;
    }

    /** Not identity, since each worker makes its own step for a user's programs. */
    @SuppressWarnings("ReferenceEquality")
    boolean isSameAs(Step other) {
        return this == other
                || (request == other.request
                        && reply == other.reply
                        && role == other.role
                        && addresses == other.addresses
                        && senders == other.senders
                        && onRequest == other.onRequest
                        && onReply == other.onReply);
    }
}
