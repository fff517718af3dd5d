package io.millrace.engine.internal.plan;

import static io.millrace.engine.internal.state.FlowRecord.MAX_OPERAND_BYTES;

import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import java.util.Arrays;

/** The steps and operands that layers have asked for so far. One worker reuses it for every decision. */
public final class Draft {
    public static final int MAX_STEPS = 32;

    private static final Generation NO_GENERATION = new Generation();
    private static final Step NO_STEP = Step.of("", "");
    /** A word either side, since operands are copied by whole words. */
    private static final int AREA_BYTES = MAX_OPERAND_BYTES + Long.BYTES;

    final Step[] steps = new Step[MAX_STEPS];
    int stepCount;

    public int ingress;
    public int egress;
    public Generation generation = NO_GENERATION;
    public Generation peerGeneration = NO_GENERATION;
    /** Retired when a port joins the network, which may take this connection's packets. */
    public Generation networkGeneration = NO_GENERATION;

    public boolean strictTcp;

    /** Whether a filter is on the connection's way, in either direction. */
    public boolean filtered;

    /** Whether it leaves from another address than its sender's. */
    public boolean translatesSource;
    /** The bits of {@code Keys.unkeyed} that the decision depends on. */
    public long guard;
    /** Whether a layer read an outer group, which a flow's identity leaves out. */
    public boolean judgedEnvelope;

    public boolean rewritesSource;
    public boolean rewritesDestination;
    public boolean mirrored;

    private final Scratch scratch = new Scratch(2 * AREA_BYTES);
    private int requestBytes;
    private int replyBytes;

    public Draft() {
        Arrays.fill(steps, NO_STEP);
    }

    public void begin(int ingressPort) {
        ingress = egress = ingressPort;
        stepCount = requestBytes = replyBytes = 0;
        guard = 0;
        filtered = translatesSource = strictTcp = judgedEnvelope = rewritesSource = rewritesDestination = false;
    }

    /** Adds a step, whose operands the caller then writes at {@link #lastRequestOperands} and {@link #replyOperands}. */
    public boolean add(Step step) {
        if (stepCount == MAX_STEPS
                || requestBytes + step.requestOperandBytes > MAX_OPERAND_BYTES
                || replyBytes + step.replyOperandBytes > MAX_OPERAND_BYTES) {
            return false;
        }
        if (steps[stepCount] != step) { // spares the collector's write barrier
            steps[stepCount] = step;
        }
        stepCount++;
        requestBytes += step.requestOperandBytes;
        replyBytes += step.replyOperandBytes;
        return true;
    }

    public int steps() {
        return stepCount;
    }

    public long requestOperands() {
        return scratch.address;
    }

    public long lastRequestOperands() {
        return scratch.address + requestBytes - steps[stepCount - 1].requestOperandBytes;
    }

    /** Replies meet the steps in reverse, so their operands grow downward, and the last step's come first. */
    public long replyOperands() {
        return scratch.address + AREA_BYTES + MAX_OPERAND_BYTES - replyBytes;
    }

    public long operands(boolean reply) {
        return reply ? replyOperands() : requestOperands();
    }

    public int operandBytes(boolean reply) {
        return reply ? replyBytes : requestBytes;
    }

    public boolean hasOperands(boolean reply, long others) {
        long own = operands(reply);
        for (int at = 0; at < operandBytes(reply); at++) {
            if (Memory.u8(own + at) != Memory.u8(others + at)) {
                return false;
            }
        }
        return true;
    }

    int hash() {
        int hash = (System.identityHashCode(generation) * 31 + System.identityHashCode(peerGeneration)) * 31 + ingress;
        for (int i = 0; i < stepCount; i++) {
            hash = hash * 31 + steps[i].hash;
        }
        return (hash * 31 + egress) * 0x9e3779b9;
    }
}
