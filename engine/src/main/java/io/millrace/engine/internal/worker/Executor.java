package io.millrace.engine.internal.worker;

import static io.millrace.parser.internal.Descriptor.dropped;

import io.millrace.engine.internal.plan.Holder;
import io.millrace.engine.internal.plan.Passage;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.PlainFrame;
import io.millrace.vm.internal.Fragmenter;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import io.millrace.vm.internal.Martians;
import org.jspecify.annotations.Nullable;

/**
 * Runs plans on parsed packets, hosts their actions, and deals with a program that stops. A fragment or a copy goes
 * through the rest of the plan on a further executor, while this one waits.
 */
@SuppressWarnings("NullAway.Init") // the plan is set before any action can ask
final class Executor implements Host, Passage, Holder.Resumer {
    /** Enough to split twice and copy twice. */
    private static final int MAX_NESTING = 4;

    private static final int MAX_PIECE_BYTES = 66_000;
    private static final int TTL_EXPIRED = dropped(DropReason.TTL_EXPIRED);
    private static final int UNTRANSLATABLE = dropped(DropReason.UNTRANSLATABLE);

    /** Where the packet about to be run starts, if it is a plain frame, for which a fused program will do. */
    long plainFrame;

    private final Lane lane;
    private final Responder responder;
    private final Outbox outbox;
    private final Holders holders;
    private final @Nullable Executor further;
    private final Interpreter interpreter = new Interpreter();
    private final Fragmenter fragmenter = new Fragmenter();
    private final Operands operands;
    private final Scratch scratch = new Scratch(MAX_CONTEXT_BYTES + PacketQueue.HEADROOM + MAX_PIECE_BYTES);
    private final long pieceContext = scratch.address;
    private final long pieceAddress = pieceContext + MAX_CONTEXT_BYTES + PacketQueue.HEADROOM;
    private final Packet piece = new Packet();
    private Plan plan;
    private int call;
    private boolean charged;

    Executor(Lane lane, Responder responder, Outbox outbox, Holders holders) {
        this(lane, responder, outbox, holders, MAX_NESTING);
    }

    private Executor(Lane lane, Responder responder, Outbox outbox, Holders holders, int nesting) {
        this.lane = lane;
        this.responder = responder;
        this.outbox = outbox;
        this.holders = holders;
        operands = new Operands(lane);
        further = nesting == 0 ? null : new Executor(lane, responder, outbox, holders, nesting - 1);
    }

    /** The port that answers for a plan's packets: the one they come from, unless that is the uplink. */
    static int policyPort(Lane lane, Plan plan) {
        int ingress = plan.twin.egress;
        return (ingress == lane.core.ports.uplinkId ? plan.egress : ingress) & ~Plan.TURNED;
    }

    /**
     * Returns the packet's result.
     *
     * @param slot the flow that has the operands, or {@link Table#NONE} for those of the judge's last ruling
     */
    int run(Plan next, Packet packet, int slot) {
        long frame = plainFrame;
        plainFrame = 0;
        if (frame == packet.address
                && slot != Table.NONE
                && next.rewrite != null
                && next.policer == null
                && !Martians.isToLinkGroup(frame)
                && next.rewrite.apply(
                        frame, FlowRecord.firstOperands(lane.flows.record(slot)), PlainFrame.isTcp(frame))) {
            return Descriptor.FORWARDED | next.egress;
        }
        operands.useFlow(slot);
        return runFrom(next, 0, packet);
    }

    /** As {@link #run} with the judge's last ruling, for a packet that still belongs to this flow's connection. */
    int runAsRuled(Plan ruled, Packet packet, int slot) {
        plainFrame = 0;
        operands.useRuling(slot);
        return runFrom(ruled, 0, packet);
    }

    /** As {@link #run}, for a packet that the plan's policer, if it has one, has passed already. */
    int runCharged(Plan next, Packet packet, int slot) {
        charged = true;
        int result = run(next, packet, slot);
        charged = false;
        return result;
    }

    @Override
    public void resume(Packet packet, Plan next, long context) {
        packet.parse();
        outbox.deliver(packet, next.twin.egress, runFrom(next, operands.useContext(context), packet));
    }

