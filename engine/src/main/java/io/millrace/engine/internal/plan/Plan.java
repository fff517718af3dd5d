package io.millrace.engine.internal.plan;

import io.millrace.engine.Action;
import io.millrace.engine.Step;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Keys;
import io.millrace.parser.internal.Packet;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Routines;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What one direction of many connections does to its packets: their steps as one program, and where they then go. Plans come in
 * pairs, made together, and a reply's id is its request's plus one. A part is a step, counted in the order in which this direction
 * meets them.
 */
public final class Plan {
    /** In a port's id: the packet hairpins there, and comes in again. */
    public static final int HAIRPIN = 0x8000;

    public final int id;
    public final boolean reply;
    public final Plan twin;
    public final int egress;

    /** The port whose layers were asked first. */
    public final int port;

    public final Code code;
    public final int operandBytes;

    public final Routines routines;

    /** The fields outside the key in which a packet must equal its connection's first, or be evaluated by itself. */
    public final long guard;

    public final boolean rewritesSource;
    public final boolean policersReadConnection;

    final Shape shape;

    /** How many connections have the pair. */
    final AtomicInteger users;

    private final int flags;
    private final int[] actionParts;
    private final Action[] actions;

    /** The actions again, where they are policers, since testing for an interface is slow on the packet path. */
    private final Action.@Nullable Policer[] policers;

    /** For each action, where its key lies among the operands; or -1. */
    private final int[] keyOffsets;

    private final Generation generation;
    private final Generation peerGeneration;
    private final Generation networkGeneration;
    private final Generation[] revisions;

    Plan(Shape shape, int id, @Nullable Plan request) {
        this.shape = shape;
        this.id = id;
        reply = request != null;
        users = request != null ? request.users : new AtomicInteger();
        egress = reply ? shape.ingress : shape.egress;
        port = shape.port;
        generation = shape.generation;
        peerGeneration = shape.peerGeneration;
        networkGeneration = shape.networkGeneration;
        revisions = shape.revisions;
        flags = reply ? shape.flags & ~Shape.READS_OUTER_HEADERS : shape.flags;
        guard = reply ? 0 : shape.guard;
        rewritesSource = has(reply ? Shape.REWRITES_DESTINATION : Shape.REWRITES_SOURCE);

        Program whole = Program.sequence(
                IntStream.range(0, parts()).mapToObj(this::program).toList());
        code = Code.of(whole);
        routines = new Routines(whole);
        operandBytes = code.operandBytes();
        actionParts = IntStream.range(0, parts())
                .filter(part -> StepParts.of(step(part)).half(reply).action() != null)
                .toArray();
        actions = Arrays.stream(actionParts)
                .mapToObj(part -> StepParts.of(step(part)).half(reply).action())
                .toArray(Action[]::new);
        policers = Arrays.stream(actions)
                .map(action -> action instanceof Action.Policer policer ? policer : null)
                .toArray(Action.Policer[]::new);
        policersReadConnection =
                Arrays.stream(policers).anyMatch(policer -> policer != null && policer.readsConnection());
        keyOffsets = Arrays.stream(actionParts)
                .map(part -> program(part).operandBytes() == 0 ? -1 : operandOffset(part))
                .toArray();

        twin = request != null ? request : new Plan(shape, id + 1, this);
    }

    /** Whether it has one of {@link Shape}'s flags. */
    public boolean has(int flag) {
        return (flags & flag) != 0;
    }

    public boolean isRetired() {
        for (Generation revision : revisions) {
            if (revision.retired) {
                return true;
            }
        }
        return generation.retired || peerGeneration.retired || networkGeneration.retired;
    }

    /** Whether a packet equals its connection's first, whose unkeyed fields these are, in all that the layers read. */
    public boolean passesGuard(Packet packet, long firstUnkeyed) {
        return ((Keys.unkeyed(packet.groups, packet.depth) ^ firstUnkeyed) & guard) == 0;
    }

    public int parts() {
        return shape.size;
    }

    public Step step(int part) {
        return shape.steps[stepOf(part)];
    }

    public Program program(int part) {
        return shape.programs[2 * stepOf(part) + (reply ? 1 : 0)];
    }

    public int calls() {
        return actions.length;
    }

    public Action action(int call) {
        return actions[call];
    }

    public Action.@Nullable Policer policer(int call) {
        return policers[call];
    }

    /** The key of an action that takes one, from the plan's operands; else 0. */
    public long keyOfAction(int call, long operands) {
        return keyOffsets[call] < 0 ? 0 : Memory.i64(operands + keyOffsets[call]);
    }

    public int partOfAction(int call) {
        return actionParts[call];
    }

    /** Where a part's operands begin among the plan's. */
    public int operandOffset(int part) {
        int offset = 0;
        for (int before = 0; before < part; before++) {
            offset += program(before).operandBytes();
        }
        return offset;
    }

    /** Whether a part takes this direction out of a tunnel. */
    public boolean unwraps(int part) {
        return isIn(reply ? shape.wraps : shape.unwraps, part);
    }

    public int tunnelsUnwrapped() {
        return Integer.bitCount(reply ? shape.wraps : shape.unwraps);
    }

    /** The part after the last that {@link #unwraps}, or 0. */
    public int firstUnwrappedPart() {
        int part = parts();
        while (part > 0 && !unwraps(part - 1)) {
            part--;
        }
        return part;
    }

    private boolean isIn(int stepBits, int part) {
        return (stepBits >>> stepOf(part) & 1) != 0;
    }

    private int stepOf(int part) {
        return reply ? shape.size - 1 - part : part;
    }
}
