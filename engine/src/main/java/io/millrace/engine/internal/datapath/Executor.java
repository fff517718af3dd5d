package io.millrace.engine.internal.datapath;

import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.Action;
import io.millrace.engine.Step;
import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.fragment.Datagrams;
import io.millrace.engine.internal.plan.ActionCall;
import io.millrace.engine.internal.plan.Holder;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.PolicedPacket;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.FrameShape;
import io.millrace.parser.internal.Packet;
import io.millrace.vm.internal.Batch;
import io.millrace.vm.internal.Compilation;
import io.millrace.vm.internal.Fragmenter;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import io.millrace.vm.internal.Routine;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs plans on parsed packets, hosts their actions, and deals with a program that stops. A fragment or a copy goes through the
 * rest of the plan on a further executor, while this one waits.
 */
@SuppressWarnings("NullAway.Init") // the plan and its operands are set before any action can ask
public final class Executor extends ActionCall implements Host, Batch.Policers, Holder.Context, Holder.Resumer {
    /** Enough to split twice and copy twice. */
    public static final int MAX_NESTING = 4;

    private static final int MAX_PIECE_BYTES = 66_000;

    private final Clock clock;
    private final Ports ports;
    private final ExceptionRing exceptions;
    private final Datagrams datagrams;
    private final Responder responder;
    private final Outbox outbox;
    private final Holders holders;
    private final PolicedPacket policed;
    private final @Nullable Executor further;
    private final Interpreter interpreter = new Interpreter();
    private final Fragmenter fragmenter = new Fragmenter();
    private final PlanOperands resumed = new PlanOperands();
    private final Scratch scratch = new Scratch(Holder.MAX_CONTINUATION_BYTES + PacketQueue.HEADROOM + MAX_PIECE_BYTES);
    private final long pieceContinuation = scratch.address;
    private final long pieceAddress = pieceContinuation + Holder.MAX_CONTINUATION_BYTES + PacketQueue.HEADROOM;
    private final Packet piece = new Packet();
    private final Scratch descriptor = new Scratch(Descriptor.BYTES);
    private final Batch single = new Batch(this);

    // The run under way, which the interpreter calls back into.
    private Plan plan;
    private PlanOperands operands;

    private int part;

    public Executor(
            Clock clock,
            Ports ports,
            ExceptionRing exceptions,
            Datagrams datagrams,
            Responder responder,
            Outbox outbox,
            Holders holders,
            Consumer<Throwable> onError,
            int nesting) {
        super(onError);
        this.clock = clock;
        this.ports = ports;
        this.exceptions = exceptions;
        this.datagrams = datagrams;
        this.responder = responder;
        this.outbox = outbox;
        this.holders = holders;
        policed = new PolicedPacket(holders.worker);
        single.descriptors = descriptor.address;
        further = nesting == 0
                ? null
                : new Executor(clock, ports, exceptions, datagrams, responder, outbox, holders, onError, nesting - 1);
    }

    /** Returns the packet's result. {@code shape} is its {@link FrameShape}, or none. */
    int run(Plan next, Packet packet, PlanOperands values, int shape) {
        if (shape == FrameShape.NONE || packet.plainUdp != 0) {
            return resume(next, 0, packet, values);
        }
        Descriptor.store(single.descriptors, packet);
        single.setOperands(0, values.own(next));
        single.left = 0;
        runCompiled(next, shape, single, 1, values);
        if (single.left != 0 && single.steps[0] == 0) {
            return resume(next, 0, packet, values);
        }
        Descriptor.load(single.descriptors, packet);
        if (single.left == 0) {
            return Descriptor.FORWARDED | next.egress;
        }
        packet.parse();
        return resume(next, single.steps[0], packet, values);
    }

    /** Takes packets of a batch as far as compiled code can. Without any, it leaves the first at its first step. */
    void runCompiled(@Nullable Plan next, int shape, Batch batch, long packets, PlanOperands values) {
        Compilation compilation = next == null ? null : next.routines.of(shape);
        Routine routine = compilation == null ? null : compilation.routine();
        if (next == null || routine == null) {
            batch.leave(packets, 0);
            return;
        }
        if (plan != next || operands != values) {
            plan = next;
            operands = values;
        }
        routine.run(packets, batch);
    }

    /** Interprets a plan from one of its steps, and returns the packet's result. */
    int resume(Plan next, int step, Packet packet, PlanOperands values) {
        if (plan != next || operands != values) { // spares the collector's write barrier
            plan = next;
            operands = values;
        }
        int result = interpreter.resume(next.code, step, packet, values.own(next), this);
        return result == 0 ? Descriptor.FORWARDED | next.egress : stopped(packet, result);
    }

    @Override
    public void resume(Packet packet, Plan next, long continuation) {
        packet.parse();
        int step = next.code.startOf(PlanOperands.nextPart(continuation));
        outbox.deliver(packet, next.twin.egress, resume(next, step, packet, resumed.ofContinuation(continuation)));
    }

