package io.millrace.engine.internal.worker;

import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.state.ConnectionRecord;
import io.millrace.engine.internal.state.FlowRecord;
import io.millrace.engine.internal.worker.Tally.Count;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.internal.Side;
import io.millrace.tcp.internal.Tracker;

/** Notes a packet in its flow: counters, time and TCP state. */
final class Tracking {
    private static final int CONTROL_FLAGS = Wire.SYN | Wire.FIN | Wire.RST;

    private final Lane lane;

    Tracking(Lane lane) {
        this.lane = lane;
    }

    static boolean isSegment(Group group) {
        return group.proto == Wire.TCP && group.l4 != Group.ABSENT;
    }

    static boolean opensOrCloses(long tcpHeader) {
        return (Memory.u8(tcpHeader + Wire.TCP_FLAGS) & CONTROL_FLAGS) != 0;
    }

    void count(long flow, int bytes, long now) {
        if (FlowRecord.isCountFull(flow)) {
            ConnectionRecord.addCounts(
                    lane.connections.of(flow),
                    FlowRecord.isReply(flow),
                    FlowRecord.packets(flow),
                    FlowRecord.bytes(flow));
            FlowRecord.clearCount(flow);
        }
        FlowRecord.count(flow, bytes, now);
    }

    /** Tracks a segment that is no SYN, FIN or RST, nor its side's first, and is to be forwarded. For any other, false, with nothing changed. */
    boolean trackOrdinary(long flow, Plan plan, long header, int capturedBytes, int segmentBytes) {
        return Side.advance(FlowRecord.tcpSide(flow), header, segmentBytes)
                || (!opensOrCloses(header)
                        && Side.hasSent(FlowRecord.tcpSide(flow))
                        && (track(flow, plan, header, capturedBytes, segmentBytes) || !plan.strictTcp));
    }

    /** Notes any packet of the flow, and copies a SYN, FIN or RST. False if a strict port drops it. */
    boolean note(long flow, Plan plan, Packet packet) {
        Group inner = packet.innermost();
        if (isSegment(inner)) {
            long header = packet.address + inner.l4;
            int segmentBytes = inner.ipEnd - inner.l4;
            boolean isFirstOfSide = !Side.hasSent(FlowRecord.tcpSide(flow));
            boolean inWindow =
                    track(flow, plan, header, Math.min(segmentBytes, packet.length - inner.l4), segmentBytes);
            if (!inWindow && plan.strictTcp) {
                return false;
            }
            if (inWindow && inner.moreFragments) {
                Tracker.noteMissedData(ConnectionRecord.tcp(lane.connections.of(flow)));
            }
            if (opensOrCloses(header)) {
                duplicate(flow, plan, packet);
            }
            if (inWindow && !opensOrCloses(header)) {
                if (isFirstOfSide) { // mid-stream, the timeout changes with no change of state
                    reschedule(FlowRecord.connection(flow), lane.connections.of(flow));
                }
                lane.confirmation.note(flow);
            }
        } else if (inner.proto != Wire.TCP) {
            lane.confirmation.note(flow);
        }
        count(flow, packet.length + packet.missing, lane.now);
        return true;
    }

    /** False for a segment out of the window. */
    private boolean track(long flow, Plan plan, long header, int capturedBytes, int segmentBytes) {
        long connection = lane.connections.of(flow);
        int outcome = Tracker.track(
                ConnectionRecord.tcp(connection),
                FlowRecord.tcpSide(flow),
                FlowRecord.tcpSide(lane.connections.flow(connection, !plan.reply)),
                !plan.reply,
                header,
                capturedBytes,
                segmentBytes);
        if (outcome == Tracker.STATE_CHANGED) {
            reschedule(FlowRecord.connection(flow), connection);
            lane.confirmation.note(flow);
        }
        return outcome != Tracker.OUT_OF_WINDOW;
    }

    /** A new state may have a shorter timeout. A longer one is found when the old deadline comes. */
    private void reschedule(int index, long connection) {
        lane.connections.markChanged(index);
        long deadline = lane.connections.deadlines.get(index);
        long expiry = lane.idleLimits.expiry(lane.connections, connection);
        if (expiry < deadline) {
            lane.connections.deadlines.change(index, deadline, expiry);
        }
    }

    private void duplicate(long flow, Plan plan, Packet packet) {
        long connection = lane.connections.of(flow);
        boolean copied = lane.core.exceptions.copy(
                packet,
                plan.twin.egress,
                lane.core.ports.require(ConnectionRecord.port(connection)),
                lane.now,
                ConnectionRecord.handle(connection, FlowRecord.connection(flow)),
                Tracker.state(ConnectionRecord.tcp(connection)),
                Side.nextSeq(FlowRecord.tcpSide(flow)),
                Side.nextSeq(FlowRecord.tcpSide(lane.connections.flow(connection, !plan.reply))));
        lane.tally.increment(copied ? Count.DUPLICATED : Count.DUPLICATES_LOST);
    }
}
