package io.millrace.engine.internal.observe;

import io.millrace.engine.Connection;
import io.millrace.engine.Explanation;
import io.millrace.engine.Port;
import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.plan.ActionCall;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.slowpath.HeaderText;
import io.millrace.engine.internal.slowpath.Segments;
import io.millrace.engine.internal.slowpath.Upcall;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.tcp.internal.Side;
import io.millrace.tcp.internal.Tracker;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Fragmenter;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import java.lang.ref.Reference;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Runs the tracker and the interpreter on copies of a packet and of its connection's state, and reports what they do. */
final class DryRun extends ActionCall implements Host {
    private static final int SIDE_STRIDE = 32;

    /** The copy, parsed. */
    final Packet packet = new Packet();

    private final Packet original = new Packet();
    private final long now;
    private final List<String> notes;
    private final StringBuilder listing = new StringBuilder();
    private final Interpreter interpreter = new Interpreter();
    private final Scratch bytes;
    private final Scratch operands = new Scratch(2 * FlowRecord.MAX_OPERAND_BYTES);
    private final Scratch tcp = new Scratch(2 * SIDE_STRIDE + Tracker.SHARED_BYTES);
    private boolean outOfWindow;
    private OptionalLong expectedSeq = OptionalLong.empty();
    private OptionalLong expectedAck = OptionalLong.empty();

    @SuppressWarnings("NullAway.Init") // set before any action can be called
    private Plan plan;

    DryRun(long descriptor, long now, List<String> notes) {
        super(failure -> notes.add("an action threw " + failure));
        this.now = now;
        this.notes = notes;
        Descriptor.load(descriptor, original);
        original.parse();
        bytes = new Scratch(original.headroom + original.length + 1);
        packet.wrap(bytes.address + original.headroom, original.length, original.headroom, original.ethernet);
        packet.missing = original.missing;
        Memory.copy(original.address, packet.address, original.length);
        packet.parse();
    }

    long operandsOf(Connections table, int slot, Plan flowPlan) {
        return FlowRecord.operands(
                table.flows, slot, flowPlan.operandBytes, operands.address + FlowRecord.MAX_OPERAND_BYTES);
    }

    /** False if a strict port drops the segment. A slot of {@code NONE} stands for a new connection. */
    boolean track(Connections table, int slot, Plan flowPlan) {
        if (!Segments.isSegment(packet.innermost())) {
            return true;
        }
        long sender = tcp.address;
        long receiver = sender + SIDE_STRIDE;
        long shared = receiver + SIDE_STRIDE;
        Memory.fill(sender, 2 * SIDE_STRIDE + Tracker.SHARED_BYTES, 0);
        if (slot != Connections.NONE) {
            long connection = table.record(table.indexOf(slot));
            Memory.copy(FlowRecord.tcpSide(table.flow(connection, flowPlan.reply)), sender, Side.BYTES);
            Memory.copy(FlowRecord.tcpSide(table.flow(connection, !flowPlan.reply)), receiver, Side.BYTES);
            Memory.copy(ConnectionRecord.tcp(connection), shared, Tracker.SHARED_BYTES);
        }
        int outcome = Segments.track(packet, flowPlan.reply, flowPlan.has(Shape.STRICT_TCP), shared, sender, receiver);
        if (outcome == Tracker.OUT_OF_WINDOW) {
            outOfWindow = true;
            String next = "";
            if (Side.hasSent(sender) && Side.hasSent(receiver)) {
                expectedSeq = OptionalLong.of(Integer.toUnsignedLong(Side.nextSeq(sender)));
                expectedAck = OptionalLong.of(Integer.toUnsignedLong(Side.nextSeq(receiver)));
                next = "; seq " + expectedSeq.getAsLong() + " and ack " + expectedAck.getAsLong() + " come next";
            }
            notes.add("it is outside the TCP window, and changes no state" + next);
        } else if (outcome == Tracker.STATE_CHANGED && slot != Connections.NONE) {
            notes.add("its connection becomes " + Tracker.state(shared).label());
        }
        return outcome != Tracker.OUT_OF_WINDOW || !flowPlan.has(Shape.STRICT_TCP);
    }

    /** The packet's result. */
    int run(Upcall upcall, Plan next, long values) {
        plan = next;
        Memory.copy(values, operands.address, plan.operandBytes);
        Reference.reachabilityFence(upcall);
        upcall.prepareFor(plan);
        list();
        int result = interpreter.run(plan.code, 0, packet, operands.address, this);
        int mtu = interpreter.exceededMtu();
        if (result == 0) {
            return Descriptor.FORWARDED | plan.egress;
        }
        if (mtu == 0) {
            notes.add("the program stops it in step " + (interpreter.stoppedPart() + 1));
            return result;
        }
        notes.add("it is over the " + mtu + " bytes that fit, so "
                + (interpreter.mayFragment()
                        ? "it is split, and the pieces leave at the next poll"
                        : "its sender is told"));
        int refusal = interpreter.mayFragment() ? new Fragmenter().start(packet, mtu) : result;
        return refusal == 0 ? Descriptor.HELD : refusal;
    }

    Explanation report(
            Port from,
            Explanation.Lookup lookup,
            @Nullable Connection connection,
            List<Explanation.Ruling> rulings,
            int result,
            @Nullable Port egress) {
        packet.parse();
        byte[] left = new byte[packet.length];
        Memory.copy(packet.address, left, 0, left.length);
        Explanation report = new Report(
                from,
                HeaderText.describe(original),
                lookup,
                Optional.ofNullable(connection),
                List.copyOf(rulings),
                listing.toString(),
                egress == null ? List.of() : HeaderText.changes(original, packet),
                List.copyOf(notes),
                outOfWindow,
                expectedSeq,
                expectedAck,
                result,
                Optional.ofNullable(egress),
                left,
                now);
        Reference.reachabilityFence(this); // which keeps the copy's memory
        return report;
    }

    @Override
    public int call(int index, Packet called) {
        if (plan.action(index).isCheck()) {
            return invoke(plan.action(index), called, plan.keyOfAction(index, operands.address));
        }
        notes.add("step " + (plan.partOfAction(index) + 1)
                + " meters, shapes or copies it; that is not tried here, and may drop, mark or delay it");
        return 0;
    }

    @Override
    public long nowNanos() {
        return now;
    }

    // A check only looks at the packet, so it is told of no connection or worker, and copies nothing.

    @Override
    public long connection() {
        return 0;
    }

    @Override
    public int worker() {
        return 0;
    }

    @Override
    public void mirror(String port) {}

    @Override
    public void fork(byte[] nextOperands) {}

    private void list() {
        for (int part = 0; part < plan.parts(); part++) {
            byte[] values = new byte[plan.program(part).operandBytes()];
            Memory.copy(operands.address + plan.operandOffset(part), values, 0, values.length);
            if (!plan.program(part).equals(Program.EMPTY)) {
                String shown =
                        values.length == 0 ? "" : ", operands " + HexFormat.of().formatHex(values);
                listing.append("# step ")
                        .append(part + 1)
                        .append(shown)
                        .append('\n')
                        .append(plan.program(part).disassemble());
            }
        }
    }
}