    /** Tells the sender of a packet that the layers rejected, as the steps so far leave it. */
    void answerRefusal(Packet packet, Evaluation evaluation, Step from) {
        Plan soFar = evaluation.plan;
        if (interpreter.run(soFar.code, 0, packet, evaluation.operands(false), Host.NONE) == 0) {
            DropReason reason = Descriptor.reasonOf(evaluation.result);
            responder.answer(
                    packet,
                    soFar,
                    soFar.parts(),
                    from,
                    evaluation.operands(true),
                    reason,
                    0,
                    evaluation.refusesProtocol);
        }
    }

    int punt(Packet packet, int ingress, PortState charge, boolean byProgram, long userData) {
        return exceptions.punt(packet, ingress, charge, clock.now, byProgram, userData)
                ? Descriptor.PUNTED
                : dropped(DropReason.EXCEPTION_QUEUE_FULL);
    }

    @Override
    public int call(int index, Packet packet) {
        part = plan.partOfAction(index);
        return invoke(plan.action(index), packet, plan.keyOfAction(index, operands.own(plan)));
    }

    @Override
    public boolean conforms(
            long descriptor, int index, long key, int ipVersion, int ipBytes, long srcHigh, long srcLow) {
        Action.Policer policer = plan.policer(index);
        long connection = plan.policersReadConnection ? operands.connectionOf(descriptor) : 0;
        return policer != null
                && tryConform(policer, policed.set(ipVersion, ipBytes, srcHigh, srcLow, key, connection, clock.now));
    }

    @Override
    public long nowNanos() {
        packet();
        return clock.now;
    }

    @Override
    public int worker() {
        packet();
        return holders.worker;
    }

    @Override
    public long connection() {
        packet();
        return operands.connection();
    }

    @Override
    public void mirror(String port) {
        PortState tap = ports.find(port);
        if (!plan.has(Shape.MIRRORED)) {
            outbox.mirror(packet(), tap == null ? Ports.MAX_PORTS : tap.id()); // no port has that id
        }
    }

    @Override
    public void fork(byte[] nextOperands) {
        Packet packet = packet();
        int offset = plan.operandOffset(part + 1);
        if (offset + nextOperands.length > plan.operandBytes) {
            throw new IllegalArgumentException(
                    "the later steps have only " + (plan.operandBytes - offset) + " bytes of operands");
        }
        if (further == null || packet.length > MAX_PIECE_BYTES) {
            outbox.deliver(packet, plan.twin.egress, dropped(DropReason.BUFFER_FULL));
            return;
        }
        Memory.copy(nextOperands, 0, operands.save(plan, part + 1, pieceContinuation) + offset, nextOperands.length);
        Memory.copy(packet.address, pieceAddress, packet.length);
        piece.wrap(pieceAddress, packet.length, PacketQueue.HEADROOM, packet.ethernet);
        piece.missing = packet.missing;
        further.resume(piece, plan, pieceContinuation);
    }

    @Override
    public <H extends Holder> H holder(Holder.Kind<H> kind) {
        return holders.of(kind);
    }

    @Override
    public Plan plan() {
        return plan;
    }

    @Override
    public int continuationBytes() {
        return PlanOperands.continuationBytes(plan);
    }

    @Override
    public void saveContinuation(long to) {
        operands.save(plan, part + 1, to);
    }

    private int stopped(Packet packet, int result) {
        int stoppedPart = interpreter.stoppedPart();
        int mtu = interpreter.exceededMtu();
        if (result == Descriptor.PUNTED) {
            return punt(packet, plan.twin.egress, ports.answerableFor(plan), true, operands.userData());
        }
        if (mtu != 0 && interpreter.mayFragment()) {
            return split(packet, stoppedPart, mtu);
        }
        if (mtu != 0 || result == dropped(DropReason.TTL_EXPIRED) || result == dropped(DropReason.UNTRANSLATABLE)) {
            responder.answer(
                    packet,
                    plan,
                    stoppedPart,
                    plan.step(stoppedPart),
                    operands.twin(plan),
                    Descriptor.reasonOf(result),
                    mtu,
                    false);
        }
        return result;
    }

    /** The pieces start again at the part that stopped the whole, which therefore does nothing before its check. */
    private int split(Packet packet, int stoppedPart, int mtu) {
        if (plan.rewritesSource && Fragmenter.permits(packet) && !packet.groups[0].isFragment() && packet.depth == 1) {
            packet.parse(); // for the addresses as they now are
            Datagrams.setId(packet, datagrams.claimId(packet, operands.connection() * 0x9e3779b97f4a7c15L, clock.now));
        }
        int refusal = fragmenter.start(packet, mtu);
        if (refusal != 0 || further == null) {
            return refusal != 0 ? refusal : dropped(DropReason.TOO_BIG);
        }
        operands.save(plan, stoppedPart, pieceContinuation);
        while (fragmenter.piecesLeft() > 0) {
            piece.wrap(pieceAddress, fragmenter.next(pieceAddress), PacketQueue.HEADROOM, packet.ethernet);
            further.resume(piece, plan, pieceContinuation);
        }
        return Descriptor.HELD;
    }
}
