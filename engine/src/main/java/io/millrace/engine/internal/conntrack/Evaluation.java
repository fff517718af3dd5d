package io.millrace.engine.internal.conntrack;

import static io.millrace.engine.internal.conntrack.FlowRecord.MAX_OPERAND_BYTES;

import io.millrace.engine.Layer;
import io.millrace.engine.Step;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.engine.internal.port.PortState;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.TupleStack;
import io.millrace.vm.Program;
import org.jspecify.annotations.Nullable;

/** What a port's layers said about one packet or connection. The slow path fills it in, and reuses it. */
@SuppressWarnings("NullAway.Init") // each field is set by the evaluation that makes it meaningful
public final class Evaluation {
    /** The result while no layer has stopped the packet. Any other is a {@link Descriptor} result. */
    public static final int PASSES = 0;

    /** A word more than the operands, since they are copied by whole words. */
    private static final int AREA_BYTES = MAX_OPERAND_BYTES + Long.BYTES;

    // What was evaluated.
    public final TupleStack request = new TupleStack();
    public final FlowKey key = new FlowKey();

    /** A controller's layer, asked in place of a punt. */
    public @Nullable Layer installed;

    // The answer.
    public int result;

    /** A layer's own name for its drop. */
    public @Nullable String dropName;

    /** The port whose layer gave that name. */
    public PortState droppedOn;

    /** Set if the sender of a refused packet is to be told: the step whose address the answer comes from, if it has one. */
    public @Nullable Step answeredBy;

    /** Whether it is the packet's protocol that cannot be translated. */
    public boolean refusesProtocol;

    public final Shape shape = new Shape();

    /** The requests' plan, if the packet passes or is answered. */
    public Plan plan;

    /** The packet as it would leave. */
    public final TupleStack leaving = new TupleStack();

    /** False if no packet is to be taken for a reply. Its key is then that of the request, reversed. */
    public boolean expectsReplies;

    /** Only if the packet passes and makes a connection. */
    public final FlowKey replyKey = new FlowKey();

    /** Whether a reply needs no check, so that its flow may have its plan before one comes. Set with the key. */
    public boolean admitsAnyReply;

    /** The port whose layers were asked first, unless the packet had none to go to. */
    public PortConfig first;

    /** The port whose layers were asked second. */
    public @Nullable PortConfig peer;

    public long userData;
    public long dependencies;
    public long evaluatedAt;

    /** False if a layer knew that it saw stored headers, and so may not have checked them. */
    public boolean checkedOuterHeaders;

    public final Reservations reservations;

    private final Scratch operands = new Scratch(3 * AREA_BYTES);
    private int requestBytes;
    private int replyBytes;

    public Evaluation(Reservations reservations) {
        this.reservations = reservations;
    }

    /** Forgets the last answer, and gives back what was reserved for it. */
    public void clear() {
        reservations.release();
        result = requestBytes = replyBytes = 0;
        userData = dependencies = 0;
        refusesProtocol = false;
        checkedOuterHeaders = expectsReplies = true;
        installed = null;
        dropName = null;
        answeredBy = null;
        peer = null;
    }

    /** Adds a step, with the operands of its request's program and then of its reply's. False if a flow could not hold it. */
    public boolean add(Step step, Program onRequest, Program onReply, long values) {
        int moreRequest = onRequest.operandBytes();
        int moreReply = onReply.operandBytes();
        if (shape.size == Shape.MAX_STEPS
                || Math.max(requestBytes + moreRequest, replyBytes + moreReply) > MAX_OPERAND_BYTES) {
            return false;
        }
        shape.add(step, onRequest, onReply);
        replyBytes += moreReply;
        copy(values, operands(false) + requestBytes, moreRequest);
        copy(values + moreRequest, operands(true), moreReply);
        requestBytes += moreRequest;
        return true;
    }

    /** Replies meet the steps in reverse, so their operands grow downward, and the last step's come first. */
    public long operands(boolean reply) {
        return reply ? operands.address + AREA_BYTES + MAX_OPERAND_BYTES - replyBytes : operands.address;
    }

    /** Whether a connection's flow has these operands. */
    public boolean hasOperandsOf(Connections table, long connection, boolean reply) {
        int bytes = reply ? replyBytes : requestBytes;
        long theirs = FlowRecord.operands(
                table.flows, ConnectionRecord.flow(connection, reply), bytes, operands.address + 2 * AREA_BYTES);
        for (int at = 0; at < bytes; at++) {
            if (Memory.u8(operands(reply) + at) != Memory.u8(theirs + at)) {
                return false;
            }
        }
        return true;
    }

    /** Whether a connection's record already says all that cannot change in a published one. */
    public boolean fits(Connections table, long connection) {
        return table.keyOf(connection, true).isSameAs(replyKey)
                && hasOperandsOf(table, connection, false)
                && hasOperandsOf(table, connection, true)
                && ConnectionRecord.lease(connection, 0) == reservations.lease(0)
                && ConnectionRecord.lease(connection, 1) == reservations.lease(1)
                && ConnectionRecord.port(connection) == first.port.id()
                && ConnectionRecord.peerPort(connection) == peerId();
    }

    int peerId() {
        return peer == null ? ConnectionRecord.NONE : peer.port.id();
    }

    private static void copy(long from, long to, int bytes) {
        for (int at = 0; at < bytes; at++) {
            Memory.put8(to + at, Memory.u8(from + at));
        }
    }
}
