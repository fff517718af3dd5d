package io.millrace.engine;

import io.millrace.engine.internal.plan.StepParts;
import io.millrace.engine.internal.plan.StepParts.Half;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One effect of a layer on a connection: what is done to packets that travel as the first did, and what to replies. Replies meet
 * the steps in reverse order. Immutable: make it once, and let connections differ by their {@link Operands}.
 */
public final class Step {
    private static final Program CALL = Program.assemble("call");
    private static final Program CALL_WITH_KEY = Program.assemble("call $0");

    /** A set of addresses. {@code prefix::contains} is one. */
    @FunctionalInterface
    public interface Senders {
        boolean contains(int version, long high, long low);
    }

    static {
        StepParts.grantAccess(step -> step.parts);
    }

    private final StepParts parts;
    private final int hash;

    private Step(Half request, Half reply, List<Address> addresses, boolean hidden, @Nullable Senders senders) {
        parts = new StepParts(request, reply, addresses, hidden, senders);
        hash = parts.hashCode();
    }

    /** Throws {@link IllegalArgumentException} if a program uses {@code call}. */
    public static Step of(Program request, Program reply) {
        if (Code.of(request).calls() + Code.of(reply).calls() != 0) {
            throw new IllegalArgumentException("a layer's own microcode may not use call; give it an Action");
        }
        return new Step(new Half(request, null), new Half(reply, null), List.of(), false, null);
    }

    /** As the other form, from microcode text. */
    public static Step of(String request, String reply) {
        return of(Program.assemble(request), Program.assemble(reply));
    }

    /** A step that calls an action, in either direction or both. */
    public static Step calling(@Nullable Action onRequest, @Nullable Action onReply) {
        return new Step(calling(onRequest), calling(onReply), List.of(), false, null);
    }

    /** The same effect for a connection that begins from the other side. */
    public Step inverse() {
        return new Step(parts.reply(), parts.request(), parts.addresses(), parts.hidden(), parts.senders());
    }

    /**
     * With addresses of its own, one of each family. An ICMP error about a packet that it stops comes from there. If it unwraps a
     * tunnel, a packet to any other address is dropped as {@code WRONG_TUNNEL}.
     */
    public Step at(List<Address> addresses) {
        return new Step(parts.request(), parts.reply(), List.copyOf(addresses), parts.hidden(), parts.senders());
    }

    /** With addresses that the uplink must not learn: an error that no step translates comes from the packet's destination. */
    public Step hidden() {
        return new Step(parts.request(), parts.reply(), parts.addresses(), true, parts.senders());
    }

    /** For a step that unwraps a tunnel: a packet from any other outer source is dropped as {@code UNKNOWN_PEER}. */
    public Step hearing(Senders senders) {
        return new Step(
                parts.request(), parts.reply(), parts.addresses(), parts.hidden(), Objects.requireNonNull(senders));
    }

    private static Half calling(@Nullable Action action) {
        return new Half(action == null ? Program.EMPTY : action.takesKey() ? CALL_WITH_KEY : CALL, action);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return this == other || (other instanceof Step that && hash == that.hash && parts.equals(that.parts));
    }

    @Override
    public int hashCode() {
        return hash;
    }
}
