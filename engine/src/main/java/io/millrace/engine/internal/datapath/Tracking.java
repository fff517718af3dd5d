package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.conntrack.Confirmation;
import io.millrace.engine.internal.conntrack.ConnectionRecord;
import io.millrace.engine.internal.conntrack.Connections;
import io.millrace.engine.internal.conntrack.Counts;
import io.millrace.engine.internal.conntrack.FlowRecord;
import io.millrace.engine.internal.observe.Count;
import io.millrace.engine.internal.observe.WorkerCounters;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.slowpath.Checksums;
import io.millrace.engine.internal.slowpath.Segments;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Summary;
import io.millrace.parser.internal.Wire;
import io.millrace.tcp.internal.Side;
import io.millrace.tcp.internal.Tracker;

/** Notes a packet in its flow: its time, its counts and its TCP state. */
public final class Tracking {
    private final Clock clock;
    private final Ports ports;
    private final ExceptionRing exceptions;
    private final WorkerCounters counters;
    private final Packet unparsed = new Packet();

    public Tracking(Clock clock, Ports ports, ExceptionRing exceptions, WorkerCounters counters) {
        this.clock = clock;
        this.ports = ports;
        this.exceptions = exceptions;
        this.counters = counters;
    }

    /** Of a parsed packet's innermost IP packet. */
    static int ipBytes(Packet packet) {
        return Math.min(packet.innermost().ipEnd - packet.innermost().l3, packet.length + packet.missing);
    }

    static boolean isSent(int result) {
        return Descriptor.isForwarded(result) || result == Descriptor.HELD;
    }

    /** Tracks a segment for which its flow's own cache line will do. For any other, false, with nothing changed. */
    static boolean trackAlone(long flow, boolean strict, long header, int segmentBytes) {
        return !FlowRecord.mayHaveNewFlags(flow, Memory.u8(header + Wire.TCP_FLAGS))
                && Side.advance(FlowRecord.tcpSide(flow), header, segmentBytes, strict);
    }

    /**
     * Tracks a segment that is no SYN, FIN or RST, nor its side's first, and is to be forwarded. For any other, false, with
     * nothing changed that the slow path would not change too.
     */
    boolean trackOrdinary(
            Connections table, long flow, boolean strict, long header, int capturedBytes, int segmentBytes) {
        return isOrdinary(flow, Memory.u8(header + Wire.TCP_FLAGS))
                && (track(table, flow, strict, header, capturedBytes, segmentBytes) || !strict);
    }

    /** Tracks any packet of a flow, and copies a SYN, FIN or RST to the exception queue. False if a strict port drops it. */
    boolean track(Connections table, int slot, Plan plan, Packet packet) {
        long flow = table.flows.record(slot);
        Group inner = packet.innermost();
        if (!Segments.isSegment(inner)) {
            if (inner.proto != Wire.TCP) {
                Confirmation.note(table, flow);
            }
            return true;
        }
        return trackSegment(
                table,
                flow,
                plan.has(Shape.STRICT_TCP),
                packet,
                plan.twin.egress,
                inner.l4,
                inner.ipEnd - inner.l4,
                inner.moreFragments);
    }

    /**
     * Tracks a segment of a frame that the quick parser took, and that {@link #trackAlone} did not. False for one that needs the slow
     * path, with nothing changed that it would not change too.
     */
    boolean trackRare(Connections table, long flow, boolean strict, long descriptor) {
        long summary = Descriptor.summary(descriptor);
        long frame = Descriptor.address(descriptor);
        int at = Summary.transportAt(summary);
        int bytes = Summary.transportBytes(summary);
        int flags = Memory.u8(frame + at + Wire.TCP_FLAGS);
        if (isOrdinary(flow, flags)) {
            return trackOrdinary(table, flow, strict, frame + at, bytes, bytes);
        }
        // A SYN may begin another connection, and a resize may have copied this one already.
        if (Tracker.asksToOpen(flags)
                || table.shared.successor != null
                || (Segments.opensOrCloses(flags) && !Checksums.areRight(frame, summary))) {
            return false;
        }
        Descriptor.load(descriptor, unparsed);
        return trackSegment(table, flow, strict, unparsed, Descriptor.port(descriptor), at, bytes, false);
    }

    private boolean trackSegment(
            Connections table,
            long flow,
            boolean strict,
            Packet packet,
            int ingress,
            int at,
            int bytes,
            boolean moreFragments) {
        long header = packet.address + at;
        boolean isFirstOfSide = !Side.hasSent(FlowRecord.tcpSide(flow));
        boolean inWindow = track(table, flow, strict, header, Math.min(bytes, packet.length - at), bytes);
        if (!inWindow && strict) {
            return false;
        }
        if (inWindow && moreFragments) {
            Tracker.noteMissedData(ConnectionRecord.tcp(table.connectionOf(flow)));
        }
        if (Segments.opensOrCloses(Memory.u8(header + Wire.TCP_FLAGS))) {
            PortState port = ports.require(ConnectionRecord.port(table.connectionOf(flow)));
            boolean copied = exceptions.copy(packet, ingress, port, clock.now, table, flow);
            counters.increment(copied ? Count.DUPLICATED : Count.DUPLICATES_LOST);
        } else if (inWindow) {
            if (isFirstOfSide) { // mid-stream, the timeout changes with no change of state
                table.reschedule(FlowRecord.connection(flow));
            }
            Confirmation.note(table, flow);
        }
        return true;
    }

    /** For a tracked packet, once its program has run. */
    void count(Connections table, long flow, int result, int frameBytes, int ipBytes) {
        FlowRecord.setLastSeen(flow, clock.now);
        if (isSent(result)) {
            Counts.add(table, flow, frameBytes, ipBytes);
        }
    }

    /** Leaves word of a drop in a protected flow's connection. */
    void noteResult(Connections table, int slot, int result) {
        if (Descriptor.verdictOf(result) == Verdict.DROP) {
            ConnectionRecord.noteDrop(table.record(table.indexOf(slot)), Descriptor.reasonOf(result), clock.now);
        }
    }

    private static boolean isOrdinary(long flow, int flags) {
        return !Segments.opensOrCloses(flags) && Side.hasSent(FlowRecord.tcpSide(flow));
    }

    /** False for a segment out of the window. */
    private static boolean track(
            Connections table, long flow, boolean strict, long header, int capturedBytes, int segmentBytes) {
        long connection = table.connectionOf(flow);
        boolean reply = FlowRecord.isReply(flow);
        int flags = Memory.u8(header + Wire.TCP_FLAGS);
        ConnectionRecord.addTcpFlags(connection, reply, flags);
        FlowRecord.noteFlags(flow, flags);
        if (Side.advance(FlowRecord.tcpSide(flow), header, segmentBytes, strict)) {
            return true;
        }
        int outcome = Tracker.track(
                ConnectionRecord.tcp(connection),
                FlowRecord.tcpSide(flow),
                FlowRecord.tcpSide(table.flow(connection, !reply)),
                !reply,
                header,
                capturedBytes,
                segmentBytes);
        if (outcome == Tracker.STATE_CHANGED) {
            table.reschedule(FlowRecord.connection(flow));
            Confirmation.note(table, flow);
        }
        return outcome != Tracker.OUT_OF_WINDOW;
    }
}