    /** Tells the sender of a packet that the judge's last ruling refused. */
    void answerRefusal(Packet packet, DropReason reason) {
        Plan soFar = lane.core.plans.of(lane.judge.draft());
        operands.useFlow(Table.NONE);
        if (interpreter.run(soFar.code, 0, packet, operands.own(soFar), Host.NONE) == 0) {
            responder.answer(packet, soFar, soFar.parts(), operands.twin(soFar), reason, 0);
        }
    }

    int punt(Packet packet, int ingress, int chargedPort, boolean byProgram) {
        return lane.core.exceptions.punt(packet, ingress, lane.core.ports.require(chargedPort), lane.now, byProgram)
                ? Descriptor.PUNTED
                : dropped(DropReason.EXCEPTION_QUEUE_FULL);
    }

    @Override
    public int call(int index, Packet packet) {
        call = index;
        return charged ? 0 : plan.action(index).run(packet, this);
    }

    @Override
    public long now() {
        return lane.now;
    }

    @Override
    public int worker() {
        return lane.thread;
    }

    @Override
    public long connection() {
        return operands.connection();
    }

    @Override
    public <H extends Holder> H holder(Holder.Kind<H> kind) {
        return holders.of(kind);
    }

    @Override
    public void mirror(Packet packet, String port) {
        PortState tap = lane.core.ports.find(port);
        outbox.mirror(packet, tap == null ? Ports.MAX_PORTS : tap.id()); // no port has that id
    }

    @Override
    public void fork(Packet packet, byte[] nextOperands) {
        if (further == null || packet.length > MAX_PIECE_BYTES) {
            lane.accounts.settleLate(packet, plan.twin.egress, dropped(DropReason.BUFFER_FULL));
            return;
        }
        int nextPart = plan.partOfAction(call) + 1;
        long own = operands.save(plan, nextPart, pieceContext);
        Memory.copy(nextOperands, 0, own + plan.operandOffset(nextPart), nextOperands.length);
        Memory.copy(packet.address, pieceAddress, packet.length);
        piece.wrap(pieceAddress, packet.length, PacketQueue.HEADROOM, packet.ethernet);
        piece.missing = packet.missing;
        further.resume(piece, plan, pieceContext);
    }

    @Override
    public Plan plan() {
        return plan;
    }

    @Override
    public int contextBytes() {
        return Operands.contextBytes(plan);
    }

    @Override
    public void saveContext(long to) {
        operands.save(plan, plan.partOfAction(call) + 1, to);
    }

    private int runFrom(Plan next, int part, Packet packet) {
        if (plan != next) { // spares the collector's write barrier
            plan = next;
        }
        int result = interpreter.run(next.code, part, packet, operands.own(next), this);
        return result == 0 ? Descriptor.FORWARDED | next.egress : stopped(packet, result);
    }

    private int stopped(Packet packet, int result) {
        int part = interpreter.stoppedPart();
        int mtu = interpreter.exceededMtu();
        if (result == Descriptor.PUNTED) {
            return punt(packet, plan.twin.egress, policyPort(lane, plan), true);
        }
        if (mtu != 0 && interpreter.mayFragment()) {
            return split(packet, part, mtu);
        }
        if (mtu != 0 || result == TTL_EXPIRED || result == UNTRANSLATABLE) {
            responder.answer(packet, plan, part, operands.twin(plan), Descriptor.reasonOf(result), mtu);
        }
        return result;
    }

    /** The pieces start again at the part that stopped the whole, which therefore does nothing before its check. */
    private int split(Packet packet, int part, int mtu) {
        if (plan.rewritesSource && Fragmenter.permits(packet) && !packet.groups[0].isFragment() && packet.depth == 1) {
            packet.parse(); // for the addresses as they now are
            FragmentIds.set(
                    packet, lane.datagrams.claimId(packet, operands.connection() * 0x9e3779b97f4a7c15L, lane.now));
        }
        int refusal = fragmenter.start(packet, mtu);
        if (refusal != 0 || further == null) {
            return refusal != 0 ? refusal : dropped(DropReason.TOO_BIG);
        }
        operands.save(plan, part, pieceContext);
        while (fragmenter.piecesLeft() > 0) {
            piece.wrap(pieceAddress, fragmenter.next(pieceAddress), PacketQueue.HEADROOM, packet.ethernet);
            further.resume(piece, plan, pieceContext);
        }
        return Descriptor.HELD;
    }
}
