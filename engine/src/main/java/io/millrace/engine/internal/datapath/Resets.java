package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.conntrack.Closer;
import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.slowpath.PacketWriter;
import io.millrace.hash.internal.Scratch;
import io.millrace.parser.Link;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.TupleStack;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.internal.Side;

/** Resets both ends of a TCP connection that the engine ends. */
public final class Resets implements Closer.Resetter {
    private final Ports ports;
    private final Responder responder;
    private final PacketWriter writer = new PacketWriter();
    private final TupleStack stack = new TupleStack();
    private final Scratch operands = new Scratch(FlowRecord.MAX_OPERAND_BYTES);

    public Resets(Ports ports, Responder responder) {
        this.ports = ports;
        this.responder = responder;
    }

    @Override
    public void reset(Connections table, int index, Plan request) {
        stack.readKey(table.keyOf(table.record(index), false).address);
        boolean inOthersTunnel = stack.depth - 1 != request.tunnelsUnwrapped();
        if (!inOthersTunnel) {
            send(table, table.record(index), request);
            send(table, table.record(index), request.twin);
        }
    }

    /** A RST as this direction's sender would send it, at the exact number that RFC 5961, 3.2 demands. */
    private void send(Connections table, long connection, Plan plan) {
        stack.readKey(table.keyOf(connection, plan.reply).address);
        if (ports.require(plan.egress & ~Plan.HAIRPIN).isRemoved()) {
            return;
        }
        Tuple segment = stack.innermost();
        segment.hasEthernet = stack.depth > 1
                ? segment.hasEthernet
                : ports.require(plan.twin.egress & ~Plan.HAIRPIN).link() == Link.ETHERNET;
        segment.srcMac = ConnectionRecord.senderMac(connection, plan.reply);
        segment.dstMac = ConnectionRecord.senderMac(connection, !plan.reply);
        long sender = FlowRecord.tcpSide(table.flow(connection, plan.reply));
        long receiver = FlowRecord.tcpSide(table.flow(connection, !plan.reply));
        // A sender that has not been seen to ack may be sending by another path, so its peer knows better.
        boolean byAck = Side.hasAcked(receiver) && !Side.hasAcked(sender);
        int seq = byAck ? Side.highestAck(receiver) : Side.hasSent(sender) ? Side.nextSeq(sender) : 0;
        Packet reset = Side.hasSent(receiver)
                ? writer.tcp(segment, seq, Side.nextSeq(receiver), Wire.RST | Wire.ACK)
                : writer.tcp(segment, seq, 0, Wire.RST);
        long values = FlowRecord.operands(
                table.flows, ConnectionRecord.flow(connection, plan.reply), plan.operandBytes, operands.address);
        responder.send(reset, plan, plan.firstUnwrappedPart(), values);
    }
}
