package io.millrace.engine.internal.plan;

import io.millrace.engine.Address;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.EndpointRewrite;
import io.millrace.vm.internal.RewriteAndWrap;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What one direction of many connections does to its packets: their steps as one program, and where they then go.
 * Immutable. Plans come in pairs, made together, and a reply's id is its request's plus one.
 */
public final class Plan {
    /** In a port's id: the packet turns round there, and comes in again. */
    public static final int TURNED = 0x8000;

    static final Plan NONE = new Plan();

    public final int id;
    public final boolean reply;
    public final Plan twin;
    public final int egress;
    public final Code code;
    public final int operandBytes;
    /** The same program for a plain frame, if it fuses and the packet then simply leaves. */
    public final @Nullable EndpointRewrite rewrite;
    /** The same for one that it wraps. */
    public final @Nullable RewriteAndWrap wrap;
    /** What must agree before either of those runs. */
    public final @Nullable Policer policer;

    public final boolean strictTcp;

    /** Whether a filter is on its way, which no packet may get round by a source route or an overlap. */
    public final boolean filtered;

    /** Whether its connection's requests leave from another address than their sender's. */
    public final boolean translatesSource;
    /** The fields outside the key in which a packet must equal the connection's first, or be judged alone. */
    public final long guard;
    /** Whether a packet with a new envelope must be judged again. */
    public final boolean judgedEnvelope;

    public final boolean rewritesSource;
    /** Whether its packets are a mirror's copies, which nobody sent, and so nobody is told about. */
    public final boolean mirrored;

    /** In the request's order. */
    private final Step[] steps;

    private final int[] actionParts;
    private final Action[] actions;
    private final Generation generation;
    private final Generation peerGeneration;
    private final Generation networkGeneration;

    private Plan() {
        this(new Draft(), -2, null);
        generation.retire();
    }

    Plan(Draft draft, int id, @Nullable Plan request) {
        this.id = id;
        reply = request != null;
        steps = request != null ? request.steps : Arrays.copyOf(draft.steps, draft.stepCount);
        egress = reply ? draft.ingress : draft.egress;
        generation = draft.generation;
        peerGeneration = draft.peerGeneration;
        networkGeneration = draft.networkGeneration;
        strictTcp = draft.strictTcp;
        filtered = draft.filtered;
        translatesSource = draft.translatesSource;
        guard = reply ? 0 : draft.guard;
        judgedEnvelope = !reply && draft.judgedEnvelope;
        rewritesSource = reply ? draft.rewritesDestination : draft.rewritesSource;
        mirrored = draft.mirrored;
        Program[] parts = new Program[steps.length];
        Arrays.setAll(parts, part -> reply ? step(part).reply : step(part).request);
        code = Code.of(Program.sequence(List.of(parts)));
        operandBytes = draft.operandBytes(reply);
        actionParts = IntStream.range(0, parts.length)
                .filter(part -> step(part).action(reply) != null)
                .toArray();
        actions = Arrays.stream(actionParts)
                .mapToObj(part -> step(part).action(reply))
                .toArray(Action[]::new);
        // A fused program changes a packet's size only at its very end, so a policer before that may as well come
        // first.
        policer = actions.length == 1 && actions[0] instanceof Policer only && firstWrappedPart() > actionParts[0]
                ? only
                : null;
        if (policer != null) {
            parts[actionParts[0]] = Program.EMPTY;
        }
        Code fusable = policer == null ? code : Code.of(Program.sequence(List.of(parts)));
        rewrite = (egress & TURNED) == 0 ? fusable.endpointRewrite() : null;
        wrap = (egress & TURNED) == 0 ? fusable.rewriteAndWrap() : null;
        twin = request != null ? request : new Plan(draft, id + 1, this);
    }

    public boolean isRetired() {
        return generation.retired || peerGeneration.retired || networkGeneration.retired;
    }

    /** Whether a packet equals its connection's first, whose unkeyed fields these are, in all that the layers read. */
    public boolean passesGuard(Packet packet, long firstUnkeyed) {
        return ((Keys.unkeyed(packet.groups, packet.depth) ^ firstUnkeyed) & guard) == 0;
    }

    public int parts() {
        return steps.length;
    }

    /** The step that this direction meets {@code part}th. */
    public Step step(int part) {
        return steps[reply ? steps.length - 1 - part : part];
    }

    public Action action(int call) {
        return actions[call];
    }

    public int partOfAction(int call) {
        return actionParts[call];
    }

    /** Where a part's operands begin among the plan's. */
    public int operandOffset(int part) {
        int offset = 0;
        for (int before = 0; before < part; before++) {
            offset += reply ? step(before).replyOperandBytes : step(before).requestOperandBytes;
        }
        return offset;
    }

    /** The part after the last that takes this direction out of a tunnel, or 0. */
    public int firstUnwrappedPart() {
        int part = steps.length;
        while (part > 0 && !unwraps(part - 1)) {
            part--;
        }
        return part;
    }

    public int tunnelsUnwrapped() {
        int count = 0;
        for (int part = 0; part < steps.length; part++) {
            count += unwraps(part) ? 1 : 0;
        }
        return count;
    }

    /**
     * Why a packet may not come out of the tunnels that this direction unwraps; null if it may. It must be from a sender that each
     * hears, and for its local end unless a NAT makes it so.
     */
    public @Nullable DropReason tunnelRefusal(Tuple[] groups, int depth) {
        int group = 0;
        boolean translated = false;
        for (int part = 0; part < steps.length; part++) {
            if (unwraps(part)) {
                Tuple outer = groups[group++];
                Address local = step(part).address(outer.ipVersion);
                boolean forLocal = local != null && local.high() == outer.dstHigh && local.low() == outer.dstLow;
                if (group == depth || !(forLocal || translated)) {
                    return DropReason.WRONG_TUNNEL;
                }
                Predicate<Tuple> senders = step(part).senders;
                if (local != null
                        && senders != null
                        && !senders.test(outer)) { // with no address of its family, a translator lies between
                    return DropReason.UNKNOWN_PEER;
                }
                translated = false;
            } else {
                translated |= reply && step(part).replyOperandBytes > 0;
            }
        }
        return null;
    }

    private int firstWrappedPart() {
        int part = 0;
        while (part < steps.length && step(part).role != (reply ? Step.Role.UNWRAPS : Step.Role.WRAPS)) {
            part++;
        }
        return part;
    }

    private boolean unwraps(int part) {
        return step(part).role == (reply ? Step.Role.WRAPS : Step.Role.UNWRAPS);
    }

    boolean isMadeFrom(Draft draft) {
        if (generation != draft.generation
                || peerGeneration != draft.peerGeneration
                || networkGeneration != draft.networkGeneration
                || filtered != draft.filtered
                || translatesSource != draft.translatesSource
                || egress != draft.egress
                || twin.egress != draft.ingress
                || guard != draft.guard
                || mirrored != draft.mirrored
                || judgedEnvelope != draft.judgedEnvelope
                || steps.length != draft.stepCount) {
            return false;
        }
        for (int i = 0; i < steps.length; i++) {
            if (!steps[i].isSameAs(draft.steps[i])) {
                return false;
            }
        }
        return true;
    }
}
