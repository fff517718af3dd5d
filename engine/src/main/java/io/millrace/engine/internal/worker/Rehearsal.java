package io.millrace.engine.internal.worker;

import static io.millrace.engine.internal.state.FlowRecord.MAX_OPERAND_BYTES;

import io.millrace.engine.internal.plan.Check;
import io.millrace.engine.internal.plan.Draft;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.engine.internal.trace.Report;
import io.millrace.flowtable.internal.Table;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.tcp.internal.Side;
import io.millrace.tcp.internal.Tracker;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Fragmenter;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import java.lang.ref.Reference;
import java.util.HexFormat;
import java.util.OptionalLong;

/** Runs the tracker and the interpreter on copies of a packet and of its connection's state, and reports what they do. */
final class Rehearsal implements Host {
    private static final int SIDE_STRIDE = 32;

    /** The copy, parsed. */
    final Packet packet = new Packet();

    private final Lane lane;
    private final Report report;
    private final Interpreter interpreter = new Interpreter();
    private final Scratch bytes;
    private final Scratch operands = new Scratch(2 * MAX_OPERAND_BYTES);

    @SuppressWarnings("NullAway.Init") // set before any action can be called
    private Plan plan;

    Rehearsal(Lane lane, Report report, Packet original) {
        this.lane = lane;
        this.report = report;
        bytes = new Scratch(original.headroom + original.length + 1);
        packet.wrap(bytes.address + original.headroom, original.length, original.headroom, original.ethernet);
        packet.missing = original.missing;
        Memory.copy(original.address, packet.address, original.length);
        packet.parse();
    }

    void useFlow(int slot, Plan flowPlan) {
        long from = FlowRecord.operands(lane.flows, slot, flowPlan.operandBytes, operands.address + MAX_OPERAND_BYTES);
        Memory.copy(from, operands.address, flowPlan.operandBytes);
    }

    void useRuling(boolean reply) {
        Draft draft = lane.judge.draft();
        Memory.copy(draft.operands(reply), operands.address, draft.operandBytes(reply));
    }

    /** False if a strict port drops the segment. A slot of {@code NONE} stands for a new connection. */
    boolean track(int slot, Plan flowPlan) {
        Group inner = packet.innermost();
        if (!Tracking.isSegment(inner)) {
            return true;
        }
        Scratch state = new Scratch(2 * SIDE_STRIDE + Tracker.SHARED_BYTES);
        long sender = state.address;
        long receiver = sender + SIDE_STRIDE;
        long shared = receiver + SIDE_STRIDE;
        if (slot != Table.NONE) {
            long flow = lane.flows.record(slot);
            long connection = lane.connections.of(flow);
            Memory.copy(FlowRecord.tcpSide(flow), sender, Side.BYTES);
            Memory.copy(FlowRecord.tcpSide(lane.connections.flow(connection, !flowPlan.reply)), receiver, Side.BYTES);
            Memory.copy(ConnectionRecord.tcp(connection), shared, Tracker.SHARED_BYTES);
        }
        int segmentBytes = inner.ipEnd - inner.l4;
        int outcome = Tracker.track(
                shared,
                sender,
                receiver,
                !flowPlan.reply,
                packet.address + inner.l4,
                Math.min(segmentBytes, packet.length - inner.l4),
                segmentBytes);
        if (outcome == Tracker.OUT_OF_WINDOW) {
            report.noteOutOfWindow(nextSeq(sender, receiver), nextSeq(receiver, sender));
        } else if (outcome == Tracker.STATE_CHANGED && slot != Table.NONE) {
            report.notes.add("its connection becomes " + Tracker.state(shared).label());
        }
        Reference.reachabilityFence(state);
        return outcome != Tracker.OUT_OF_WINDOW || !flowPlan.strictTcp;
    }

    /** The packet's result. */
    int run(Plan next) {
        plan = next;
        if (plan.rewritesSource && packet.depth == 1 && packet.innermost().fragmentOffset != 0) {
            FragmentIds.set(packet, lane.datagrams.outsideId());
        }
        packet.parse(); // a later fragment gives back the ports that it borrowed
        list();
        int result = interpreter.run(plan.code, 0, packet, operands.address, this);
        if (result == 0) {
            return Descriptor.FORWARDED | plan.egress;
        }
        int mtu = interpreter.exceededMtu();
        if (mtu == 0) {
            report.notes.add("the program stops it in step " + (interpreter.stoppedPart() + 1));
            return result;
        }
        report.notes.add("it is over the " + mtu + " bytes that fit, so "
                + (interpreter.mayFragment()
                        ? "it is split, and the pieces leave at the next poll"
                        : "its sender is told"));
        int refusal = interpreter.mayFragment() ? new Fragmenter().start(packet, mtu) : result;
        return refusal == 0 ? Descriptor.HELD : refusal;
    }

    @Override
    public int call(int index, Packet called) {
        if (plan.action(index) instanceof Check check) {
            return check.test(called);
        }
        report.notes.add("step " + (plan.partOfAction(index) + 1)
                + " meters, shapes or copies it; that is not tried here, and may drop, mark or delay it");
        return 0;
    }

    private void list() {
        for (int part = 0; part < plan.parts(); part++) {
            Program program = plan.reply ? plan.step(part).reply : plan.step(part).request;
            byte[] values = new byte[program.operandBytes()];
            Memory.copy(operands.address + plan.operandOffset(part), values, 0, values.length);
            if (!program.equals(Program.EMPTY)) {
                report.program
                        .append("# step ")
                        .append(part + 1)
                        .append(
                                values.length == 0
                                        ? ""
                                        : ", operands " + HexFormat.of().formatHex(values))
                        .append('\n')
                        .append(program.disassemble());
            }
        }
    }

    private static OptionalLong nextSeq(long side, long other) {
        return Side.hasSent(side) && Side.hasSent(other)
                ? OptionalLong.of(Integer.toUnsignedLong(Side.nextSeq(side)))
                : OptionalLong.empty();
    }
}
