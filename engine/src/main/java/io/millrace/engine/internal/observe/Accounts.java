package io.millrace.engine.internal.observe;

import io.millrace.engine.internal.port.Framing;
import io.millrace.engine.internal.port.PortState;
import io.millrace.engine.internal.port.Ports;
import io.millrace.engine.internal.port.Topology;
import io.millrace.engine.internal.port.Traffic;
import io.millrace.flowtable.internal.BurstLookup;
import io.millrace.parser.Verdict;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Gives each packet its final result, and counts that: in the worker's totals, and on its ports. */
public final class Accounts {
    private final Ports ports;
    private final int worker;
    private final WorkerCounters counters;
    private final Tracer tracer;
    private final Framing framing;
    private final Packet single = new Packet();
    private final long[] unread = Traffic.newRow();

    /** This worker's {@link Traffic} rows by port id, as far as it has met them since the ports last changed. */
    private long[] @Nullable [] rows = new long[0][];

    private @Nullable Topology rowsOf;

    public Accounts(Ports ports, int worker, WorkerCounters counters, Tracer tracer) {
        this.ports = ports;
        this.worker = worker;
        this.counters = counters;
        this.tracer = tracer;
        framing = new Framing(ports);
    }

    public void received(int portId, int bytes) {
        Traffic.receive(row(portId), 1, bytes);
    }

    /** The last two have a bit for each of a burst's packets. */
    public void lookedUp(int packets, long missed, long foundInL1) {
        int l1Hits = Long.bitCount(foundInL1 & ~missed & BurstLookup.firstBits(packets));
        counters.add(Count.L1_HITS, l1Hits);
        counters.add(Count.L2_HITS, packets - Long.bitCount(missed) - l1Hits);
        counters.add(Count.MISSES, Long.bitCount(missed));
    }

    /** For a stretch of descriptors that have their summaries, their results and their new lengths. */
    public void forwarded(long first, long end) {
        for (long at = first; at != end; ) {
            int port = Descriptor.port(at);
            long next = forwardedAlike(at, end, row(port));
            counters.add(Count.SENT, (next - at) / Descriptor.BYTES);
            if (next == at) {
                received(port, Descriptor.frameBytes(at));
                Descriptor.load(at, single);
                settle(at, single, Descriptor.result(at));
                next += Descriptor.BYTES;
            }
            at = next;
        }
    }

    /** Counts packets while they are from one port, need no framing and go to ports that it has met. Returns the first that is not so. */
    private long forwardedAlike(long first, long end, long[] ingress) {
        int origin = Descriptor.portAndLink(first);
        long received = 0;
        long at = first;
        while (at != end && Descriptor.portAndLink(at) == origin) {
            int result = Descriptor.result(at);
            int egress = Descriptor.egressOf(result);
            long[] row = egress < rows.length ? rows[egress] : null;
            if (row == null || (origin >= Descriptor.BARE_IP && framing.needsEthernet(result))) {
                break;
            }
            long start = at;
            long sent = 0;
            do {
                sent += Descriptor.length(at);
                received += Descriptor.frameBytes(at);
                at += Descriptor.BYTES;
            } while (at != end && Descriptor.result(at) == result && Descriptor.portAndLink(at) == origin);
            Traffic.send(row, (int) (at - start) / Descriptor.BYTES, sent);
        }
        Traffic.receive(ingress, (int) (at - first) / Descriptor.BYTES, received);
        return at;
    }

    /** This worker's row of a port's counters. For an unknown port, one that nobody reads. */
    private long[] row(int portId) {
        if (rowsOf != ports.topology()) { // an id may have gone to another port
            rowsOf = ports.topology();
            Arrays.fill(rows, null);
        }
        long[] row = portId < rows.length ? rows[portId] : null;
        return row != null ? row : findRow(portId);
    }

    private long[] findRow(int portId) {
        PortState port = ports.find(portId);
        if (port == null) {
            return unread;
        }
        if (portId >= rows.length) {
            rows = Arrays.copyOf(rows, 2 * portId + 1);
        }
        long[] row = port.traffic.row(worker);
        rows[portId] = row;
        return row;
    }

    /** For a packet of the caller's burst. */
    public void settle(long descriptor, Packet packet, int result) {
        int framed = framing.fit(packet, result);
        Descriptor.store(descriptor, packet);
        Descriptor.setResult(descriptor, framed);
        count(packet, Descriptor.port(descriptor), framed);
    }

    /** For one that was held, copied or made. A drop is charged to this port, whose id may have flags above it. */
    public int settleLate(Packet packet, int portId, int result) {
        int framed = framing.fit(packet, result);
        count(packet, portId & Descriptor.MAX_PORT, framed);
        tracer.reportLate(packet, portId & Descriptor.MAX_PORT, framed);
        return framed;
    }

    /** One that is held is counted when it leaves or is dropped. */
    private void count(Packet packet, int ingress, int result) {
        if (Descriptor.isForwarded(result)) {
            counters.increment(Count.SENT);
            Traffic.send(row(Descriptor.egressOf(result)), 1, packet.length + packet.missing);
        } else if (result == Descriptor.PUNTED) {
            counters.increment(Count.PUNTED);
        } else if (Descriptor.verdictOf(result) == Verdict.DROP) {
            counters.drop(Descriptor.reasonOf(result));
            Traffic.drop(row(ingress), Descriptor.reasonOf(result));
        }
    }
}
